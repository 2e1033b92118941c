"""What the weigher learns from: images with strokes and truth, and the cues at some pixels."""

import sys
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from painting import paint
from scenes import MOST_CLASSES, generate, lines, many_objects, phases, walls
from scipy import ndimage
from variants import vary

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))

from cases import first_few, load_cases
from encodings_kept import kept_encodings

from napari_divmbest import Settings
from napari_divmbest.arrays import spread_indices
from napari_divmbest.candidates.summary import summarise
from napari_divmbest.evidence.cue import Sources
from napari_divmbest.evidence.cues import CUES
from napari_divmbest.evidence.description import Description
from napari_divmbest.evidence.gathering import learn_evidence

CUE_NAMES = [cue.name for cue in CUES if not cue.weight]
PIXELS = 1024
GENERATED = "generated"


@dataclass
class Lesson:
    kind: str
    image: np.ndarray  # with its channels first
    strokes: np.ndarray
    truth: np.ndarray
    spacing: tuple
    features: str = "standard"
    encodings: object = nullcontext()

    def evidence(self):
        settings, count = Settings(features=self.features), int(self.truth.max())
        with self.encodings:
            image = Description(self.image, self.spacing)
            return learn_evidence(Sources(image, self.strokes, count, settings))

    @property
    def is_sound(self):
        """Whether it has few enough classes, and strokes of each."""
        painted = np.unique(self.strokes[self.strokes > 0])
        return 2 <= len(painted) == self.truth.max() <= MOST_CLASSES


def _painted(kind, image, truth, spacing, random, **more):
    if truth.max() == 2 and random.random() < 0.03:  # Some paint the object first.
        truth = np.array([0, 2, 1], np.uint8)[truth]
    return Lesson(kind, image, paint(truth, random), truth, spacing, **more)


def generated(seed, index):
    random = np.random.default_rng([seed, 0, index])
    return _painted(GENERATED, *generate(random, is_volume=index % 7 == 0), random)


def gathered(seed, index):
    """Look-alikes all over a scene, of which the user paints a few that lie close together."""
    random = np.random.default_rng([seed, 3, index])
    layouts = many_objects, many_objects, many_objects, lines, lines, walls, phases
    while True:
        image, truth, spacing = generate(random, False, layouts, {128: 0.2, 192: 0.4, 256: 0.4})
        reach = int(len(truth) * random.uniform(0.1, 0.25))
        centre = random.choice(np.argwhere(truth > 1))
        window = tuple(slice(max(at - reach, 0), at + reach) for at in centre)
        if ndimage.label(truth[window] > 1)[1] > 2 or random.random() < 0.1:
            strokes = np.zeros_like(truth)
            strokes[window] = paint(truth[window], random)
            return Lesson(GENERATED, image, strokes, truth, spacing)


class Cases:
    """The labelled cases in a folder."""

    def __init__(self, data):
        self.by_kind = defaultdict(list)
        for case in load_cases(data):
            self.by_kind[case.kind].append(case)
        # A kind with many cases has more turns.
        self.turns = [kind for kind, some in self.by_kind.items() for _ in some[::20]]
        self.all = [case for some in self.by_kind.values() for case in some]

    def given(self, case, **more):
        image = np.moveaxis(case.image, -1, 0) if case.channel_axis else case.image[None]
        spacing = np.array(case.spacing or [1.0] * case.truth.ndim)
        spacing = tuple((spacing / spacing.min()).tolist())
        strokes, truth = case.scribbles.astype(np.uint8), case.truth.astype(np.uint8)
        return Lesson(case.kind, image, strokes, truth, spacing, **more)

    def varied(self, seed, index):
        random = np.random.default_rng([seed, 1, index])
        some = self.by_kind[self.turns[index % len(self.turns)]]
        one = self.given(some[random.integers(len(some))])
        return _painted(one.kind, *vary(one.image, one.truth, one.spacing, random), random)

    def deep(self, seed, folder, paintings):
        """The first few cases of each kind, with their own strokes and with simulated ones."""
        random = np.random.default_rng([seed, 2])
        for some in self.by_kind.values():
            for case in first_few(some):
                for turn in range(paintings if case.truth.size < 2**20 else 1):
                    more = {"features": "deep", "encodings": kept_encodings(folder, case)}
                    one = self.given(case, **more)
                    if turn:
                        one = _painted(one.kind, one.image, one.truth, one.spacing, random, **more)
                    yield one


def table(lessons):
    """The `sample` of each sound lesson, stacked."""
    rows = [sample(lesson) for lesson in lessons if lesson.is_sound]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def padded_summary(evidence):
    summary = summarise(evidence).astype(np.float32)
    return np.pad(summary, [(0, MOST_CLASSES - len(summary)), (0, 0)])


def sample(lesson):
    """Pixels drawn mostly from small classes and disputed places, with the area each stands for."""
    evidence, random = lesson.evidence(), np.random.default_rng(0)
    count = evidence.class_count
    pixels = np.flatnonzero(lesson.truth)
    pixels = pixels[spread_indices(len(pixels), 40_000)]
    truth = lesson.truth.take(pixels) - 1
    guesses = map(evidence.at(pixels).get, ("texture", "near alike", "near touched"))
    is_hard = np.any([one.argmin(axis=0) != truth for one in guesses], 0)
    odds = 0.5 / count / np.bincount(truth)[truth] + 0.2 / len(truth)
    odds += 0.3 * is_hard / max(is_hard.sum(), 200)
    drawn = np.searchsorted(odds.cumsum() / odds.sum(), (np.arange(PIXELS) + 0.5) / PIXELS)
    drawn = random.permutation(drawn)
    pixels, truth = pixels[drawn], truth[drawn]
    costs = np.zeros((MOST_CLASSES, PIXELS, len(CUE_NAMES)), np.uint8)
    for name, at_pixels in evidence.at(pixels).items():
        costs[:count, :, CUE_NAMES.index(name)] = at_pixels
    return {
        "kind": lesson.kind,
        "count": count,
        "summary": padded_summary(evidence),
        "costs": costs,
        "truth": truth,
        "areas": (1 / odds[drawn] / np.mean(1 / odds[drawn])).astype("f4"),
    }
