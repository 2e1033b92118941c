"""Solves that are cancelled at any moment, or that run side by side, give the usual answers."""

import gc
import itertools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Timer

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from napari_divmbest import Cancelled, Energy, Segmenter, diverse, minimize
from napari_divmbest.inference import WarmStart, ladder

OFFSETS = [(0, 1), (1, 0), (1, 1), (1, -1)]


def blobs(side, labels):
    rng = np.random.default_rng(side)
    smooth = gaussian_filter(rng.normal(size=(side, side, labels)), (4, 4, 0))
    unary = (300 * smooth + rng.integers(0, 60, smooth.shape)).astype(np.int32)
    return Energy.grid(unary, rng.integers(0, 16, (4, side, side), np.int32), OFFSETS)


def cooperative(plain):
    groups = np.random.default_rng(0).integers(-1, 4, (*plain.weights.shape, 2))
    return plain.cooperative(groups, [300] * 4, 0.25)


def picture():
    image = blobs(128, 3).unary
    scribbles = np.zeros(image.shape[:2], np.uint8)
    scribbles[image[..., 0] > 90], scribbles[image[..., 0] < -30] = 1, 2
    return image, scribbles


TWO, FOUR = blobs(200, 2), blobs(40, 4)  # TWO is large enough to be cut in strips, on threads
GROUPED = cooperative(blobs(48, 2))
IMAGE, SCRIBBLES = picture()


def solving(function, *arguments, **options):
    """A job whose state between calls is a warm start."""

    def start():
        warm = WarmStart()

        def job(cancel):
            result = function(*arguments, **options, cancel=cancel, warm=warm)
            return getattr(result, "labels", result)

        return job

    return start


def segmenting(**settings):
    def start():
        segmenter = Segmenter(IMAGE, channel_axis=-1)
        return lambda cancel: segmenter.segment(SCRIBBLES, cancel=cancel, **settings).labels

    return start


JOBS = {
    "cut": solving(minimize, TWO),
    "ladder": solving(ladder, TWO, range(-20, 20)),
    "expansion and bound": solving(minimize, FOUR, bound=True),
    "cooperative": solving(minimize, GROUPED),
    "joint, two labels": solving(diverse, TWO, 5, 3),
    "joint": solving(diverse, FOUR, 3, 8),
    "greedy": solving(diverse, FOUR, 3, 8, "greedy"),
    "clique": solving(diverse, FOUR, 4, 8, "clique", k=2),
    "set measures": solving(diverse, FOUR, 3, 900, "greedy", measure="hamming_ball,label_cost"),
    "segment": segmenting(),
    "segment, thin": segmenting(thin=True, m=2),
}


class SetAfter(Event):
    """Becomes set once it has been asked about so many times."""

    def __init__(self, polls):
        super().__init__()
        self.polls, self.asked = polls, itertools.count()

    def is_set(self):
        return next(self.asked) >= self.polls


@pytest.mark.parametrize("name", JOBS)
def test_a_cancelled_job_leaves_nothing_stale(name):
    expected = JOBS[name]()(counter := SetAfter(np.inf))
    polls = next(counter.asked)
    assert polls > 0
    rng = np.random.default_rng(0)
    with pytest.raises(Cancelled):
        JOBS[name]()(SetAfter(0))
    for moment in rng.integers(polls, size=5):
        job = JOBS[name]()
        with suppress(Cancelled):
            assert np.array_equal(job(SetAfter(moment)), expected)
        timer = Timer(rng.random() * 0.01, (cancel := Event()).set)
        timer.start()
        with suppress(Cancelled):
            assert np.array_equal(job(cancel), expected)
        timer.join()
        assert np.array_equal(job(None), expected)


def test_jobs_on_several_threads_share_their_energies_and_agree():
    expected = {name: start()(None) for name, start in JOBS.items()}
    rng = np.random.default_rng(0)
    names = rng.permutation(list(JOBS) * 3).tolist()

    def run(name, polls):
        job = JOBS[name]()
        with suppress(Cancelled):  # which must not disturb the others
            job(SetAfter(polls))
        return job(None)

    with ThreadPoolExecutor(6) as pool:
        found = pool.map(run, names, rng.integers(10, size=len(names)))
        for name, labels in zip(names, found, strict=True):
            assert np.array_equal(labels, expected[name]), name


@pytest.mark.parametrize("name", JOBS)
def test_the_number_of_threads_changes_nothing(name, monkeypatch):
    found = []
    for threads in "1", "2", "5":
        monkeypatch.setenv("DIVMBEST_THREADS", threads)
        found.append(JOBS[name]()(None))
    assert all(np.array_equal(labels, found[0]) for labels in found)


@pytest.mark.parametrize("name", ["cut", "joint", "cooperative", "segment"])
def test_cancelled_jobs_keep_no_memory(name):
    job = JOBS[name]()

    def held_after_cancelling():
        job(None)
        for polls in range(20):
            with suppress(Cancelled):
                job(SetAfter(polls % 10))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = held_after_cancelling(), held_after_cancelling()
    finally:
        tracemalloc.stop()
    assert after - before < 100_000
