"""What the weigher learns from: images with strokes and truth."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from cases import first_few, load_cases
from encodings_kept import kept_encodings
from fields import FIELDS, lines, many_objects, specks
from painting import paint
from scenes import LAYOUTS, generate
from scipy import ndimage
from things import regions
from variants import vary

from napari_divmbest import Settings
from napari_divmbest.evidence.cue import Sources
from napari_divmbest.evidence.description import Description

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
    teacher: "Lesson | None" = None  # whose strokes teach the cues, if this one has none
    drift: float = 0  # of this image's colours from the teacher's

    def sources(self):
        image, settings = Description(self.image, self.spacing), Settings(features=self.features)
        return Sources(image, self.strokes, int(self.truth.max()), settings)

    @property
    def is_sound(self):
        """Whether there are strokes of every class to learn from."""
        strokes = (self.teacher or self).strokes
        return 2 <= len(np.unique(strokes[strokes > 0])) == strokes.max() == self.truth.max()

    def taught_by(self, teacher, random):
        """The same image without strokes. Half the teachers have labels, a little off, for them."""
        if random.random() < 0.5:
            moved = ndimage.shift(
                teacher.truth, random.normal(0, 1 / np.array(self.spacing)), order=0
            )
            teacher = replace(teacher, strokes=np.where(teacher.strokes, teacher.strokes, moved))
        none = np.zeros_like(self.strokes)
        return replace(self, strokes=none, teacher=teacher, drift=random.normal(0, 0.6))


def _painted(kind, image, truth, spacing, random, **more):
    if truth.max() == 2 and random.random() < 0.03:  # Some paint the object first.
        truth = np.array([0, 2, 1], np.uint8)[truth]
    return Lesson(kind, image, paint(truth, random), truth, spacing, **more)


def generated(seed, index):
    random = np.random.default_rng([seed, 0, index])
    if index % 10 == 1:
        return _apart(random)
    if index % 20 == 2:
        return _gathered(random)
    if index % 10 == 3:
        return _plain(random)
    return _painted(GENERATED, *generate(random, is_volume=index % 10 == 0), random)


def _plain(random):
    layouts = LAYOUTS + (many_objects, specks, lines, regions) * 6
    lesson = _painted(GENERATED, *generate(random, random.random() < 0.1, layouts, True), random)
    if random.random() < 0.33:  # Few strokes may mean all that looks like them.
        pieces, count = ndimage.label(lesson.strokes > 1)
        fewer = lesson.strokes * np.isin(pieces, [0, *random.integers(1, count + 1, 2)])
        return replace(lesson, strokes=fewer) if replace(lesson, strokes=fewer).is_sound else lesson
    return lesson


def _gathered(random):
    """Look-alikes all over a scene, of which the user paints a few that lie close together."""
    while True:
        image, truth, spacing = generate(random, False, FIELDS)
        reach = int(len(truth) * random.uniform(0.1, 0.25))
        centre = random.choice(np.argwhere(truth > 1))
        window = tuple(slice(max(at - reach, 0), at + reach) for at in centre)
        if ndimage.label(truth[window] > 1)[1] > 2 or random.random() < 0.1:
            strokes = np.zeros_like(truth)
            strokes[window] = paint(truth[window], random)
            return Lesson(GENERATED, image, strokes, truth, spacing)


def _apart(random):
    """A scene without strokes. A part of it teaches, at another scale, sharpness and light."""
    is_volume = random.random() < 0.08
    layouts, is_plain = FIELDS if random.random() < 0.8 else LAYOUTS, random.random() < 0.15
    image, truth, spacing = generate(random, is_volume, layouts, is_plain)
    width = int(truth.shape[-1] * random.uniform(0.35, 0.7))
    zoom = (*[1] * (truth.ndim - 2), *[np.exp(random.normal(0, 0.2))] * 2)
    labels = ndimage.zoom(truth[..., :width], zoom, order=0, mode="nearest")
    part = [ndimage.zoom(one[..., :width], zoom, order=1, mode="nearest") for one in image]
    part = ndimage.gaussian_filter(part, abs(random.normal(0, 0.6)), axes=(-2, -1))
    part = part + random.normal(0, abs(random.normal(0, 0.015)), part.shape).astype(np.float32)
    strokes = paint(labels, random) if labels.max() > 1 else labels
    teacher = Lesson(GENERATED, part, strokes, labels, spacing)
    return Lesson(GENERATED, image, truth, truth, spacing).taught_by(teacher, random)


class Cases:
    """The labelled cases in a folder."""

    def __init__(self, data):
        self.by_kind = defaultdict(list)
        for case in load_cases(data):
            self.by_kind[case.kind].append(case)
        # A kind with many cases has more turns.
        self.turns = [kind for kind, some in self.by_kind.items() for _ in some[::12]]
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
        one, other = (self.given(some[at]) for at in random.integers(len(some), size=2))
        is_series = len(some) < 25 and one.truth.size < 2**19 and len(one.image) == len(other.image)
        if is_series and random.random() < 0.25:  # Photographs of different things are no series.
            teacher = replace(other, strokes=paint(other.truth, random))
            return one.taught_by(teacher, random)
        return _painted(one.kind, *vary(one.image, one.truth, one.spacing, random), random)

    def deep(self, seed, folder, paintings, kinds=slice(None)):
        """The first few cases of each kind, with their own strokes and with simulated ones."""
        random = np.random.default_rng([seed, 2])
        for some in [*self.by_kind.values()][kinds]:
            for case in first_few(some):
                for turn in range(paintings if case.truth.size < 2**20 else 1):
                    more = {"features": "deep", "encodings": kept_encodings(folder, case)}
                    one = self.given(case, **more)
                    if turn:
                        one = _painted(one.kind, one.image, one.truth, one.spacing, random, **more)
                    yield one
