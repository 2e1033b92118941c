"""Instruments' formats, against their own libraries' view."""

import pickle
import subprocess
import sys

import liffile
import mrcfile
import nibabel
import numpy as np
import pydicom
import pytest
from instruments import (
    VOLUME,
    write_czi,
    write_dicom,
    write_hdf5,
    write_lif,
    write_mrc,
    write_nifti,
    write_slice,
)
from pylibCZIrw import czi

from napari_divmbest.io import is_image, lazy, list_images, read_image
from napari_divmbest.io.finding import find_images


@pytest.fixture(autouse=True, params=["in memory", "on disk"])
def either_size(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(lazy, "LAZY_BYTES", 0)


def pixels_of(image):
    """As a worker gets them."""
    assert isinstance(image.pixels, np.ndarray) == (lazy.LAZY_BYTES > 0)
    return np.asarray(pickle.loads(pickle.dumps(image)).pixels)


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
