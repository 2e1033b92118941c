from dataclasses import replace

import numpy as np
import pytest
from imageio.v3 import imread
from objects.shapes import ball, discs, matched, nuclei, photograph
from scipy import ndimage
from skimage.segmentation import find_boundaries

from napari_divmbest import segment
from napari_divmbest.objects.clues import depth
from napari_divmbest.objects.filters import Filter
from napari_divmbest.objects.splitting import WAYS
from napari_divmbest.objects.tables import tabulate
from napari_divmbest.segmentation import Model


@pytest.mark.parametrize("spacing", [(1, 1), (1, 2.5), (3, 1, 1.5)])
def test_depth_is_the_euclidean_distance(spacing):
    for share in 0.5, 0.97:
        mask = np.random.default_rng(0).random((9, 30, 40)[-len(spacing) :]) < share
        assert depth(mask, spacing) == pytest.approx(ndimage.distance_transform_edt(mask, spacing))


def test_touching_nuclei_part_and_the_classes_are_as_without_objects():
    image, scribbles, truth = nuclei()
    result, plain = segment(image, scribbles, objects=True, border=3), segment(image, scribbles)
    assert matched(result.objects[0], truth) == (12, 12)
    assert (result.objects[0] > 0).sum() == pytest.approx((truth > 0).sum(), rel=0.05)
    assert np.unique(result.objects[0]).tolist() == list(range(13))
    assert len({one.tobytes() for one in result.objects}) == len(result.objects) <= 5
    assert not result.objects[:, scribbles == 1].any()
    assert result.objects[:, scribbles == 2].all()
    np.testing.assert_array_equal(result.labels, plain.labels)
    assert plain.objects is None


def test_on_another_image_the_faint_ones_come_beside_the_others(data):
    cases = sorted((data / "objects" / "hela_nuclei").iterdir())[:3]
    images, strokes = (
        [imread(one / f"{name}.png") for one in cases] for name in ("image", "scribbles")
    )
    model = segment(images[0], strokes[0], objects=True).model
    ways = tuple(way for way in WAYS if way.name in ("best fit", "faint ones too"))
    model = replace(model, splitter=replace(model.splitter, ways=ways))
    first, faint = model.apply_objects(images[2])
    assert np.array_equal(np.unique(first * (faint > 0)), np.unique(first))


def test_fifty_nuclei_that_just_touch():
    centres = [(24 + 20 * row, 24 + 20 * column) for row in range(5) for column in range(10)]
    truth = discs((130, 230), centres, 10.4)
    scribbles = np.zeros_like(truth)
    scribbles[4:7, 10:200], scribbles[23:26, 20:29], scribbles[63:66, 100:109] = 1, 2, 2
    assert matched(segment(photograph(truth), scribbles, objects=True).objects[0], truth) == (
        50,
        50,
    )


def test_spacing_counts_in_a_volume_and_a_cell_may_be_painted_on_several_slices():
    spacing = (3, 1, 1)
    truth = discs((20, 50, 70), [(6, 25, 20), (12, 25, 20), (9, 25, 52)], 11, spacing)
    scribbles = np.zeros_like(truth)
    scribbles[9, 3:6], scribbles[[8, 10], 24:27, 48:56] = 1, 2
    found = segment(photograph(truth), scribbles, spacing=spacing, objects=True).objects[0]
    assert matched(found, truth, 0.6) == (3, 3)


@pytest.mark.parametrize(("wall", "border"), [(1, 0), (3, 3)])
def test_cells_that_fill_the_frame_and_show_only_their_walls(wall, border):
    grid = np.indices((6, 6)).reshape(2, -1).T * 24 + 12
    truth = discs((144, 144), grid + np.random.default_rng(0).integers(-5, 6, grid.shape), 99)
    walls = find_boundaries(truth)
    scribbles = np.zeros_like(truth)
    scribbles[30:70, 30:70] = wall * walls[30:70, 30:70]
    scribbles[np.isin(truth, (4, 23, 26)) & (depth(~walls, (1, 1)) > 6)] = 2
    found = segment(photograph(walls), scribbles, objects=True, border=border).objects[0]
    assert matched(found, truth) == (36, 36)


@pytest.mark.parametrize("slices", [(), (9,)])
@pytest.mark.parametrize("apart_by", ["two strokes", "a border"])
def test_strokes_keep_apart_what_looks_like_one(apart_by, slices):
    plane = ball((70, 90), (35, 45), 15, (1, 0.55))
    image = photograph(np.broadcast_to(plane, (*slices, 70, 90)))
    scribbles, middle = np.zeros(image.shape, int), (4,) * len(slices)
    painted = scribbles[middle]
    painted[5:8, 5:85], painted[34:37, 27:37] = 1, 2
    if apart_by == "a border":
        painted[22:49, 44:47] = 3
    else:
        painted[34:37, 53:63] = 2
    for labels in segment(image, scribbles, objects=True, border=3).objects:
        assert labels[middle][35, 30] not in (0, labels[middle][35, 60])


def test_each_object_has_one_class_and_nuclei_lie_inside_their_cells():
    centres = [(30, 30), (30, 68), (75, 50)]
    cells, cores = discs((110, 100), centres, 21), discs((110, 100), centres, 7)
    scribbles = np.zeros_like(cells)
    scribbles[102:105, 5:95], scribbles[15:18, 24:36], scribbles[29:32, 27:34] = 1, 4, 7
    result = segment(photograph(cells) + photograph(cores, 1), scribbles, objects=True)
    labels, classes = result.objects[0], result.separation.classes[0]
    assert matched(labels, np.where(cores, cores + 3, cells), 0.6) == (6, 6)
    table = tabulate(labels, np.eye(3), classes=classes, others=result.objects[1:])
    for row, column in centres:
        core, cell = labels[row, column], labels[row - 14, column]
        assert (classes[core], classes[cell]) == (7, 4)
        assert (table["inside"][core - 1], table["inside"][cell - 1]) == (cell, 0)


def test_a_saved_model_gives_the_same_objects_and_keeps_its_filters(tmp_path):
    image, scribbles, truth = nuclei()
    result = segment(image, scribbles, objects=True)
    result.model.save(tmp_path / "all.npz")
    model = Model.load(tmp_path / "all.npz")
    np.testing.assert_array_equal(model.apply_objects(image, scribbles=scribbles), result.objects)
    other = nuclei(1)[0][:, 30:]
    assert matched(model.apply_objects(other, candidates=0)[0], truth[:, 30:]) == (12, 12)
    assert not model.apply_objects(photograph(truth * 0), candidates=0).any()

    filters = [Filter("on edge", high=0), Filter("mean DAPI", low=np.float32(0.5))]
    model.with_filters(filters, ["DAPI"]).save(tmp_path / "inner.npz")
    found = Model.load(tmp_path / "inner.npz").apply_objects(other, candidates=0)[0]
    assert matched(found, truth[:, 30:]) == (9, 9)
    with pytest.raises(ValueError, match="mean GFP"):
        model.with_filters([Filter("mean GFP", 1)])
    with pytest.raises(ValueError, match="candidates for objects"):
        model.apply_objects(image, candidates=9)
    with pytest.raises(ValueError, match="without objects"):
        segment(image, scribbles).model.apply_objects(image)


def test_scores_alone_give_objects():
    image, _, truth = nuclei()
    scores = np.array([truth == 0, truth > 0]) * 0.9 + 0.05
    assert matched(segment(image, scores=scores, objects=True).objects[0], truth) == (12, 12)


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (1, 30), (5, 5), (1, 6, 7), (6, 1, 2)])
@pytest.mark.parametrize("fill", [0, np.nan])
def test_tiny_blank_and_broken_images(shape, fill):
    image, scribbles = np.full(shape, fill, float), np.zeros(shape, int)
    image.flat[[0, -1]], scribbles.flat[[0, -1]] = 0, (1, 2)
    objects = segment(image, scribbles, objects=True).objects
    assert (objects.reshape(len(objects), -1)[:, [0, -1]] > 0).tolist() == [[0, 1]] * len(objects)


@pytest.mark.parametrize("seed", range(3))
def test_names_that_promise_more_or_fewer_objects_hold(seed):
    image, scribbles, _ = nuclei(seed)
    noisy = image + np.random.default_rng(seed + 9).normal(0, 0.4, image.shape)
    found = segment(noisy, scribbles, m=10, objects=True).separation
    counts = dict(zip(found.names, found.labels.max(axis=(1, 2)), strict=True))
    assert counts.get("fewer splits", 0) < counts["best fit"] < counts.get("more splits", np.inf)
