import numpy as np
import pytest
from objects.films import film, scores
from objects.shapes import discs, matched, nuclei

from napari_divmbest.objects.tracking import for_napari, track
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack


@pytest.mark.parametrize("drift", [0, 6])
def test_cells_that_divide_enter_and_leave_are_followed(drift):
    truth, parents = film(0, drift=drift)
    random = np.random.default_rng(0)
    shuffled = np.array([np.append(0, 1 + random.permutation(truth.max()))[one] for one in truth])
    tracks = track(shuffled)
    steps, divisions = scores(tracks, truth, parents)
    assert steps > 0.98
    assert divisions > 0.85
    places = np.transpose([tracks.table[axis] for axis in ("time", "y", "x")])
    data, graph = for_napari(tracks.table, places)
    assert len(data) == len(tracks.table["track"])
    assert graph == {one: [parent] for one, parent in tracks.parents.items()}


def test_a_track_bridges_an_empty_time_point_and_keeps_to_its_class():
    frame = discs((6, 40, 40), [(3, 20, 20)], 6, (2, 1, 1))
    labels = np.array([frame, 0 * frame, 5 * frame, frame])
    tracks = track(labels, (2, 1, 1))
    assert tracks.table["track"].tolist() == [1, 1, 1]
    classes = [np.full(6, value) for value in (2, 2, 2, 3)]
    assert track(labels, (2, 1, 1), classes=classes).table["track"].tolist() == [1, 1, 2]
    assert not track(0 * labels).labels.any()


def test_a_series_numbers_its_objects_by_track():
    image, scribbles, truth = nuclei()
    images, truths = ([np.roll(one, 3 * t, axis=0) for t in range(3)] for one in (image, truth))
    strokes = np.array([scribbles, 0 * scribbles, 0 * scribbles])
    result = SeriesSegmenter(Stack([np.array(images)], "TYX")).segment(strokes, objects=True)
    assert matched(result.objects[0], np.array(truths)) == (12, 12)
    assert result.separation.classes[0][1:].tolist() == [2] * 12
    assert result.separation.parents[0] == {}
