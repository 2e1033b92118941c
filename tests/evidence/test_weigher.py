"""The weigher's kernels against plain NumPy, and the network against its twin in PyTorch."""

from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from synthetic import ball, discs, iou

from napari_divmbest import Model, segment
from napari_divmbest._ext.convolution import convolve
from napari_divmbest.arrays import interpolate, load_numbers, shrink
from napari_divmbest.evidence.cues import weighed
from napari_divmbest.evidence.overview import PLANES, WEIGHED, cell_sums, leads
from napari_divmbest.evidence.unet import UNet
from napari_divmbest.evidence.weighing import Weighing


@pytest.mark.parametrize("side", [1, 3])
@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (9, 12)])
def test_a_layer_is_a_correlation(shape, side):
    random = np.random.default_rng(0)
    grid, added = (random.normal(size=(*shape, n)).astype(np.float32) for n in (5, 32))
    kernel, bias = (random.normal(size=n).astype(np.float32) for n in ((side, side, 5, 32), 32))
    weights = np.ascontiguousarray(kernel.reshape(-1, 2, 16).swapaxes(0, 1))
    sums = [
        sum(
            ndimage.correlate(grid[..., c].clip(0), kernel[..., c, o], mode="constant")
            for c in range(5)
        )
        for o in range(32)
    ]
    expected = np.maximum(np.dstack(sums) + bias + added, -1)
    assert np.allclose(convolve(grid, 0, weights, bias, added, -1), expected, atol=1e-4)


def test_layers_that_do_not_fit_are_refused():
    grid, weights = np.zeros((4, 4, 5), np.float32), np.zeros((1, 44, 16), np.float32)
    with pytest.raises(ValueError, match="do not fit"):
        convolve(grid, 0, weights, np.zeros(16, np.float32), None, 0)


def test_the_sums_of_blocks_add_up_to_those_of_the_whole():
    planes, cell = np.random.default_rng(0).integers(0, 256, (2, 5, 11, 14), np.uint8), (2, 3, 4)
    total = np.zeros((2, 3, 4, 4))
    for start, stop in (0, 4), (4, 11):
        padded = planes[:, :, max(start - 2, 0) :].copy()
        core = np.s_[0:5, min(start, 2) : min(start, 2) + stop - start, 0:14]
        part = cell_sums(padded, cell, core, (0, start, 0))
        total[:, :, start // 3 : start // 3 + part.shape[2]] += part
    assert np.array_equal(total, shrink(planes, cell, np.add, float))


@pytest.mark.parametrize("judged", [[0], [1], [0, 1, 2]])
def test_a_head_s_costs_are_its_scores_plus_the_weighed_details(judged):
    random, count, cues = np.random.default_rng(0), max(len(judged), 2), len(WEIGHED)
    costs = random.integers(0, 129, (cues, count, 5, 9, 10), np.uint8)
    planes = random.integers(-150, 150, (3, len(judged), 3, cues + 2 * (1 + cues), 3), np.int16)
    weighing = Weighing(planes, np.array(judged), None, 0).on_pixels((5, 9, 10), (2, 3, 4))
    at_pixels = interpolate(planes.transpose(1, 3, 0, 2, 4), weighing.places) / 128
    scores = np.zeros(costs.shape[1:])
    for index, own in zip(judged, at_pixels, strict=True):
        details = (np.array([leads(one)[index] for one in costs]) - own[:cues]) / 64
        scores[index] = own[-cues - 1] + (own[-cues:] * details).sum(axis=0)
    expected = np.minimum(32 * (scores.max(axis=0) - scores) / min(len(judged), 2), 255)
    assert np.abs(weighing.costs(costs, [1])[0] - expected).max() < 0.51
    window = np.s_[2:5, 4:9, 5:10]
    part = weighing.part(window).costs(costs[:, :, *window], [1])[0]
    assert np.abs(part - expected[:, *window]).max() < 0.51


def test_the_network_is_the_one_that_is_trained(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training")
    from network import Weigher, as_arrays

    torch.manual_seed(0)
    twin, planes, facts = Weigher(3), torch.rand(1, len(PLANES), 32, 48), torch.rand(1, 3)
    with torch.no_grad():
        features, leans, _, merits = twin(planes, facts)
        weights = twin.weights(features.movedim(1, -1)).reshape(32, 48, len(leans[0]), -1)
        weights[..., 0] += torch.nn.Upsample(scale_factor=4, mode="bilinear")(leans)[0].movedim(
            0, -1
        )
    verdict = UNet(as_arrays(twin.state_dict()))(planes[0].numpy(), facts[0].numpy())
    assert np.allclose(verdict.weights, weights, atol=0.01)
    assert np.allclose(verdict.merits, merits[0], atol=0.01)


def test_a_saved_model_keeps_its_network_when_the_package_gets_another(tmp_path, monkeypatch):
    image, scribbles, _ = discs(painted=3)
    result = segment(image, scribbles, 1)
    result.model.save(tmp_path / "model.npz")
    numbers = load_numbers(weighed.NUMBERS)
    np.savez(tmp_path / "other.npz", **numbers | {"weights.weight": -numbers["weights.weight"]})
    monkeypatch.setattr(weighed, "NUMBERS", tmp_path / "other.npz")
    assert not np.array_equal(segment(image, scribbles, 1).labels, result.labels)
    again = Model.load(tmp_path / "model.npz").apply(image, scribbles=scribbles)
    assert np.array_equal(again, result.labels)


@pytest.mark.parametrize("name", ["again.weight", "merits.weight"])
def test_a_model_whose_network_has_lost_a_row_is_refused(name):
    model = segment(*discs()[:2], 1).model
    cue = copy(model.cues["weighed"])
    object.__setattr__(cue, "numbers", cue.numbers | {name: cue.numbers[name][1:]})
    with pytest.raises(ValueError, match="damaged"):
        Model.from_arrays(replace(model, cues=model.cues | {"weighed": cue}).to_arrays())


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_volume_may_be_painted_across_any_axis(axis):
    image, scribbles, truth = (np.moveaxis(one, 0, axis) for one in ball(40))
    assert iou(segment(image, scribbles, 1).labels[0], truth) > 0.85


def test_small_objects_in_a_large_frame_are_seen_on_small_cells():
    image, scribbles, truth = discs(painted=3)
    scribbles = np.pad(scribbles, (0, 96 * 11))
    result = segment(np.tile(image, (12, 12)), scribbles, 1)
    assert result.model.cues["weighed"].side < 5
    assert iou(result.labels[0], np.tile(truth, (12, 12))) > 0.85
