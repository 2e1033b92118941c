"""A lesson as the weigher meets it: one class against the rest, on one plane of the overview."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from lessons import GENERATED
from mistakes import correction, earlier
from scipy import ndimage

from napari_divmbest.arrays import block_means, spread_indices
from napari_divmbest.evidence.cue import Sources
from napari_divmbest.evidence.cues import cue_named
from napari_divmbest.evidence.cues.weighed import overview_on, seen_by_weigher, side_of, signatures
from napari_divmbest.evidence.mending import mistake_of, suspects_of
from napari_divmbest.evidence.overview import (
    DEEP,
    PLANE_UNIT,
    PLANES,
    SEEN,
    WEIGHED,
    cell_for,
    leads,
    side_for,
)
from napari_divmbest.evidence.sheets import Sheets
from napari_divmbest.evidence.unet import UNet
from napari_divmbest.evidence.weighing import weigh

PIXELS = 3072
STEPS = 31  # of a byte in one unit of a plane
_CORRECTED = 0.3  # of the lessons go on to a correction


def examples_of(lesson, network, random, is_varied=True):
    """If `is_varied`, of a few classes only, and on cells that may differ from the product's.

    `network` is an earlier weigher, which answers the painted slices and makes the mistakes.
    """
    if not lesson.is_sound:
        return
    with lesson.encodings:
        sight = _Sight.of(lesson, network, random, is_varied)
        count, outer = sight.sources.class_count, sight.sources.outer
        indices = [1 - outer] if count == 2 else range(count)
        for index in random.choice(count, 2, False) if is_varied and count > 2 else indices:
            yield from sight.examples(index, 2 if is_varied else 6)
        if random.random() < _CORRECTED:
            labels, strokes = earlier(sight.answer, lesson.truth, lesson.strokes, random)
            strokes, index = correction(labels, lesson.truth, strokes, random)
            if index is not None:
                yield from sight.with_strokes(strokes).examples(index, 3, labels - 1)


def _learn(sources):
    learnt = {name: cue_named(name).learn([sources]) for name in ("texture", *SEEN, *DEEP)}
    sources.cues = {name: cue for name, cue in learnt.items() if cue}
    return signatures([sources])


def _outer(truth, random):
    """As the product would guess it, which for many classes is often another."""
    rim = np.concatenate([truth[..., [0, -1]].ravel(), truth[..., [0, -1], :].ravel()])
    shares = np.bincount(rim, minlength=truth.max() + 1)[1:] / len(rim)
    return int(shares[1] > 0.75 + random.normal(0, 0.1) if len(shares) == 2 else shares.argmax())


@dataclass
class _Sight:
    """A lesson with its cues."""

    lesson: object
    network: UNet
    random: np.random.Generator
    sources: Sources
    signs: np.ndarray
    cell: tuple

    @classmethod
    def of(cls, lesson, network, random, is_varied):
        sources = (lesson.teacher or lesson).sources()
        signs, grid = _learn(sources), (lesson.truth.shape, lesson.spacing)
        side = side_of(sources, signs)
        if lesson.teacher:
            space = sources.image.colour_space
            if lesson.kind != GENERATED:
                space = type(space).fit(lesson.image)
            image = sources.image.of_another(
                lesson.image, space.drifted(lesson.drift), lesson.spacing
            )
            sources = replace(sources, image=image, strokes=lesson.strokes, known={})
        if is_varied:
            side = max(side * np.exp(random.uniform(-0.3, 0.45)), 0.9 * side_for(*grid))
        sources.outer = _outer(lesson.truth, random)
        return cls(lesson, network, random, sources, signs, cell_for(*grid, side))

    def with_strokes(self, strokes):
        sources = replace(self.sources, strokes=strokes)
        if self.lesson.teacher:
            return replace(self, sources=sources)
        sources.known = {}
        return replace(self, sources=sources, signs=_learn(sources))

    @cached_property
    def overview(self):
        seen = seen_by_weigher(self.sources, not self.lesson.teacher)
        return overview_on(self.sources, self.cell, seen)

    @cached_property
    def costs(self):
        return [self.sources.fine_costs(name) for name in WEIGHED]

    def answer(self, head):
        weighing = weigh(self.overview, self.network, self.signs, self.sources.outer, None)
        (costs,) = weighing.on_pixels(self.lesson.truth.shape, self.cell).costs(self.costs, [head])
        labels = ndimage.uniform_filter(costs, 3, axes=(-2, -1)).argmin(axis=0)  # as a cut would
        return labels.astype(np.uint8) + 1

    def examples(self, index, slices, labels=None):
        """Of one class, or of its strokes that contradict the `labels`."""
        truth, random = self.lesson.truth, self.random
        suspects = None if labels is None else suspects_of(labels, self.sources.strokes, index)
        mistake = suspects and mistake_of(self.sources, labels, index, suspects, self.cell)
        judged = mistake.judged if mistake else index
        if not (is_own := truth == judged + 1).any():
            return
        sheets = Sheets.of(self.overview, judged, self.sources.outer, self.signs, mistake)
        if sheets.across:
            return
        if truth.ndim == 3:
            sheets.show_painted(lambda z: self.network(sheets.planes[z], sheets.facts[z]).shares)
        more = {"own": is_own, "known": truth > 0}
        if mistake:
            is_wrong, is_suspect = suspects
            worth = np.subtract(truth == index + 1, truth == labels + 1, dtype=np.int8)
            more["worth"] = worth * (is_suspect & (self.sources.strokes == 0))
            more["near"] = is_suspect & ndimage.maximum_filter(is_wrong, 61)
            more["error"] = (is_own != (labels == judged)) & (truth > 0)
        more = {name: one.reshape(-1, *truth.shape[-2:]) for name, one in more.items()}
        depth, *cell = (1, *self.cell)[-3:]
        shares = block_means(more["own"], (depth, *cell))
        areas = more["own"].sum(axis=(1, 2))
        usual = (areas**2).sum() / areas.sum()
        odds = areas + 0.3 * usual + 2 * usual * sheets.is_painted.repeat(depth)[: len(areas)]
        if mistake:
            odds = odds / usual + 10 * more["near"].any(axis=(1, 2))
        for z in random.choice(len(odds), min(slices, len(odds)), False, odds / odds.sum()):
            costs = [one.reshape(len(one), *more["own"].shape)[:, z] for one in self.costs]
            planes, masks = sheets.planes[z // depth], {n: one[z] for n, one in more.items()}
            yield _pixels(masks, judged, costs, planes, cell, usual, random) | {
                "kind": self.lesson.kind,
                "planes": np.ascontiguousarray(
                    np.moveaxis(np.rint(planes * STEPS), 0, -1), np.int8
                ),
                "facts": sheets.facts[z // depth].copy(),
                "shares": (shares[z // depth] * 255).astype(np.uint8),
                "slack": 0.3 * (truth.ndim == 3),
                "error": masks["error"].sum() / usual if mistake else 0,
            }


def _pixels(masks, index, costs, planes, cell, size, random):
    """Drawn mostly from outlines and disputed places, with the area that each stands for."""
    is_own, known = masks["own"], np.flatnonzero(masks["known"])
    outline = ndimage.maximum_filter(is_own, 7) != ndimage.minimum_filter(is_own, 7)
    pixels = known[spread_indices(len(known), 40_000)]
    own, worth = is_own.take(pixels), masks.get("worth", np.zeros_like(is_own)).take(pixels)
    guess = leads(costs[0].reshape(len(costs[0]), -1).take(pixels, 1))[index] > 0
    groups = [(0.2, own), (0.25, outline.take(pixels)), (0.2, guess != own), (0.3, worth > 0)]
    groups += [(0.3, masks["near"].take(pixels))] if "near" in masks else []
    odds = 0.35 / len(own) + sum(share * one / max(one.sum(), 200) for share, one in groups)
    odds /= odds.sum()
    drawn = random.permutation(odds.cumsum().searchsorted((np.arange(PIXELS) + 0.5) / PIXELS))
    pixels = pixels[drawn]
    places = (np.array(np.unravel_index(pixels, is_own.shape)).T + 0.5) / cell - 0.5
    places = np.clip(places, 0, np.subtract(planes.shape[1:], 1))
    details = [
        leads(one.reshape(len(one), -1).take(pixels, 1))[index] / PLANE_UNIT
        - ndimage.map_coordinates(planes[PLANES.index(name)], places.T, order=1)
        for name, one in zip(WEIGHED, costs, strict=True)
    ]
    return {
        "places": places.astype(np.float32),
        "details": np.clip(np.rint(np.transpose(details) * STEPS), -127, 127).astype(np.int8),
        "truth": own[drawn],
        "worth": worth[drawn].astype(np.int8),
        "areas": (len(known) / size / len(odds) / odds[drawn]).astype(np.float32),
    }
