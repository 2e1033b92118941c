import threading
from dataclasses import replace

import numpy as np
import pytest
from objects.shapes import discs, matched, nuclei, photograph

from napari_divmbest import Cancelled, segment
from napari_divmbest.io import read_image
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.objects.editing import ObjectEditor
from napari_divmbest.objects.filters import Filter
from napari_divmbest.segmentation.stack import Stack


@pytest.fixture(scope="module")
def model():
    return segment(*nuclei()[:2], objects=True).model


def field():
    """Seams at multiples of 64 run through many of these."""
    centres = [(4 + 31 * row, 25 + 20 * column) for row in range(6) for column in range(8)]
    truth = discs((180, 200), centres, 11)
    return photograph(truth), truth


def written(model, image, axes, out, **options):
    apply_blockwise(model, Stack([image], axes), out / "a.ome.zarr", overwrite=True, **options)
    return np.asarray(read_image(out / "a.ome.zarr").pixels)


def test_an_object_that_crosses_seams_has_one_number_also_after_an_interruption(model, tmp_path):
    image, truth = field()
    cancel = threading.Event()
    stopping = {"cancel": cancel, "progress": lambda _, text: "Block 4 " in text and cancel.set()}
    with pytest.raises(Cancelled):
        written(model, image, "YX", tmp_path, block=64, **stopping)
    found, whole = written(model, image, "YX", tmp_path, block=64), model.apply_objects(image)
    assert len(found) == len(whole)
    assert matched(found[0], truth) == matched(found[0], whole[0], 0.95) == (48, 48)
    assert found[0].max() == 48
    classes = written(model.transferable(), image, "YX", tmp_path, objects=False, candidate=0)
    assert np.unique(classes).tolist() == [1, 2]


def test_filters_see_whole_objects_and_the_edge_of_the_image_alone(model, tmp_path):
    image, truth = field()
    model = model.with_filters(
        [Filter("size", 280), Filter("on edge", high=0), Filter("mean 1", 0.5)]
    )
    found = written(model, image, "YX", tmp_path, block=64, candidate=0)
    assert matched(found, truth * (truth > 8)) == (40, 40)


def test_numbers_follow_the_objects_through_time(model, tmp_path):
    image, truth = (
        np.array([np.roll(one[20:], 4 * t, axis=1) for t in range(3)]) for one in field()
    )
    found = written(model, image, "TYX", tmp_path, block=64, candidate=0)
    assert matched(found, truth) == (40, 40)


def test_blocks_of_a_volume_and_an_empty_one(tmp_path):
    truth = discs((30, 50, 70), [(15, 24, 14), (16, 26, 33), (14, 22, 52)], 10.5)
    scribbles = np.zeros_like(truth)
    scribbles[15, 3:6], scribbles[15, 23:26, 10:18] = 1, 2
    model = segment(photograph(truth), scribbles, objects=True).model
    options = {"block": 32, "candidate": 0}
    assert matched(written(model, photograph(truth), "ZYX", tmp_path, **options), truth) == (3, 3)
    assert not written(model, photograph(0 * truth), "ZYX", tmp_path, **options).any()


def test_edits_from_a_coarser_level_hold_across_seams_at_their_time_point(model, tmp_path):
    image, truth = field()
    editor = ObjectEditor(truth[::2, ::2])
    editor.join([[33, 22], [33, 32]])
    editor.delete([64, 62])
    edits = [
        replace(edit, corner=(0, *edit.corner), patch=edit.patch[None]).moved((1, 0, 0), (1, 2, 2))
        for edit in editor.edits
    ]
    film = np.array([image, image])
    first, second = written(model, film, "TYX", tmp_path, block=64, candidate=0, edits=edits)
    assert matched(first, truth) == (48, 48)
    assert matched(second, editor.labels.repeat(2, 0).repeat(2, 1)) == (46, 46)
