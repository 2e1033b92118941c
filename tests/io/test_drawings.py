import json
import zipfile

import numpy as np
import pytest
import roifile
import shapely
from roifile import ROI_TYPE, ImagejRoi

from napari_divmbest.errors import parameters_of
from napari_divmbest.io.drawings import read_drawing
from napari_divmbest.io.shapes import Shape, rasterise
from napari_divmbest.segmentation.stack import Stack

PLANE = Stack([np.zeros((20, 30))], "YX")
VOLUME = Stack([np.zeros((4, 20, 30))], "ZYX")
ROWS, COLUMNS = np.indices(PLANE.shape)


def drawn(*shapes, shape=PLANE.shape):
    return rasterise(shapes, shape).dense(shape)


@pytest.mark.parametrize("seed", range(5))
def test_a_polygon_and_a_wide_path_cover_what_shapely_says(seed):
    vertices = np.random.default_rng(seed).uniform(-5, 33, (7, 2))
    area = shapely.make_valid(shapely.Polygon(vertices))
    assert np.array_equal(
        drawn(Shape("polygon", vertices, 1)), shapely.contains_xy(area, ROWS, COLUMNS)
    )
    distances = shapely.distance(shapely.LineString(vertices), shapely.points(ROWS, COLUMNS))
    sure = np.abs(distances - 2) > 0.01
    assert np.array_equal(drawn(Shape("path", vertices, 1, width=4))[sure], distances[sure] < 2)


def test_ellipses_and_points_are_round_and_later_shapes_win():
    box = [(3.9, 4.9), (3.9, 25.1), (16.1, 25.1), (16.1, 4.9)]
    expected = 1 * (((ROWS - 10) / 6.1) ** 2 + ((COLUMNS - 15) / 10.1) ** 2 < 1)
    expected[np.hypot(ROWS - 10, COLUMNS - 15) < 2.5] = 2
    found = drawn(Shape("ellipse", box, 1), Shape("point", [(10, 15)], 2, width=5))
    assert np.array_equal(found, expected)


def test_shapes_stay_in_the_plane_they_were_drawn_in():
    side_view = Shape("rectangle", [(0.5, 7, 1.5), (0.5, 7, 4.5), (2.5, 7, 4.5), (2.5, 7, 1.5)], 1)
    expected = np.zeros(VOLUME.shape)
    expected[1:3, 7, 2:5], expected[3, 2, 1:9] = 1, 2
    line = Shape("line", [(3, 2, 1), (3, 2, 8)], 2)
    assert np.array_equal(drawn(side_view, line, shape=VOLUME.shape), expected)


def test_a_small_shape_on_a_whole_slide_takes_no_more_than_its_pixels():
    square = np.array([(0, 0), (0, 9), (9, 9), (9, 0)]) + 900_000.5
    assert len(rasterise([Shape("polygon", square, 1)], (10**6, 10**6))) == 81
    with pytest.raises(ValueError, match="draw smaller"):
        rasterise([Shape("polygon", (square - 900_000) * 10**5, 1)], (10**6, 10**6))


@pytest.mark.parametrize(("far", "words"), [(1e15, "far outside"), (np.nan, "not a number")])
def test_a_shape_that_is_nowhere_near_is_refused(far, words):
    with pytest.raises(ValueError, match=words):
        drawn(Shape("line", [(0, 0), (far, 0)], 1))


def feature(name, kind, coordinates, **geometry):
    geometry |= {"type": kind, "coordinates": coordinates}
    properties = {"classification": {"name": name, "color": [200, 0, 0]}} if name else {}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


FRAME = [[[2, 2], [12, 2], [12, 10], [2, 10], [2, 2]], [[4, 4], [6, 4], [6, 6], [4, 6], [4, 4]]]
FEATURES = [
    feature("Ädern", "Polygon", FRAME),
    feature("Background", "LineString", [[1.5, 15.5], [20.5, 15.5]]),
    feature("Ädern", "MultiPoint", [[25.2, 3.7]]),
    feature(None, "Polygon", [[[0, 0], [30, 0], [30, 20], [0, 20]]]),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content", [FEATURES, {"type": "FeatureCollection", "features": FEATURES}])
def test_qupath_s_annotations(tmp_path, content, encoding):
    text = json.dumps(content, indent=1, ensure_ascii=False)
    (tmp_path / "a.geojson").write_text(text, encoding, newline="\r\n")
    drawing = read_drawing(tmp_path / "a.geojson", PLANE)
    expected = np.zeros(PLANE.shape)
    expected[2:10, 2:12], expected[4:6, 4:6], expected[3, 25], expected[15, 1:21] = 2, 0, 2, 1
    assert np.array_equal(drawing.marks.dense(PLANE.shape), expected)
    assert drawing.legend.names == {1: "Background", 2: "Ädern"}
    assert "1 of the shapes" in drawing.notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(FEATURES)[:-40], "Cannot read"),
        ("[]", "holds no points"),
        ('{"size": 3}', "feature 1"),
        (json.dumps([FEATURES[0], feature("far", "Point", [500, 500])]), "far .* cover no pixel"),
    ],
)
def test_geojson_that_gives_no_strokes_is_named(tmp_path, text, words):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(ValueError, match=words) as caught:
        read_drawing(tmp_path / "a.geojson", PLANE)
    assert "a.geojson" in str(caught.value)


def selections(first, second):
    box = ImagejRoi(roitype=ROI_TYPE.RECT, left=2, top=3, right=6, bottom=5, **first)
    line = ImagejRoi(roitype=ROI_TYPE.LINE, x1=1, y1=10, x2=20, y2=10, **second)
    return [box, line]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"name": "cell 1"}, {"name": "bg-1"}),
        ({"name": "CD8"}, {"name": "CD3"}),
        ({"name": "class 2"}, {"name": "class 1"}),
        ({"name": "0004-0004", "group": 2}, {"name": "0010-0010", "group": 1}),
        ({"name": "0004-0004", "group": 1}, {"name": "0010-0010"}),
        ({"name": "0004-0004"}, {"name": "0010-0010", "stroke_color": b"\xff\0\0\xff"}),
    ],
)
def test_imagej_s_classes_go_by_name_group_or_colour(tmp_path, first, second):
    roifile.roiwrite(tmp_path / "RoiSet.zip", selections(first, second))
    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "a") as archive:
        archive.writestr("__MACOSX/._a.roi", "not a selection")
    expected = np.zeros(PLANE.shape)
    expected[3:5, 2:6], expected[10, 1:21] = 2, 1
    drawing = read_drawing(tmp_path / "RoiSet.zip", PLANE)
    assert np.array_equal(drawing.marks.dense(PLANE.shape), expected)


def test_a_selection_goes_on_its_own_slice_or_on_the_one_given(tmp_path):
    roifile.roiwrite(
        path := tmp_path / "a.zip", selections({"name": "a", "position": 3}, {"name": "b"})
    )
    with pytest.raises(ValueError, match="at which depth") as caught:
        read_drawing(path, VOLUME)
    assert parameters_of(caught.value) == ("slice",)
    strokes = read_drawing(path, VOLUME, {"Z": 1}).marks.dense(VOLUME.shape)
    assert strokes.max(axis=(1, 2)).tolist() == [0, 2, 1, 0]


@pytest.mark.parametrize("name", ["a.roi", "a.zip"])
def test_a_damaged_selection_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"Iout cut short")
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read_drawing(tmp_path / name, PLANE)


def test_a_real_freehand_line(data):
    path = data / "files/freeline.roi"
    marks = read_drawing(path, Stack([np.zeros((100, 200))], "YX")).marks
    x, y = roifile.roiread(path).coordinates().T
    assert marks.dense((100, 200))[y, x].all()
    assert marks.count_strokes() == {1: 1}
    assert len(marks) < 1.2 * len(x)
