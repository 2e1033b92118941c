import pickle

import imagecodecs
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image, ImageOps

from napari_divmbest.io import read_image, tiff

RANDOM = np.random.default_rng(0)
COLOUR = RANDOM.integers(0, 256, (12, 20, 3), np.uint8)
DEEP = RANDOM.integers(0, 2**16, (5, 2, 12, 20), np.uint16)


def test_imagej_hyperstack_big_endian_with_mixed_units(tmp_path):
    metadata = {"axes": "ZCYX", "unit": "nm", "zunit": "um", "spacing": 2}
    options = {"imagej": True, "byteorder": ">", "resolution": (1 / 100, 1 / 200)}
    tifffile.imwrite(tmp_path / "a.tif", DEEP, metadata=metadata, **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.doubt) == ("ZCYX", None)
    assert image.spacing == pytest.approx((2, 0.2, 0.1))
    assert np.array_equal(image.pixels, DEEP)


def test_ome_tiff_with_lzw_names_and_sizes(tmp_path):
    metadata = {"axes": "TCYX", "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
    metadata |= {"PhysicalSizeY": 0.5, "Channel": {"Name": ["DNA", "actin"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", DEEP, metadata=metadata, compression="lzw")
    image = read_image(tmp_path / "a.ome.tif")
    assert (image.axes, list(image.channel_names)) == ("TCYX", ["DNA", "actin"])
    assert image.spacing == pytest.approx((0.5, 0.25))


def test_a_large_pyramid_stays_on_disk_and_can_go_to_a_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, "LAZY_BYTES", 0)
    pixels = RANDOM.integers(0, 256, (64, 96), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(pixels, subifds=1, tile=(16, 16))
        file.write(pixels[::2, ::2], subfiletype=1, tile=(16, 16))
    image = read_image(tmp_path / "a.ome.tif")
    assert not isinstance(image.pixels, np.ndarray)
    part = pickle.loads(pickle.dumps(image.at_level(1).crop(np.s_[3:20, 5:40])))
    assert np.array_equal(part.read()[..., 0], pixels[::2, ::2][3:20, 5:40])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "byteorder": ">"},
        {"compression": "lzw", "rowsperstrip": 7},
        {"compression": "zlib", "tile": (16, 32), "byteorder": ">"},
    ],
)
def test_any_part_of_a_large_stack_can_be_read(tmp_path, monkeypatch, options):
    monkeypatch.setattr(tiff, "LAZY_BYTES", 0)
    pixels = RANDOM.integers(0, 2**16, (5, 37, 50), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    lazy = read_image(tmp_path / "a.tif", "ZYX").pixels
    for part in (np.s_[:], np.s_[2, 5], np.s_[1:4, 30:, 9:44], np.s_[::2, 1::3, 7]):
        assert np.array_equal(lazy[part], pixels[part])


def test_unnamed_axes_are_admitted_and_can_be_corrected(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[:, 0])
    assert "TYX" in read_image(tmp_path / "a.tif").doubt
    image = read_image(tmp_path / "a.tif", "tyx")
    assert (image.axes, image.doubt) == ("TYX", None)


@pytest.mark.parametrize(("scribbles", "axes"), [((12, 20), "CYX"), ((3, 12, 20), "ZYX")])
def test_three_planes_are_colour_or_depth_as_the_scribbles_say(tmp_path, scribbles, axes):
    planes = COLOUR.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert read_image(tmp_path / "a.tif", scribble_shape=scribbles).axes == axes


def test_a_screen_resolution_is_no_pixel_size(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "a.tif", dpi=(72, 72))
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.rgb, image.spacing) == ("YXC", True, None)


@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bit_png_keeps_every_bit(tmp_path, channels):
    pixels = np.ascontiguousarray(DEEP[:channels, 0].transpose(1, 2, 0))
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels.squeeze()))
    assert np.array_equal(read_image(tmp_path / "a.png").read(), pixels)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["RGBA", "P", "CMYK"])
def test_other_colour_modes_give_the_same_colours(tmp_path, mode, suffix):
    picture = Image.fromarray(COLOUR).convert(mode)
    path = tmp_path / ("a.jpg" if (mode, suffix) == ("CMYK", "png") else f"a.{suffix}")
    picture.save(path, quality=100) if path.suffix == ".jpg" else picture.save(path)
    image = read_image(path)
    assert image.rgb
    assert np.abs(image.read().astype(int) - np.array(picture.convert("RGB"))).max() <= 3


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOUR).save(path := tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(path) as picture:
        assert np.array_equal(read_image(path).pixels, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_is_lazy_with_its_levels_and_transforms(tmp_path, version):
    group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=version)
    pixels = DEEP[None, :, 0]
    datasets = []
    for step in (1, 2):
        group.create_array(f"s{step}", data=pixels[..., ::step, ::step])
        scale = {"type": "scale", "scale": [1, 2, 50 * step, 50 * step]}
        shift = {"type": "translation", "translation": [0, 7, 0, 0]}
        datasets.append({"path": f"s{step}", "coordinateTransformations": [scale, shift]})
    units = {"c": None, "z": "micrometer", "y": "nanometer", "x": "nanometer"}
    axes = [{"name": name, "unit": unit} for name, unit in units.items()]
    metadata = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    group.attrs.update(metadata if version == 2 else {"ome": metadata})
    image = read_image(tmp_path / "a.zarr")
    assert (image.axes, image.translate) == ("ZYX", (7, 0, 0))
    assert not isinstance(image.pixels, np.ndarray)
    assert image.at_level(1).spacing == pytest.approx((2, 0.1, 0.1))
    assert np.array_equal(image.at_level(1).read()[..., 0], DEEP[:, 0, ::2, ::2])
    assert read_image(tmp_path / "a.zarr", "TYX").axes == "TYX"


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.npy", "a.czi"])
@pytest.mark.parametrize("content", [b"", b"not an image"])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_that_was_cut_short_is_refused(tmp_path, kind, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, DEEP, metadata={"axes": "TZYX"}, compression=compression, **{kind: True})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="Cannot read"):
        read_image(path)


def test_a_damaged_chunk_is_a_message(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=DEEP[0, 0])
    (tmp_path / "a.zarr/c/0/0").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="cannot be read"):
        read_image(tmp_path / "a.zarr").read()


def test_the_rotated_photo_matches_the_upright_one(data):
    one, six = (read_image(data / f"files/exif_orientation_{n}.jpg").pixels for n in (1, 6))
    assert np.median(np.abs(one.astype(int) - six)) <= 2


@pytest.mark.parametrize("place", ["filters", "compressors"])
def test_a_zarr_of_pickles_is_not_unpickled(tmp_path, place):
    codecs = {place: [numcodecs.Pickle()]}
    zarr.create_array(tmp_path / "a.zarr", shape=(4, 4), dtype="u1", zarr_format=2, **codecs)
    with pytest.raises(ValueError, match="pickles"):
        read_image(tmp_path / "a.zarr")


def test_postscript_under_a_picture_s_name_is_not_run(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "a.png", "EPS")
    with pytest.raises(ValueError, match="cannot identify"):
        read_image(tmp_path / "a.png")
