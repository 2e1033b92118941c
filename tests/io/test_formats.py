"""Instruments' formats, written here by their libraries or, for LIF, byte by byte."""

import json
import pickle
import struct
import subprocess
import sys

import h5py
import liffile
import mrcfile
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.uid import CTImageStorage, generate_uid
from pylibCZIrw import czi

from napari_divmbest.io import is_image, lazy, list_images, read_image
from napari_divmbest.io.finding import find_images

VOLUME = np.random.default_rng(0).integers(0, 4000, (5, 12, 20), np.int16)


@pytest.fixture(autouse=True, params=["in memory", "on disk"])
def either_size(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(lazy, "LAZY_BYTES", 0)


def pixels_of(image):
    """As a worker gets them."""
    assert isinstance(image.pixels, np.ndarray) == (lazy.LAZY_BYTES > 0)
    return np.asarray(pickle.loads(pickle.dumps(image)).pixels)


def write_mrc(path):
    with mrcfile.new(path, VOLUME, compression="gzip" if path.suffix == ".gz" else None) as file:
        file.voxel_size = 10, 20, 40
        file.nstart = -2, 0, 3


def write_nifti(path, affine=None):
    affine = np.diag([-1, 2, 4, 1]) + np.eye(4, k=3) * 30 if affine is None else affine
    file = nibabel.Nifti1Image(VOLUME.T, affine)
    file.header.set_xyzt_units("mm")
    nibabel.save(file, path)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        pixels = np.stack([VOLUME.T, -VOLUME.T], axis=-1)
        dataset = file.create_dataset("volume/data", data=pixels, chunks=True, compression="gzip")
        tags = [{"key": key, "typeFlags": 2, "resolution": 0, "description": ""} for key in "xyzc"]
        dataset.attrs["axistags"] = json.dumps({"axes": tags})
        file["plain"] = VOLUME
        file["plain"].attrs["element_size_um"] = 2, 0.5, 0.25
        file["names"] = ["not", "pixels"]


def write_slice(path, plane, depth, series="1.2.3", **more):
    file = pydicom.Dataset()
    file.set_pixel_data(plane, "MONOCHROME2", 16)
    file.SOPClassUID, file.SOPInstanceUID = CTImageStorage, generate_uid()
    file.SeriesInstanceUID, file.PixelSpacing = series, [0.5, 0.25]
    file.ImagePositionPatient, file.ImageOrientationPatient = [-10, 20, depth], [1, 0, 0, 0, 1, 0]
    file.update(more)
    file.save_as(path, enforce_file_format=True)


def write_dicom(path):
    write_slice(path, VOLUME[0], 0)


def write_czi(path, colours=1, compression=None):
    """Two scenes, each a mosaic of two tiles that overlap."""
    random = np.random.default_rng(0)
    with czi.create_czi(str(path), compression_options=compression) as file:
        for scene, depth, tile in np.ndindex(2, 3, 2):
            pixels = random.integers(0, 2**16, (12, 20, colours), np.uint16)
            file.write(pixels, (100 * scene + 15 * tile - 9, 4 * tile), {"Z": depth}, scene=scene)
        file.write_metadata(scale_x=1e-7, scale_y=2e-7, scale_z=5e-7)


def write_lif(path):
    """A calibrated volume with two channels, and a scan of five tiles."""

    def element(name, pixels, dimensions, channels):
        described = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{pixels.shape[axis]}" '
            f'Origin="{size * 4}" Length="{size * (pixels.shape[axis] - 1)}" Unit="{unit}" '
            f'BytesInc="{pixels.strides[axis]}" BitInc="0"/>'
            for number, axis, size, unit in dimensions
        )
        dyes = "".join(
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="1" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Red" IsLUTInverted="0" BitInc="0" '
            f'BytesInc="{n * pixels.strides[-3]}"><ChannelProperty><Key>DyeName</Key>'
            f"<Value>{dye}</Value></ChannelProperty></ChannelDescription>"
            for n, dye in enumerate(channels)
        )
        xml = (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{dyes}</Channels>'
            f"<Dimensions>{described}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.nbytes}" MemoryBlockID="{name}"/></Element>'
        )
        head = struct.pack("<IIBQBI", 112, 0, 42, pixels.nbytes, 42, len(name))
        return xml, head + name.encode("utf-16-le") + pixels.tobytes()

    sized = [(1, 3, 25e-8, "m"), (2, 2, 5e-7, "m"), (3, 0, 2e-6, "m")]
    volume = element("cells", np.stack([VOLUME, VOLUME + 1], 1), sized, ["DAPI", "GFP"])
    tiles = element("scan", VOLUME, [(1, 2, 1, ""), (2, 1, 1, ""), (10, 0, 1, "")], ["DAPI"])
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Children>'
        f"{volume[0]}{tiles[0]}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 112, 2 * len(xml) + 5, 42, len(xml))
    path.write_bytes(head + xml.encode("utf-16-le") + tiles[1] + volume[1])


@pytest.mark.parametrize("name", ["a.mrc", "a.map.gz", "A.REC"])
def test_mrc(tmp_path, name):
    write_mrc(tmp_path / name)
    image = read_image(tmp_path / name)
    assert (image.axes, image.translate) == ("ZYX", (120, 0, -20))
    assert image.spacing == pytest.approx((0.004, 0.002, 0.001))
    assert np.array_equal(pixels_of(image), VOLUME)


def test_an_mrc_without_a_cell_has_no_pixel_size(tmp_path):
    mrcfile.write(tmp_path / "a.mrc", VOLUME)
    assert read_image(tmp_path / "a.mrc").spacing is None


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_nifti(tmp_path, name):
    write_nifti(tmp_path / name)
    image = read_image(tmp_path / name)
    assert (image.axes, image.scale, image.translate) == ("ZYX", (4, 2, -1), (0, 0, 30))
    assert image.spacing == (4000, 2000, 1000)
    assert np.array_equal(pixels_of(image), VOLUME)


def test_a_turned_volume_keeps_its_place_when_cropped(tmp_path):
    affine = np.array([[0, 0, 3, 5], [-0.8, 0.6, 0, 6], [0.6, 0.8, 0, 7], [0, 0, 0, 1]])
    write_nifti(tmp_path / "a.nii", affine)
    part = read_image(tmp_path / "a.nii").crop(np.s_[1:, 2::2, 3:])
    assert (part.to_world() @ (1, 1, 1, 1))[2::-1] == pytest.approx((affine @ (4, 4, 2, 1))[:3])


def test_nifti_over_time_with_a_slope(tmp_path):
    file = nibabel.Nifti1Image(np.stack([VOLUME.T / 7, VOLUME.T], -1), np.eye(4), dtype="i2")
    file.header.set_zooms((1, 1, 1, 2.5))
    file.header.set_xyzt_units("micron", "sec")
    nibabel.save(file, path := tmp_path / "a.nii")
    image = read_image(path)
    assert (image.axes, image.scale[0], image.units[0]) == ("TZYX", 2.5, "second")
    assert pixels_of(image) == pytest.approx(nibabel.load(path).get_fdata().T)


def test_hdf5(tmp_path):
    write_hdf5(path := tmp_path / "a.h5")
    assert [entry.name for entry in list_images(path)] == ["plain", "volume/data"]
    tagged, plain = read_image(path, image="volume/data"), read_image(path, image="plain")
    assert (tagged.axes, tagged.spacing, tagged.doubt) == ("XYZC", None, None)
    assert np.array_equal(pixels_of(tagged)[..., 0], VOLUME.T)
    assert (plain.axes, plain.spacing) == ("ZYX", (2, 0.5, 0.25))


@pytest.mark.parametrize("colours", [1, 3])
@pytest.mark.parametrize("compression", [None, "zstd0:", "zstd1:PreProcess=HiLoByteUnpack"])
def test_a_czi_mosaic_is_as_zeiss_s_own_library_sees_it(tmp_path, colours, compression):
    write_czi(path := tmp_path / "a.czi", colours, compression)
    assert [entry.name for entry in list_images(path)] == ["scene 1", "scene 2"]
    image = read_image(path, image="scene 2")
    write_czi(tmp_path / "plain.czi", colours)  # It misreads its own colours with low bytes first.
    with czi.open_czi(str(tmp_path / "plain.czi")) as file:
        expected = np.stack([file.read(plane={"Z": z}, scene=1)[..., ::-1] for z in range(3)])
    assert (image.rgb, image.spacing) == (colours == 3, pytest.approx((0.5, 0.2, 0.1)))
    assert np.array_equal(pixels_of(image), expected.squeeze())


def test_lif(tmp_path):
    write_lif(path := tmp_path / "a.lif")
    names = [entry.name for entry in list_images(path)]
    assert names == ["cells", *(f"scan position {n}" for n in range(1, 6))]
    image = read_image(path, image="cells")
    assert (image.axes, list(image.channel_names)) == ("ZCYX", ["DAPI", "GFP"])
    assert image.spacing == pytest.approx((2, 0.5, 0.25))
    assert image.translate == pytest.approx((8, 0, 2, 1))
    assert np.array_equal(pixels_of(image), liffile.imread(path, 0))
    tile = read_image(path, image="scan position 3")
    assert tile.spacing is None
    assert np.array_equal(pixels_of(tile), VOLUME[2])


@pytest.mark.parametrize("suffix", [".dcm", ""])
def test_a_dicom_series_is_one_volume_from_any_of_its_files(tmp_path, suffix):
    files = [tmp_path / f"IM{number}{suffix}" for number in (3, 10, 1, 7, 2)]
    for depth, file in enumerate(files):
        write_slice(file, VOLUME[depth], 3 * depth - 5, RescaleSlope=1, RescaleIntercept=-1024)
    assert is_image(files[0])
    assert list_images(files[0]) == list_images(files[3])
    for path in (files[1], tmp_path):
        image = read_image(path)
        assert (image.axes, image.scale, image.notes) == ("ZYX", (3, 0.5, 0.25), [])
        assert image.translate == (-5, 20, -10)
        assert np.array_equal(pixels_of(image), VOLUME - 1024)


def test_two_series_in_one_folder_and_time_points(tmp_path):
    for n in range(4):
        write_slice(tmp_path / f"a{n}.dcm", VOLUME[n], n % 2, InstanceNumber=n, SeriesNumber=1)
    write_slice(tmp_path / "b.dcm", VOLUME[4], 0, "1.2.4", SeriesNumber=2)
    assert [entry.name for entry in list_images(tmp_path)] == ["series 1", "series 2"]
    image = read_image(tmp_path / "a0.dcm")
    assert image.axes == "TZYX"
    assert np.array_equal(pixels_of(image), VOLUME[:4].reshape(2, 2, 12, 20))
    assert np.array_equal(pixels_of(read_image(tmp_path / "b.dcm")), VOLUME[4])


def test_a_missing_or_cut_slice_is_named(tmp_path):
    for depth in (0, 1, 2, 4):
        write_slice(tmp_path / f"{depth}.dcm", VOLUME[depth], depth)
    assert "unevenly spaced" in read_image(tmp_path).notes[0]
    (tmp_path / "1.dcm").write_bytes((tmp_path / "1.dcm").read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"1\.dcm"):
        read_image(tmp_path / "0.dcm").read()


@pytest.mark.parametrize(
    "name", ["CT_small", "MR_small_RLE", "rtdose", "examples_rgb_color", "examples_palette"]
)
def test_real_dicom_files_are_as_pydicom_sees_them(tmp_path, name):
    from pydicom.data import get_testdata_file

    file = pydicom.dcmread(get_testdata_file(f"{name}.dcm", download=False))
    file.save_as(tmp_path / "a.dcm")
    expected = pydicom.pixels.apply_modality_lut(file.pixel_array, file)
    if "palette" in name:
        expected = pydicom.pixels.apply_color_lut(expected, file)
    image = read_image(tmp_path / "a.dcm")
    assert np.array_equal(pixels_of(image), expected)
    if "PixelSpacing" in file:
        assert image.spacing[-2:] == pytest.approx(np.multiply(file.PixelSpacing, 1000.0))


WRITERS = {
    "a.mrc": write_mrc,
    "a.map.gz": write_mrc,
    "a.nii": write_nifti,
    "a.nii.gz": write_nifti,
    "a.h5": write_hdf5,
    "a.lif": write_lif,
    "a.czi": write_czi,
    "a.dcm": write_dicom,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*WRITERS, "two_scenes.czi", "cluster.nd2"])
def test_a_cut_or_damaged_file_is_named(tmp_path, request, name):
    path = tmp_path / name
    if name in WRITERS:
        WRITERS[name](path)
        whole = path.read_bytes()
    else:
        whole = (request.getfixturevalue("data") / "files" / name).read_bytes()
    cuts = [whole[: int(len(whole) * share)] for share in (0, 0.02, 0.3, 0.5, 0.7, 0.9)]
    for content in (*cuts, bytes(len(whole)), b"not an image" * 200):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
            read_image(path)


def test_without_the_extra_the_message_says_how_to_install_it(tmp_path, monkeypatch):
    write_mrc(tmp_path / "a.mrc")
    monkeypatch.delitem(sys.modules, "napari_divmbest.io.formats.mrc", raising=False)
    monkeypatch.setitem(sys.modules, "mrcfile", None)
    with pytest.raises(ImportError, match=r'a\.mrc.*pip install "\.\[formats\]"'):
        read_image(tmp_path / "a.mrc")
    assert "formats extra" in find_images([tmp_path])[0].problem


def test_no_format_s_library_is_loaded_before_it_is_needed():
    code = (
        "import sys, napari_divmbest.io; from napari_divmbest.cli.options import build_parser;"
        "build_parser().format_help(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    libraries = "czifile dask h5py liffile mrcfile nd2 nibabel pint pydicom roifile tifffile zarr"
    assert not set(loaded.decode().split()) & {*libraries.split(), "yaozarrs"}
