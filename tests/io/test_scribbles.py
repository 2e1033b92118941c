import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from scipy import ndimage

from napari_divmbest.io.placing import lay_on
from napari_divmbest.io.scribbles import read_scribbles
from napari_divmbest.segmentation.stack import Stack

# The third stroke crosses the other two.
STROKES = [[(10, 10), (60, 25), (110, 12)], [(10, 70), (110, 55)], [(85, 4), (92, 76)]]
BRIGHT = ["#ed1c24", "#22b14c", "#3f48cc"]
WHITE, BLACK, CLEAR = "#ffffffff", "#000000ff", "#00000000"


def paint(pens, ground, width=5, soft=False, mode="RGBA"):
    zoom = 4 if soft else 1
    picture = Image.new(mode, (120 * zoom, 80 * zoom), ground)
    for stroke, pen in zip(STROKES, pens, strict=False):
        points = [(x * zoom + zoom // 2, y * zoom + zoom // 2) for x, y in stroke]
        ImageDraw.Draw(picture).line(points, pen, width * zoom)
    return picture.resize((120, 80), Image.Resampling.BOX)


def drawn(count=3, width=5):
    return np.array(paint(range(1, count + 1), 0, width, mode="L"))


def check_close(labels, truth):
    """Every class is found, over most of its stroke, and nowhere away from it."""
    assert np.array_equal(np.unique(labels), np.unique(truth))
    for value in np.unique(truth)[1:]:
        assert (labels == value).sum() > 0.4 * (truth == value).sum()
        assert ndimage.binary_dilation(truth == value, iterations=3)[labels == value].all()


@pytest.mark.parametrize(
    ("ground", "mode", "name"),
    [
        (WHITE, "RGB", "a.png"),
        (BLACK, "RGB", "a.bmp"),
        (WHITE, "RGBA", "a.png"),
        (CLEAR, "RGBA", "a.png"),
        ("#ffffff00", "RGBA", "a.tif"),
        ("#c8c8b0", "RGB", "a.tif"),
        (WHITE, "RGB", "a.gif"),
    ],
)
def test_hard_strokes_are_read_exactly(tmp_path, ground, mode, name):
    paint(BRIGHT, ground).convert(mode).save(tmp_path / name)
    scribbles = read_scribbles(tmp_path / name)
    if scribbles.colours:
        assert list(scribbles.colours) == BRIGHT
        assert np.array_equal(scribbles.labels, drawn())
    else:  # The palette's own numbers.
        assert len(np.unique([scribbles.labels.ravel(), drawn().ravel()], axis=1).T) == 4
        assert np.array_equal(scribbles.labels == 0, drawn() == 0)


@pytest.mark.parametrize("width", [1, 2, 7])
@pytest.mark.parametrize(
    "pens", [BRIGHT, ["#ff0000", "#ffff00", "#0000ff"], ["#ff0000", "#00a2e8", "#808080"]]
)
@pytest.mark.parametrize(
    ("ground", "name"), [(WHITE, "a.png"), (BLACK, "a.png"), (CLEAR, "a.png"), (WHITE, "a.gif")]
)
def test_soft_edges_add_no_classes(tmp_path, ground, name, pens, width):
    paint(pens, ground, width, soft=True).save(tmp_path / name)
    check_close(read_scribbles(tmp_path / name).labels, drawn(3, width))


@pytest.mark.parametrize("ground", [WHITE, BLACK])
@pytest.mark.parametrize("quality", [75, 95])
@pytest.mark.parametrize("width", [5, 9])
def test_jpeg_artefacts_add_no_classes(tmp_path, ground, quality, width):
    paint(BRIGHT, ground, width, soft=True).convert("RGB").save(tmp_path / "a.jpg", quality=quality)
    check_close(read_scribbles(tmp_path / "a.jpg").labels, drawn(3, width))


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_that_lost_its_classes_is_refused(tmp_path, mode):
    paint(BRIGHT, WHITE, width=1).convert(mode).save(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match="as PNG"):
        read_scribbles(tmp_path / "a.jpg")


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    ("pens", "mode"), [(["#000000", "#909090"], "L"), (["#880015", "#ff1c24"], "RGB")]
)
def test_two_shades_of_one_hue_are_two_classes(tmp_path, pens, mode, soft):
    paint(pens, WHITE, 7, soft).convert(mode).save(tmp_path / "a.png")
    check_close(read_scribbles(tmp_path / "a.png").labels, drawn(2, 7))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "I;16", "P"])
def test_a_label_image_keeps_its_values_in_any_mode(tmp_path, mode):
    labels = np.array([0, 3, 7, 200], np.uint8)[drawn()]
    Image.fromarray(labels).convert(mode).save(tmp_path / "a.png")
    assert np.array_equal(read_scribbles(tmp_path / "a.png").labels, labels)


def test_an_erased_corner_is_ground_like_the_white(tmp_path):
    picture = np.array(paint(BRIGHT, WHITE))
    picture[35:45, :20] = 0
    Image.fromarray(picture).save(tmp_path / "a.png")
    assert np.array_equal(read_scribbles(tmp_path / "a.png").labels, drawn())


@pytest.mark.parametrize(("ground", "soft", "name"), [(128, False, "a.png"), (0, True, "a.tif")])
def test_grey_pens_on_grey_or_in_a_tiff(tmp_path, ground, soft, name):
    paint([128 - ground, 255], ground, 7, soft, "L").save(tmp_path / name)
    check_close(read_scribbles(tmp_path / name).labels, drawn(2, 7))


def test_many_thin_classes_are_not_taken_for_soft_edges(tmp_path):
    labels = np.zeros((60, 60), np.uint8)
    labels[5:55, 2:50:4] = np.arange(1, 13) * 20
    Image.fromarray(labels).save(tmp_path / "a.png")
    assert np.array_equal(read_scribbles(tmp_path / "a.png").labels, labels)


def test_a_palette_image_keeps_its_indices(tmp_path):
    picture = Image.fromarray(drawn())
    picture.putpalette([0, 0, 0, 0, 0, 255, 255, 0, 0, 0, 255, 0])
    picture.save(tmp_path / "a.png")
    assert np.array_equal(read_scribbles(tmp_path / "a.png").labels, drawn())


def test_a_palette_whose_ground_is_not_first_goes_by_colour(tmp_path):
    picture = Image.fromarray(np.array([2, 0, 1], np.uint8)[drawn(2)])
    picture.putpalette([255, 0, 0, 0, 0, 255, 255, 255, 255])
    picture.save(tmp_path / "a.png")
    assert np.array_equal(read_scribbles(tmp_path / "a.png").labels, drawn(2))


def test_a_label_volume_that_tifffile_stored_as_colours(tmp_path):
    labels = np.stack([drawn(), drawn(1), drawn(2)], axis=-1)
    tifffile.imwrite(tmp_path / "a.tif", labels, photometric="rgb")
    assert np.array_equal(read_scribbles(tmp_path / "a.tif").labels, labels)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_photo_is_not_taken_for_scribbles(tmp_path, mode):
    from skimage.data import chelsea

    Image.fromarray(chelsea()).convert(mode).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="no blank ground"):
        read_scribbles(tmp_path / "a.png")


def test_the_voc_palette_image(data):
    with Image.open(path := data / "files/palette_labels.png") as picture:
        assert np.array_equal(read_scribbles(path).labels, picture)


@pytest.mark.parametrize(
    ("shape", "advice"), [((7, 6), "90 degrees"), ((6, 7), "frame and slice"), ((5, 5), "size")]
)
def test_scribbles_that_do_not_fit_get_advice(shape, advice):
    with pytest.raises(ValueError, match=advice):
        lay_on(Stack([np.zeros((3, 4, 6, 7))], "TZYX"), np.zeros(shape))


def test_a_plane_of_scribbles_goes_where_the_user_says():
    image = Stack([np.zeros((3, 4, 6, 7))], "TZYX")
    scribbles, start = lay_on(image, np.zeros((6, 7)), {"T": 2, "Z": 1})
    assert (scribbles.shape, start) == ((1, 1, 6, 7), (2, 1, 0, 0))
    with pytest.raises(ValueError, match="0 to 2"):
        lay_on(image, np.zeros((6, 7)), {"T": 3, "Z": 1})
