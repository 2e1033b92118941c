"""Saving what the strokes taught, and using it on other images."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import tifffile
from synthetic import discs, iou

from napari_divmbest import Model, segment
from napari_divmbest.samples import micrograph

IMAGE, SCRIBBLES, TRUTH = discs(painted=4)


@pytest.fixture(scope="module")
def model():
    return segment(IMAGE, SCRIBBLES, spacing=(2, 2), thin=True).model.transferable()


def test_a_model_segments_an_image_without_strokes(model):
    labels = model.apply(discs(seed=1)[0].T)
    assert len(labels) == len(model.names)
    assert iou(labels[0], TRUTH.T) > 0.8


def test_an_empty_field_stays_empty(model):
    """It would not if the model normalised each image anew."""
    field = np.random.default_rng(0).normal(70, 14, (64, 64)).astype(np.uint8)
    assert (model.apply(field)[0] == 1).all()


def test_finer_pixels_give_the_same_objects(model):
    labels = model.apply(IMAGE.repeat(2, 0).repeat(2, 1), spacing=(1, 1))
    assert iou(labels[0, ::2, ::2], TRUTH) > 0.8


def test_saving_and_pickling_keep_everything(model, tmp_path):
    model.save(tmp_path / "model.npz")
    for copy in Model.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert (copy.candidates, copy.settings) == (model.candidates, model.settings)
        assert np.array_equal(
            copy.apply(IMAGE, scribbles=SCRIBBLES), model.apply(IMAGE, scribbles=SCRIBBLES)
        )


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    arrays = model.to_arrays()
    with pytest.raises(ValueError, match="format 99"):
        Model.from_arrays(arrays | {"version": np.array(99)})
    with pytest.raises(ValueError, match="damaged"):
        Model.from_arrays(arrays | {"model.classes": arrays["model.classes"][:0]})
    (tmp_path / "model.npz").write_text("not a model")
    with pytest.raises(ValueError, match="not a saved model"):
        Model.load(tmp_path / "model.npz")


def test_distance_does_not_transfer_but_a_stand_in_does():
    result = segment(IMAGE, SCRIBBLES, 1, reading="touched")
    model = result.model
    assert model.transfers == [False]
    with pytest.raises(ValueError, match="rests on distance"):
        model.apply(IMAGE, candidates=[0])
    assert model.transferable().names == ["look-alikes"]
    assert iou(model.transferable().apply(IMAGE)[0], TRUTH) > 0.8
    assert np.array_equal(model.apply(IMAGE, scribbles=SCRIBBLES), result.labels)


def test_a_rescaled_image_is_refused(model):
    for image in IMAGE / 255, IMAGE.astype(np.uint16) * 257:
        with pytest.raises(ValueError, match="rescale"):
            model.apply(image)


def test_an_image_of_another_kind_is_refused(model):
    with pytest.raises(ValueError, match="2D image with 1 channel"):
        model.apply(np.zeros((8, 8, 3)), channel_axis=-1)


def test_no_row_is_dropped_or_taken_by_another_candidate():
    model = segment(*discs(painted=1)[:2]).model
    needing = model.transfers.index(False)
    with pytest.raises(ValueError, match=f"candidate {needing + 1} .* needs strokes"):
        model.apply(IMAGE)
    rows = model.transferable().apply(IMAGE)
    for index in np.flatnonzero(model.transfers):
        assert np.array_equal(rows[index], model.apply(IMAGE, candidates=[index])[0])


def test_the_released_model_gives_the_labels_that_it_gave(tmp_path):
    released = Path(__file__).parents[1] / "released"
    image, model = tifffile.imread(released / "image.ome.tif"), Model.load(released / "model-2.npz")
    model.save(tmp_path / "again.npz")
    for one in model, Model.load(tmp_path / "again.npz"):
        assert np.array_equal(one.apply(image[::-1]), np.load(released / "expected.npz")["flipped"])


def test_a_released_model_of_three_thin_classes_gives_the_stand_ins_that_it_gave(tmp_path):
    released = Path(__file__).parents[1] / "released"
    Model.load(released / "model-2-thin.npz").save(tmp_path / "again.npz")
    labels = (
        Model.load(tmp_path / "again.npz").transferable().apply(micrograph()[0][::4, ::4][::-1])
    )
    assert np.array_equal(labels, np.load(released / "expected-thin.npz")["flipped"])


@pytest.mark.parametrize("painted", [1, 4])
def test_a_candidate_transfers_only_if_it_means_the_same_without_strokes(painted):
    result = segment(*discs(painted=painted)[:2])
    for index in np.flatnonzero(result.model.transfers):
        assert iou(result.model.apply(IMAGE, candidates=[index])[0], result.labels[index]) > 0.7
