"""Making numbered objects agree with the strokes, whatever the networks thought."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from ..arrays import Array, Window
from .clues import BACKGROUND, BORDER, Clues, depth
from .numbering import best_of_each, in_order, overlaps, sizes_of

_PINHOLE = 0.1  # of an object's size
_SLACK = 0.25  # of an object's radius: how far short of its outline a border stroke may end
_SIDE = 0.15  # of an object's area must lie on each side of a border stroke for it to be cut


def finish(labels: Array, clues: Clues) -> Array:
    """Every stroke lies in an object, and no object holds a border or two strokes of one plane.

    `labels` is overwritten, and must be numbered in order. So is the result.
    """
    _fill_pinholes(labels, clues)
    changes = [_cut_at_borders(labels, clues), _house_strokes(labels, clues)]
    return in_order(labels)[0] if any(changes) else labels


def _fill_pinholes(labels: Array, clues: Clues) -> None:
    """Give each small, unpainted hole that only one object touches to that object."""
    holes, count = ndimage.label(labels == 0)
    if count < 2:
        return
    sizes, areas = sizes_of(holes), sizes_of(labels)
    areas[0] = 0
    is_small = sizes < _PINHOLE * areas.max()
    is_small[0] = is_small[holes[clues.marks == BACKGROUND]] = False
    pixels = np.flatnonzero(is_small.take(holes))
    places, members = np.array(np.unravel_index(pixels, labels.shape)), holes.take(pixels)
    lowest, highest = (
        np.full(count + 1, len(areas), labels.dtype),
        np.zeros(count + 1, labels.dtype),
    )
    for step in np.kron([[-1], [1]], np.eye(labels.ndim, dtype=int)):
        beside = labels.take(np.ravel_multi_index(places + step[:, None], labels.shape, "clip"))
        np.minimum.at(lowest, members[beside > 0], beside[beside > 0])
        np.maximum.at(highest, members, beside)
    labels.put(
        pixels, (highest * (lowest == highest) * (sizes < _PINHOLE * areas[highest]))[members]
    )


def _cut_at_borders(labels: Array, clues: Clues) -> bool:
    found, is_changed = labels.take(clues.borders), False
    for number, box in _boxes(labels, np.unique(found[found > 0])):
        mask = labels[box] == number
        painted = np.argwhere(mask & (clues.marks[box] == BORDER))
        plane: tuple[slice | int, ...] = ()
        if labels.ndim == 3:
            counts = [np.bincount(along) for along in painted.T]
            axis = int(np.argmax([count.max() for count in counts]))
            plane = (*[slice(None)] * axis, int(counts[axis].argmax()))
        slack = max(2, round(_SLACK * np.sqrt(mask[plane].sum() / np.pi)))
        wall = ndimage.binary_dilation(clues.marks[box][plane] == BORDER, iterations=slack)
        sides, _ = ndimage.label(mask[plane] & ~wall)
        large = np.flatnonzero(np.bincount(sides.ravel())[1:] > _SIDE * mask[plane].sum()) + 1
        pieces, _ = ndimage.label(mask[plane], np.ones((3, 3)))
        seeds = np.zeros(mask.shape, np.int32)
        seeds[plane] = in_order(sides * np.isin(sides, large))[0]
        if len(large) > len(np.unique(pieces[seeds[plane] > 0])):
            _divide(labels, box, mask, seeds, clues)
            is_changed = True
    return is_changed


def _house_strokes(labels: Array, clues: Clues) -> bool:
    pixels, strokes = clues.strokes
    found = labels.take(pixels)
    homes = np.zeros(strokes.max(initial=-1) + 1, labels.dtype)
    stroke, holder, shared = overlaps(strokes + 1, found)
    best = best_of_each(stroke, shared)
    homes[stroke[best] - 1] = holder[best]
    crowded, is_changed = np.flatnonzero(np.bincount(homes)[1:] > 1) + 1, not found.all()
    if is_changed:
        homes[homes == 0] = labels.max() + 1 + np.arange(np.count_nonzero(homes == 0))
        labels.put(pixels[found == 0], homes[strokes[found == 0]])
        found = labels.take(pixels)
    for number, box in _boxes(labels, crowded):
        held = (homes[strokes] == number) & (found == number)
        places = np.array(np.unravel_index(pixels[held], labels.shape))
        groups = _groups(places, strokes[held])
        if groups.max() > 1:
            seeds = np.zeros(labels[box].shape, np.int32)
            seeds[*(places - [[side.start] for side in box])] = groups
            _divide(labels, box, labels[box] == number, seeds, clues)
            is_changed = True
    return is_changed


def _boxes(labels: Array, numbers: Array) -> Iterator[tuple[int, Window]]:
    """Of those objects, with a pixel around."""
    boxes = ndimage.find_objects(labels) if len(numbers) else []
    for number in numbers.tolist():
        yield number, tuple(slice(max(one.start - 1, 0), one.stop + 1) for one in boxes[number - 1])


def _divide(labels: Array, box: Window, mask: Array, seeds: Array, clues: Clues) -> None:
    """Share an object out among seeds, along its necks and where it looks least like an inside."""
    from skimage.segmentation import watershed

    depths = depth(mask, clues.spacing)
    height = clues.softened[0][box] + depths / depths.max()
    height -= ndimage.distance_transform_edt(seeds == 0, clues.spacing) / depths.max()
    parts = watershed(-height, seeds, mask=mask, connectivity=mask.ndim)
    labels[box][parts > 1] = parts[parts > 1] + labels.max() - 1


def _groups(places: Array, strokes: Array) -> Array:
    """For each stroke pixel in one object, its part, from 1.

    A cell is often painted on several slices, so strokes that share none may be one object.
    """
    strokes = np.unique(strokes, return_inverse=True)[1]
    if len(places) == 2:
        return strokes + 1
    members = [places[:, strokes == stroke] for stroke in range(strokes.max() + 1)]
    centres = np.array([member.mean(axis=1) for member in members])
    # The slice that a stroke was painted on is along the axis in which it is flattest.
    axes = [int(np.ptp(member, axis=1).argmin()) for member in members]
    planes = [{(axis, at) for at in one[axis]} for axis, one in zip(axes, members, strict=True)]
    together = DisjointSet(range(len(members)))
    pairs = combinations(range(len(members)), 2)
    for a, b in sorted(pairs, key=lambda pair: np.linalg.norm(np.subtract(*centres[[*pair]]))):
        a, b = together[a], together[b]
        if not planes[a] & planes[b]:
            together.merge(a, b)
            planes[together[a]] = planes[a] | planes[b]
    roots = [together[stroke] for stroke in range(len(members))]
    return np.unique(roots, return_inverse=True)[1][strokes] + 1
