"""What the candidates promise: they differ, obey the strokes and come out the same every time."""

import threading
from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from synthetic import bands, best_iou, discs, iou

from napari_divmbest import Cancelled, Segmenter, Settings, samples, segment
from napari_divmbest.candidates.energies import NAT
from napari_divmbest.inference import diverse

READINGS = Settings.__dataclass_fields__["reading"].metadata["choices"]
MEASURES = Settings.__dataclass_fields__["measure"].metadata["choices"]


def assert_sound(result, scribbles):
    assert (result.labels == scribbles)[:, scribbles > 0].all()
    assert not any(np.array_equal(a, b) for a, b in combinations(result.labels, 2))
    assert len(set(result.names)) == len(result.labels) == len(result.energies)
    assert bool(result.notes) == (len(result.labels) < result.model.settings.m)


@pytest.mark.parametrize("sample", [samples.micrograph, samples.photo])
def test_the_samples_give_five_visibly_different_candidates(sample):
    image, scribbles = sample()
    result = segment(image, scribbles)
    assert_sound(result, scribbles)
    assert len(result.labels) == 5
    assert all(iou(a, b) < 0.99 for a, b in combinations(result.labels, 2))
    assert all(0.1 < (labels == 2).mean() < 0.9 for labels in result.labels)
    assert all(0.1 < (labels == 2).mean() < 0.9 for labels in result.with_diversity(4))


def test_both_meanings_of_a_stroke_on_one_of_several_objects_are_offered():
    image, scribbles, truth = discs(painted=1)
    scribbles[:, 40:] = 0  # No stroke fences the other discs off.
    result = segment(image, scribbles)
    touched = truth.copy()
    touched[45:] = touched[:, 45:] = 1
    assert best_iou(result, touched) > 0.85
    assert best_iou(result, truth) > 0.85


def test_strokes_on_several_objects_put_the_look_alikes_first():
    image, scribbles, truth = discs(painted=3)
    result = segment(image, scribbles)
    assert iou(result.labels[0], truth) > 0.85


def test_a_reading_that_smooths_the_objects_away_does_not_come_first():
    truth = np.ones((96, 96), int)
    truth[:, np.arange(96) % 16 // 2 == 4] = 2
    image = truth + np.random.default_rng(0).normal(0, 0.4, truth.shape)
    scribbles = np.zeros_like(truth)
    scribbles[10:40, 2:32], scribbles[70:90, 72:74] = truth[10:40, 2:32], 2
    smoothed = segment(image, scribbles, 1, reading="similar", smoothness=4)
    assert iou(smoothed.labels[0], truth) < 0.3
    assert iou(segment(image, scribbles, smoothness=4).labels[0], truth) > 0.6


def test_thin_lines_are_in_the_first_candidate():
    random = np.random.default_rng(0)
    truth = np.ones((160, 160), int)
    truth[(np.add.outer(np.arange(160), 12 * np.sin(np.arange(160) / 15)) % 32) < 2] = 2
    scribbles = np.zeros_like(truth)
    for y, x in (10, 10), (20, 120), (70, 70), (120, 20), (125, 125):
        scribbles[y : y + 32, x : x + 12] = truth[y : y + 32, x : x + 12]
    result = segment(truth + random.normal(0, 0.25, truth.shape), scribbles)
    assert iou(result.labels[0], truth) > 0.8


def test_a_blurred_line_one_pixel_wide_survives_in_some_candidate():
    truth = np.ones((160, 160), int)
    truth[(np.add.outer(np.arange(160), 12 * np.sin(np.arange(160) / 15)) % 32) < 1] = 2
    scribbles = np.zeros_like(truth)
    for y, x in (10, 10), (20, 120), (70, 70), (120, 20), (125, 125):
        scribbles[y : y + 32, x : x + 12] = truth[y : y + 32, x : x + 12]
    noise = np.random.default_rng(0).normal(0, 0.07, truth.shape)
    assert best_iou(segment(gaussian_filter(truth * 1.0, 1) + noise, scribbles), truth) > 0.6


def test_strokes_on_several_objects_that_lie_close_together_mean_all_look_alikes():
    truth = np.ones((256, 256), int)
    truth[(np.arange(256) % 32 < 16)[:, None] & (np.arange(256) % 32 < 16)] = 2
    scribbles = np.zeros_like(truth)
    scribbles[102:106, 100:108] = scribbles[102:106, 132:140] = scribbles[134:138, 100:108] = 2
    scribbles[118:122, 90:150] = scribbles[90:150, 118:122] = 1
    result = segment(truth + np.random.default_rng(0).normal(0, 0.2, truth.shape), scribbles)
    assert iou(result.labels[0], truth) > 0.8


def test_a_class_gains_nothing_by_the_length_of_its_strokes():
    image = np.random.default_rng(0).random((128, 128))
    scribbles = np.zeros(image.shape, int)
    scribbles[:40], scribbles[-6:] = 1, 2
    labels = segment(image, scribbles, 1, reading="colour", smoothness=0).labels[0]
    assert 0.25 < (labels[40:-6] == 2).mean() < 0.75


@pytest.mark.parametrize("example", [discs, bands])
@pytest.mark.parametrize(
    "settings",
    [
        *({"reading": reading} for reading in READINGS),
        *({"method": "greedy", "measure": measure} for measure in MEASURES),
        {"method": "clique", "m": 3},
        {"k": 2},
        {"reading": "similar", "m": 4, "keep_map": True},
        {"thin": True},
        {"superpixels": 150},
        {"superpixels": 150, "method": "greedy"},
        {"m": 1},
        {"m": 12},
        {"diversity": 0},
        {"diversity": 4, "smoothness": 8},
        {"smoothness": 0},
    ],
    ids=str,
)
def test_every_setting_gives_sound_candidates_that_the_model_reproduces(example, settings):
    image, scribbles, _ = example()
    result = segment(image, scribbles, **settings)
    assert_sound(result, scribbles)
    assert np.array_equal(result.model.apply(image, scribbles=scribbles), result.labels)


def test_one_reading_gives_nested_labelings_with_the_best_fit_first():
    image, scribbles, _ = discs(noise=30, painted=4)
    result = segment(image, scribbles, reading="similar")
    assert result.readings == ["similar"] * 5
    assert (np.diff(result.energies) >= 0).all()
    assert np.array_equal(
        result.labels[0], segment(image, scribbles, 1, reading="similar").labels[0]
    )
    assert all((a <= b).all() for a, b in pairwise(sorted(result.labels, key=np.sum)))


def test_the_default_s_more_and_less_are_the_joint_diverse_optimum():
    image, scribbles, _ = discs(noise=30, painted=4)
    result = segment(image, scribbles)
    model = result.model
    sources = model.sources(model.level(image[None]), scribbles, None, None, None)
    moved = [
        (one, row) for one, row in zip(model.candidates, result.labels, strict=True) if one.reward
    ]
    assert moved
    for candidate, labels in moved:
        energy = model.pool(sources, [candidate]).energy(candidate.recipe, None)
        joint = diverse(energy, 3, round(NAT * abs(candidate.reward) / 2)).labels + 1
        assert any(np.array_equal(labels, one) for one in joint)


def test_keep_map_keeps_the_best_fit_in_an_even_set():
    image, scribbles, _ = discs(noise=30, painted=4)
    best = segment(image, scribbles, 1, reading="similar").labels[0]
    assert np.array_equal(
        segment(image, scribbles, 4, reading="similar", keep_map=True).labels[0], best
    )


@pytest.mark.parametrize("example", [discs, bands])
def test_the_slider_gives_what_a_new_solve_gives(example):
    image, scribbles, _ = example(noise=40)
    result = segment(image, scribbles, reading="detail")
    assert np.array_equal(result.with_diversity(1.0), result.labels)
    fresh = segment(image, scribbles, reading="detail", diversity=0.6)
    assert {a.tobytes() for a in result.with_diversity(0.6)} == {a.tobytes() for a in fresh.labels}


def test_smoothness_shortens_the_outline():
    image, scribbles, _ = discs(noise=50, painted=4)
    rough, smooth = (segment(image, scribbles, 1, smoothness=value).labels[0] for value in (0, 1))
    assert np.count_nonzero(np.diff(smooth)) < 0.8 * np.count_nonzero(np.diff(rough))


def test_discounts_keep_thin_legs_that_the_plain_energy_drops():
    inside = np.zeros((96, 96), bool)
    inside[10:40, 30:66] = inside[40:90, 34:62:9] = True
    image = inside + np.random.default_rng(0).normal(0, 0.15, inside.shape)
    scribbles = np.zeros(inside.shape, int)
    scribbles[12:38, 32:64], scribbles[5:90, 5:25] = 2, 1
    settings = {"m": 1, "reading": "paper", "smoothness": 3}
    kept, plain = (segment(image, scribbles, **settings, slope=s).labels[0] for s in (0.03, 1))
    assert (kept[40:90, 34:62:9] == 2).mean() > 0.9
    assert (plain[40:90, 34:62:9] == 2).mean() < 0.5


def test_the_next_stroke_lies_where_the_candidates_disagree():
    result = segment(*discs()[:2])
    differing = (result.labels != result.labels[0]).any(axis=0)
    assert np.array_equal(result.disagreement > 0, differing)
    assert result.disagreement[result.next_stroke] >= 0.4
    assert discs()[2][result.next_stroke] == 2


def test_an_erased_stroke_leaves_no_trace():
    image, scribbles, _ = discs(painted=2)
    segmenter = Segmenter(image)
    painted = discs(painted=4)[1]
    segmenter.preview(painted)
    segmenter.segment(painted, thin=True)
    painted[:] = scribbles
    assert np.array_equal(segmenter.segment(painted).labels, segment(image, scribbles).labels)


def test_the_preview_resembles_the_first_candidate():
    image, scribbles, _ = discs(painted=4)
    segmenter = Segmenter(image)
    preview = segmenter.preview(scribbles)
    assert (preview == scribbles)[scribbles > 0].all()
    assert iou(preview, segmenter.segment(scribbles).labels[0]) > 0.85


def test_the_thread_count_does_not_matter(monkeypatch):
    results = []
    for threads in "1", "3":
        monkeypatch.setenv("DIVMBEST_THREADS", threads)
        results.append(segment(*samples.photo()).labels)
    assert np.array_equal(*results)


def test_a_cancelled_solve_leaves_the_segmenter_usable():
    image, scribbles, _ = discs()
    segmenter, cancel = Segmenter(image), threading.Event()
    with pytest.raises(Cancelled):
        segmenter.segment(scribbles, cancel=cancel, progress=lambda done, _: done and cancel.set())
    assert np.array_equal(segmenter.segment(scribbles).labels, segment(image, scribbles).labels)


@pytest.mark.parametrize("walls", [False, True])
def test_more_enlarges_the_object_even_if_that_fills_the_frame(walls):
    image, scribbles, _ = discs(noise=40, painted=4)
    scribbles = np.where(scribbles, 3 - scribbles, 0) if walls else scribbles
    result = segment(image, scribbles, reading="similar")
    area = dict(zip(result.names, (result.labels == 2).sum(axis=(1, 2)), strict=True))
    assert area["look-alikes, less"] < area["look-alikes"] < area["look-alikes, more"]
