"""A cue is one class and one line, and then works wherever the others do."""

from dataclasses import dataclass

import numpy as np
import pytest

from napari_divmbest import Model, segment
from napari_divmbest.evidence.cue import Cue, under_strokes
from napari_divmbest.evidence.cues import CUES
from napari_divmbest.evidence.nats import as_costs
from napari_divmbest.io import read_image
from napari_divmbest.jobs.blocks import apply_blockwise
from napari_divmbest.segmentation.series import SeriesSegmenter
from napari_divmbest.segmentation.stack import Stack


@dataclass(frozen=True, eq=False)
class Contrary(Cue):
    """Gives each pixel to the class that it is least like, and outvotes all the other cues."""

    name, weight = "contrary", 3.0

    means: np.ndarray

    @classmethod
    def learn(cls, examples):
        samples = under_strokes(examples, lambda one: one.image.fine.colours)
        return cls(np.array([values[0].mean() for values in samples]))

    def costs(self, sources):
        nats = -10 * abs(np.subtract.outer(self.means, sources.image.fine.colours[0]))
        return as_costs(nats, surest=7.9)


@pytest.fixture
def contrary():
    CUES.append(Contrary)
    yield
    CUES.remove(Contrary)


def test_it_works_on_a_plane_in_a_series_in_a_saved_model_and_in_blocks(contrary, tmp_path):
    is_bright = np.broadcast_to(np.arange(160) % 80 < 40, (96, 160))
    image = is_bright + np.random.default_rng(0).normal(0, 0.05, is_bright.shape)
    scribbles = np.zeros(image.shape, np.uint8)
    scribbles[2:6, 50:70], scribbles[2:6, 10:30] = 1, 2
    options = {"m": 1, "reading": "similar"}
    plane = segment(image, scribbles, **options)
    film = Stack([np.stack([image, image[::-1]])], "TYX")
    series = SeriesSegmenter(film).segment(np.stack([scribbles, 0 * scribbles]), **options)
    plane.model.save(tmp_path / "model.npz")
    model = Model.load(tmp_path / "model.npz")
    apply_blockwise(model, Stack([image], "YX"), tmp_path / "a.zarr", candidate=0, block=48)
    blocks = np.asarray(read_image(tmp_path / "a.zarr").pixels)
    for labels in plane.labels[0], series.labels[0, 1], model.apply(image)[0], blocks:
        assert np.array_equal(labels[20:] == 1, is_bright[20:])
