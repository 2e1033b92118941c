"""TIFFs that are cut short, hold several images, or state their pixel size in a maker's way."""

import logging
import pickle

import numpy as np
import pytest
import tifffile
from instruments import as_ome, ome_xml

from napari_divmbest.io import list_images, read_image, tiff

STACK = np.random.default_rng(0).integers(0, 2**16, (6, 12, 20), np.uint16)
KINDS = {
    "imagej": {"imagej": True, "metadata": {"axes": "ZYX"}},
    "ome": {"ome": True, "metadata": {"axes": "ZYX"}},
    "shaped": {},
    "plain": {"metadata": None},
    "big": {"metadata": None, "bigtiff": True},
}


@pytest.fixture(params=["in memory", "on disk"])
def either_size(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(tiff, "LAZY_BYTES", 0)


@pytest.fixture
def no_logging():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.mark.usefixtures("no_logging", "either_size")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_wherever_a_stack_is_cut_it_is_refused_or_whole(tmp_path, kind, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK, compression=compression, **KINDS[kind])
    whole = path.read_bytes()
    for length in range(5, len(whole), 97):
        path.write_bytes(whole[:length])
        try:
            image = read_image(path)
        except ValueError as error:
            message = str(error)
            assert "a.tif" in message
        else:
            assert np.array_equal(np.asarray(image.pixels), STACK), length


@pytest.mark.usefixtures("no_logging", "either_size")
@pytest.mark.parametrize("kind", ["imagej", "shaped"])
def test_a_cut_stack_with_one_page_header_is_refused(tmp_path, kind):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, truncate=True, **KINDS[kind])
    assert np.array_equal(np.asarray(read_image(path).pixels), STACK)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="planes are missing"):
        read_image(path)


def write_set(folder, images, describe=ome_xml):
    files = [file for _, files in images.values() for file in files]
    for plane, file in zip(STACK, files, strict=False):
        options = {"description": describe(images, file), "metadata": None, "ome": False}
        tifffile.imwrite(folder / file, plane, compression="lzw", **options)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("lost", [None, "p0.ome.tif"])
def test_each_position_s_file_gives_its_own_image(tmp_path, lost):
    write_set(tmp_path, {f"Pos{n}": (n + 1, [f"p{n}.ome.tif"]) for n in range(3)})
    if lost:
        (tmp_path / lost).unlink()
    for n in (1, 2):
        assert len(list_images(tmp_path / f"p{n}.ome.tif")) == 1
        image = read_image(tmp_path / f"p{n}.ome.tif")
        assert np.array_equal(pickle.loads(pickle.dumps(image)).read()[..., 0], STACK[n])
        assert (image.spacing, list(image.notes)) == ((n + 1, n + 1), [])


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("master", [None, "c0.ome.tif", "all.companion.ome"])
def test_an_image_in_several_files_is_one_image(tmp_path, master):
    def describe(images, own):
        pointer = f'<BinaryOnly MetadataFile="{master}" UUID="urn:uuid:{master}"/>'
        return ome_xml(images, own) if master in (None, own) else as_ome(pointer, own)

    images = {"cells": (0.5, ["c0.ome.tif", "c1.ome.tif"])}
    write_set(tmp_path, images, describe)
    (tmp_path / "all.companion.ome").write_text(ome_xml(images, "all.companion.ome"))
    assert list_images(tmp_path / "c0.ome.tif") == list_images(tmp_path / "c1.ome.tif")
    image = read_image(tmp_path / "c1.ome.tif")
    assert (image.axes, image.spacing) == ("CYX", (0.5, 0.5))
    assert np.array_equal(np.asarray(image.pixels), STACK[:2])


@pytest.mark.usefixtures("no_logging")
def test_an_image_that_lacks_one_of_its_files_is_refused(tmp_path):
    write_set(tmp_path, {"cells": (0.5, ["c0.ome.tif", "c1.ome.tif"])})
    (tmp_path / "c1.ome.tif").unlink()
    with pytest.raises(ValueError, match="planes are missing"):
        read_image(tmp_path / "c0.ome.tif")


@pytest.mark.usefixtures("either_size")
def test_each_series_has_its_own_name_pixels_and_size(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for n, name in enumerate(["left", "right"]):
            sizes = {"PhysicalSizeX": n + 2, "PhysicalSizeY": n + 2}
            file.write(STACK[n], metadata={"Name": name, **sizes})
    assert [entry.name for entry in list_images(path)] == ["left", "right"]
    for choice in ("right", 1):
        image = read_image(path, image=choice)
        assert (image.name, image.spacing, image.notes) == ("a.ome.tif [right]", (3, 3), [])
        assert np.array_equal(np.asarray(image.pixels), STACK[1])
    assert "holds 2 images (left, right)" in read_image(path).notes[0]
    with pytest.raises(ValueError, match=r"no image 'middle', but 2 images \(left, right\)"):
        read_image(path, image="middle")


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_planes_that_were_saved_one_by_one_are_a_stack(tmp_path, compression):
    for plane in STACK:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True, compression=compression)
    assert np.array_equal(np.asarray(read_image(tmp_path / "a.tif").pixels), STACK)


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": (150, 150), "resolutionunit": "inch"},
        {"resolution": (300, 300), "resolutionunit": "inch"},
        {"resolution": (254, 254), "resolutionunit": "inch"},
        {"resolution": (28.35, 28.35), "resolutionunit": "centimeter"},
        {"resolution": (78.74, 78.74), "resolutionunit": "centimeter"},
        {"resolution": (118, 118), "resolutionunit": "centimeter"},
        {"resolution": (300, 300), "imagej": True, "metadata": {"unit": "inch"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 352.7778, "PhysicalSizeY": 352.7778}},
    ],
)
def test_a_print_resolution_is_no_pixel_size(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], **options)
    assert read_image(tmp_path / "a.tif").spacing is None


FEI = "[User]\r\nDate=1\r\n[Scan]\r\nPixelWidth=2.5e-009\r\nPixelHeight=2.5e-009\r\n"
ZEISS = "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 2.5 nm\r\n"
METASERIES = (
    "<MetaData><PlaneInfo>"
    '<prop id="spatial-calibration-state" type="bool" value="on"/>'
    '<prop id="spatial-calibration-x" type="float" value="0.32"/>'
    '<prop id="spatial-calibration-y" type="float" value="0.32"/>'
    '<prop id="spatial-calibration-units" type="string" value="um"/>'
    "</PlaneInfo></MetaData>"
)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (2e4, 2e4), "resolutionunit": "centimeter"}, 0.5),
        ({"resolution": (500, 500), "resolutionunit": "centimeter"}, 20),
        ({"resolution": (50800, 50800), "resolutionunit": "inch"}, 0.5),
        ({"extratags": [(34682, "s", 0, FEI)]}, 0.0025),
        ({"extratags": [(34118, "s", 0, ZEISS)]}, 0.0025),
        ({"description": METASERIES, "software": "MetaSeries"}, 0.32),
        ({"description": "Aperio Image Library|MPP = 0.25"}, 0.25),
    ],
)
def test_a_true_resolution_and_a_maker_s_tags_are_used(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], metadata=None, **options)
    assert read_image(tmp_path / "a.tif").spacing == pytest.approx((size, size))


def test_imagej_s_origin_is_in_pixels(tmp_path):
    metadata = {"unit": "\\u00B5m", "xorigin": 10, "yorigin": -4}
    tifffile.imwrite(
        tmp_path / "a.tif", STACK[0], imagej=True, resolution=(2, 2), metadata=metadata
    )
    image = read_image(tmp_path / "a.tif")
    assert (image.translate, image.units) == ((2, -5), ("micrometer",) * 2)


def test_a_display_colour_table_does_not_replace_sixteen_bit_data(tmp_path):
    table = np.tile(np.arange(2**16, dtype=np.uint16), (3, 1))
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], photometric="palette", colormap=table)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, STACK[0])


def test_planar_colours_with_one_channel_name_are_rgb(tmp_path):
    options = {"photometric": "rgb", "planarconfig": "separate"}
    metadata = {"axes": "SYX", "Channel": {"Name": ["brightfield"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK[:3], metadata=metadata, **options)
    image = read_image(tmp_path / "a.ome.tif")
    assert (image.rgb, image.channel_names, image.doubt) == (True, (), None)
    assert np.array_equal(image.read(), np.moveaxis(STACK[:3], 0, -1))


def test_the_colours_of_several_channels_are_all_channels(tmp_path):
    pixels = np.moveaxis(STACK.reshape(2, 3, 12, 20), 1, -1)
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, photometric="rgb", metadata={"axes": "CYXS"})
    assert np.array_equal(read_image(tmp_path / "a.ome.tif").read(), np.moveaxis(STACK, 0, -1))
