"""Comparing the numbered objects of label images."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.ndimage import find_objects

from ..arrays import Array
from .runs import Runs, starts_of_runs


def overlaps(first: Array, second: Array, sizes: Array | None = None) -> tuple[Array, Array, Array]:
    """The pairs of non-zero labels that share elements, and the count or total size of those."""
    first, second = first.ravel(), second.ravel()
    starts = starts_of_runs(first, second)
    runs = np.diff(starts, append=len(first)) if sizes is None else np.add.reduceat(sizes, starts)
    one, other = first[starts].astype(np.int64), second[starts].astype(np.int64)
    both, width = (one > 0) & (other > 0), int(other.max(initial=0)) + 1
    pairs, which = np.unique((one * width + other)[both], return_inverse=True)
    return pairs // width, pairs % width, np.bincount(which, runs[both])


def sizes_of(labels: Array) -> Array:
    """The pixels of each number, from 0."""
    runs = Runs.of(labels)
    return np.bincount(runs.values.astype(np.intp), runs.lengths, 1).astype(np.intp)


def ious(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The pairs of objects that overlap, and their intersection over union."""
    one, other, shared = overlaps(first, second)
    return one, other, shared / (sizes_of(first)[one] + sizes_of(second)[other] - shared)


def best_of_each(numbers: Array, scores: Array) -> Array:
    """For each distinct number, the index of its highest score."""
    order = np.argsort(-scores, kind="stable")
    return order[np.unique(numbers[order], return_index=True)[1]]


def mutual_best(one: Array, other: Array, scores: Array) -> Array:
    """The indices of the pairs whose members each have no better one."""
    return np.intersect1d(best_of_each(one, scores), best_of_each(other, scores))


def in_order(labels: Array) -> tuple[Array, Array]:
    """Labels numbered from 1 as they first occur, and the former number of each, from 0."""
    runs = np.append(np.intp(0), Runs.of(labels.ravel()).values).astype(np.intp)
    former = runs[np.sort(np.unique(runs, return_index=True)[1])]
    numbers = np.zeros(former.max() + 1, np.int32)
    numbers[former] = np.arange(len(former))
    return numbers.take(labels), former


def numbers_like(labels: Array, like: Array, first_free: int = 1) -> Array:
    """For each number of `labels`, that of the same object in `like`, or else an unused one.

    `numbers_like(labels, like)[labels]` so keeps the objects' colours from one solve to the next.
    """
    numbers = np.zeros(int(labels.max(initial=0)) + 1, np.int32)
    one, other, iou = ious(labels, like)
    same = mutual_best(one, other, iou)
    numbers[one[same]] = other[same]
    new = np.flatnonzero((numbers == 0) & (sizes_of(labels) > 0))
    new = new[new > 0]
    numbers[new] = max(int(like.max(initial=0)) + 1, first_free) + np.arange(len(new))
    return numbers


def agreement(labels: Array, others: Sequence[Array] | Array) -> Array:
    """For each number, its mean IoU with its best match in each of the other candidates."""
    total = np.zeros(int(labels.max(initial=0)) + 1)
    for other in others:
        one, _, iou = ious(labels, other)
        best = best_of_each(one, iou)
        total[one[best]] += iou[best]
    return total / len(others) if len(others) else total + 1


def containers(inner: Array, outer: Array) -> Array:
    """For each number of `inner`, the object of `outer` that holds most of it, or 0."""
    sizes = sizes_of(inner)
    one, other, shared = overlaps(inner, outer)
    held = shared > sizes[one] / 2
    found = np.zeros(len(sizes), np.int64)
    found[one[held]] = other[held]
    return found


def enclosers(labels: Array, classes: Array | Mapping[int, int]) -> Array:
    """For each number, the object of another class along most of its outline, or 0.

    Only one whose box holds its own counts, so a nucleus does not enclose its cell.
    """
    sides = []
    for axis in range(labels.ndim):
        line = labels.swapaxes(0, axis)
        differs = line[1:] != line[:-1]
        pair = line[1:][differs], line[:-1][differs]
        sides += [pair, pair[::-1]]
    own, beside = np.concatenate(sides, axis=1)
    found, boxes = np.zeros(int(labels.max(initial=0)) + 1, np.int64), find_objects(labels)
    for number, other in enumerate(containers(own, beside).tolist()):
        if other and classes[number] != classes[other]:
            pairs = zip(boxes[number - 1], boxes[other - 1], strict=True)
            if all(big.start <= small.start and small.stop <= big.stop for small, big in pairs):
                found[number] = other
    return found
