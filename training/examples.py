"""A lesson as the weigher meets it: one class against the rest, on one plane of the overview."""

from dataclasses import replace

import numpy as np
from lessons import GENERATED
from scipy import ndimage

from napari_divmbest.arrays import block_means, spread_indices
from napari_divmbest.evidence.cues import cue_named
from napari_divmbest.evidence.cues.weighed import overview_on, seen_by_weigher, signatures
from napari_divmbest.evidence.outlines import draw_outlines
from napari_divmbest.evidence.overview import (
    DEEP,
    FACTS,
    PLANE_UNIT,
    PLANES,
    SEEN,
    WEIGHED,
    between_painted,
    cell_for,
    leads,
    side_for,
)

PIXELS = 4096
STEPS = 31  # of a byte in one unit of a plane


def _taught(lesson):
    """The lesson's sources with their cues, and the classes' signatures."""
    taught = (lesson.teacher or lesson).sources()
    learnt = {name: cue_named(name).learn([taught]) for name in ("texture", *SEEN, *DEEP)}
    taught.cues = {name: cue for name, cue in learnt.items() if cue}
    sources = taught
    if lesson.teacher:
        space = taught.image.colour_space
        if lesson.kind != GENERATED:
            space = type(space).fit(lesson.image)
        image = taught.image.of_another(lesson.image, space.drifted(lesson.drift), lesson.spacing)
        sources = replace(taught, image=image, strokes=lesson.strokes, known={})
    return sources, signatures([taught])


def _outer(truth, random):
    """As the product would guess it, which for many classes is often another."""
    rim = np.concatenate([truth[..., [0, -1]].ravel(), truth[..., [0, -1], :].ravel()])
    shares = np.bincount(rim, minlength=truth.max() + 1)[1:] / len(rim)
    return int(shares[1] > 0.75 + random.normal(0, 0.1) if len(shares) == 2 else shares.argmax())


def examples_of(lesson, random, is_varied=True):
    """If `is_varied`, of a few classes only, and on cells that may be larger than the product's."""
    if not lesson.is_sound:
        return
    with lesson.encodings:
        sources, signs = _taught(lesson)
        sources.outer, count = _outer(lesson.truth, random), sources.class_count
        zoom = random.uniform(1, 1.7) if is_varied and lesson.truth.shape[-1] > 150 else 1
        grid = lesson.truth.shape, lesson.spacing
        cell = cell_for(*grid, zoom * side_for(*grid))
        overview = overview_on(sources, cell, seen_by_weigher(sources, not lesson.teacher))
    indices = [1 - sources.outer] if count == 2 else range(count)
    if is_varied and count > 2:
        indices = random.choice(count, 2, replace=False)
    for index in indices:
        is_own = lesson.truth == index + 1
        if not is_own.any():
            continue
        planes = overview.planes(index)
        facts = np.append(overview.facts(index == sources.outer), signs[index])
        shares = block_means(is_own, cell)
        whole = {"kind": lesson.kind}
        costs = [sources.image.enlarged(sources.costs(name)) for name in WEIGHED]
        if is_own.ndim == 2:
            draw_outlines(planes)
            pixels = _pixels(lesson.truth, index, costs, planes, cell, is_own.sum(), random)
            yield whole | pixels | _cells(planes, facts, shares) | {"slack": 0}
            continue
        areas = is_own.sum(axis=(1, 2))
        usual = (areas**2).sum() / areas.sum()
        is_painted = overview.painted.any(axis=(0, 2, 3))
        if overview.has_strokes:
            step = overview.spacing[0] / overview.spacing[1]
            mixes, away = between_painted(is_painted, step)
            answers = [_as_answered(one, random) for one in shares[is_painted]]
            between = np.tensordot(mixes, answers, 1) * ~is_painted[:, None, None]
            planes[PLANES.index("painted slices")] = between
        odds = areas + 0.3 * usual + 3 * usual * is_painted.repeat(cell[0])[: len(areas)]
        some = random.choice(
            len(areas), min(3 if is_varied else 8, len(areas)), False, odds / odds.sum()
        )
        for z in some:
            at, cut = z // cell[0], [one[:, z] for one in costs]
            if is_painted[at]:
                draw_outlines(planes[:, at])
            facts[FACTS.index("slices away")] = away[at] if overview.has_strokes else 0
            pixels = _pixels(lesson.truth[z], index, cut, planes[:, at], cell[1:], usual, random)
            cells = _cells(planes[:, at], facts, shares[at])
            yield whole | pixels | cells | {"slack": 0.3}


def _as_answered(shares, random):
    """The truth of a painted slice, about as wrong as the weigher's answer there would be."""
    noise = ndimage.gaussian_filter(random.normal(size=shares.shape), random.uniform(2, 6))
    noise *= random.uniform(0.05, 0.3) / (noise.std() + 1e-9)
    blurred = ndimage.gaussian_filter(shares, random.uniform(0.5, 2))
    return 2 * np.tanh(4 * (blurred + noise * np.sqrt(blurred + 0.15) - 0.5))


def _cells(planes, facts, shares):
    return {
        "planes": np.ascontiguousarray(np.moveaxis(np.rint(planes * STEPS), 0, -1), np.int8),
        "facts": facts.copy(),
        "shares": (shares * 255).astype(np.uint8),
    }


def _pixels(truth, index, costs, planes, cell, size, random):
    """Drawn mostly from outlines and disputed places, with the area that each stands for."""
    is_own = truth == index + 1
    near = ndimage.maximum_filter(is_own, 7) != ndimage.minimum_filter(is_own, 7)
    known = np.flatnonzero(truth)
    pixels = known[spread_indices(len(known), 40_000)]
    own = is_own.take(pixels)
    guess = leads(costs[0].reshape(len(costs[0]), -1).take(pixels, 1))[index] > 0
    groups = {0.2: own, 0.25: near.take(pixels), 0.21: guess != own}
    odds = 0.35 / len(own) + sum(share * one / max(one.sum(), 200) for share, one in groups.items())
    odds /= odds.sum()
    drawn = random.permutation(odds.cumsum().searchsorted((np.arange(PIXELS) + 0.5) / PIXELS))
    pixels = pixels[drawn]
    places = (np.array(np.unravel_index(pixels, truth.shape)).T + 0.5) / cell - 0.5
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
        "areas": (len(known) / size / len(odds) / odds[drawn]).astype(np.float32),
    }
