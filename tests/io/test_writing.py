import numpy as np
import pytest
import tifffile
import zarr

from napari_divmbest.io import read_image, write_labels
from napari_divmbest.outputs import atomic_path, check_spares_inputs
from napari_divmbest.segmentation.stack import Stack

SIZES = {"T": (3, 30, "s"), "Z": (4, 2, "um"), "Y": (6, 250, "nm"), "X": (7, 0.5, "um")}


def image_with(axes):
    shape, scale, units = zip(*(SIZES[role] for role in axes), strict=True)
    return Stack([np.zeros(shape)], axes, scale, units)


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a.ome.zarr"])
@pytest.mark.parametrize("axes", ["YX", "ZYX", "TYX", "TZYX", "ZTYX"])
@pytest.mark.parametrize("candidates", [0, 1, 3])
def test_labels_keep_their_axes_and_pixel_size(tmp_path, name, axes, candidates):
    image, names = image_with(axes), ["a <b>", "µ & ü", "c"][:candidates]
    shape = (candidates, *image.shape) if candidates else image.shape
    labels = np.random.default_rng(0).integers(0, 4, shape)
    write_labels(tmp_path / name, labels, image, names)
    if name.endswith(".tif"):
        assert np.array_equal(tifffile.imread(tmp_path / name), labels)
    again = read_image(tmp_path / name)
    assert again.doubt is None
    assert again.spacing == pytest.approx(image.spacing)
    again = again.transposed("C" + axes if candidates > 1 else axes)
    assert np.array_equal(np.asarray(again.pixels), labels[0] if candidates == 1 else labels)
    if "T" in axes:
        assert again.scale[again.axes.index("T")] == 30
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_fiji_finds_the_pixel_size_in_a_plain_hyperstack(tmp_path):
    image = image_with("TZYX")
    write_labels(tmp_path / "a.tif", np.ones(image.shape, np.int64), image)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        metadata = file.imagej_metadata
        assert file.series[0].dtype == np.uint8
        assert file.pages.first.resolution == (2, 4)
    assert [metadata[key] for key in ("unit", "spacing", "slices", "frames")] == ["micron", 2, 4, 3]


@pytest.mark.parametrize("values", [(3, 7, 70000), (0, 256), (-1, 5)])
@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a.npy"])
def test_class_values_are_kept(tmp_path, name, values):
    labels = np.resize(values, (6, 7))
    write_labels(tmp_path / name, labels, image_with("YX"))
    assert np.array_equal(read_image(tmp_path / name).read()[..., 0], labels)


def test_large_labels_get_a_pyramid(tmp_path):
    labels = np.random.default_rng(0).integers(0, 3, (5, 2501), np.uint8)
    write_labels(tmp_path / "a.zarr", labels, Stack([labels], "YX"))
    levels = read_image(tmp_path / "a.zarr").levels
    assert len(levels) == 3
    assert np.array_equal(levels[2].compute(), labels[::4, ::4])


def test_a_png_takes_one_plane_only(tmp_path):
    labels = np.arange(42).reshape(6, 7) * 100
    write_labels(tmp_path / "a.png", labels, image_with("YX"))
    with pytest.raises(ValueError, match="one plane"):
        write_labels(tmp_path / "a.png", np.zeros((4, 6, 7), int), image_with("ZYX"))
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, labels)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def write_half():
        with atomic_path(tmp_path / "a.txt") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.txt", "earlier")]


def test_only_our_own_zarr_is_replaced(tmp_path):
    image = image_with("YX")
    zarr.open_group(tmp_path / "theirs.zarr", mode="w", zarr_format=2).attrs["mine"] = 1
    with pytest.raises(ValueError, match="not an earlier result"):
        write_labels(tmp_path / "theirs.zarr", np.ones((6, 7), int), image)
    for value in (1, 2):
        write_labels(tmp_path / "ours.zarr", np.full((6, 7), value), image)
    assert read_image(tmp_path / "ours.zarr").read().min() == 2


@pytest.mark.parametrize("output", ["in/a.tif", "x/../in/a.tif", "soft", "hard", "b.zarr/0", "in"])
def test_an_input_is_recognised_under_any_name(tmp_path, output):
    for folder in ("in", "b.zarr"):
        (tmp_path / folder).mkdir()
    (source := tmp_path / "in/a.tif").touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with pytest.raises(ValueError, match="would change the input"):
        check_spares_inputs(tmp_path / output, [source, tmp_path / "b.zarr"])
