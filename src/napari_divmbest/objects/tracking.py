"""Following objects through time, with their divisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from threading import Event

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..cancellation import check_cancelled
from ..memory import require_memory
from .measuring import Table, grid_to_world, measure
from .tables import lineage

_REACH = 1.5  # diameters, from one time point to the next
_GAP = 2  # An object may be missing from one time point less than this.
_DAUGHTERS = 0.55, 1.45  # the sum of their sizes, over their mother's
_LARGEST_DAUGHTER = 0.85


@dataclass(frozen=True, eq=False)
class Tracks:
    """A track runs from an object's first sight or its birth to its last sight or its division."""

    labels: Array  # (time, *shape), numbered by track
    table: Table  # of `measure`, with the former "label", "track" and "parent" (0 for none)
    parents: dict[int, int]


def for_napari(table: Table, places: Array) -> tuple[Array, dict[int, list[int]]]:
    """The `data` and `graph` of a Tracks layer. `places` has each row's time and position."""
    tracks, parents = table["track"], table["parent"]
    born = np.isin(parents, tracks)
    graph = dict(zip(tracks[born].tolist(), parents[born, None].tolist(), strict=True))
    return np.column_stack([tracks, places])[np.lexsort([places[:, 0], tracks])], graph


def track(
    labels: Array,
    spacing: Sequence[float] | None = None,
    *,
    classes: Sequence[Array] | None = None,
    reach: float | None = None,
    cancel: Event | None = None,
) -> Tracks:
    """Link the objects of `labels`, (time, *shape), whose numbers mean nothing across time.

    Parameters
    ----------
    classes
        For each time point, the class of each number. A track keeps to one class.
    reach
        How far an object may move between time points, in the units of `spacing`. By default it
        is 1.5 usual diameters, or half of the usual distance between neighbours if that is more.

    The table's positions are in pixels.
    """
    steps = np.array(spacing or [1] * (labels.ndim - 1), float)
    table = measure(labels, grid_to_world([1] * len(steps)), cancel=cancel)
    table = {name: table[name] for name in ("label", "time", "size", *"zyx"[-len(steps) :])}
    places = np.transpose([table[axis] for axis in "zyx"[-len(steps) :]]) * steps
    rows, kinds = _by_time(table["time"], len(labels)), None
    if classes is not None:
        pairs = zip(classes, rows, strict=True)
        kinds = np.concatenate([known[table["label"][at]] for known, at in pairs])
    tracks, parents = link(
        table["time"], places, table["size"] * steps.prod(), kinds, reach, cancel
    )
    numbered = np.empty(labels.shape, np.int32)
    for frame, own, at in zip(numbered, labels, rows, strict=True):
        numbers = np.zeros(int(own.max(initial=0)) + 1, np.int32)
        numbers[table["label"][at]] = tracks[at]
        frame[...] = numbers[own]
    return Tracks(numbered, table | lineage(tracks, parents), parents)


def link(
    times: Array,
    places: Array,
    sizes: Array,
    classes: Array | None = None,
    reach: float | None = None,
    cancel: Event | None = None,
) -> tuple[Array, dict[int, int]]:
    """The track of each of some objects, given in order of time, and each daughter's parent."""
    if len(np.unique(times)) < 2:
        return 1 + np.arange(len(times)), {}
    rows, ndim = _by_time(times - times[0], times[-1] - times[0] + 1), places.shape[1]
    diameter = float(np.median(2 * ndim * sizes / np.pi) ** (1 / ndim))
    reach = reach or max(_REACH * diameter, _usual_distance(places, rows) / 2)
    points = _without_drift(places / reach, rows)
    if classes is not None:
        points = np.column_stack([points, 10 * np.unique(classes, return_inverse=True)[1]])
    before = _predecessors(np.column_stack([points, np.log(sizes) * diameter / reach / 2]), rows)
    check_cancelled(cancel)
    _add_divisions(before, points, sizes, rows)
    return _number(before)


def _by_time(times: Array, count: int) -> list[Array]:
    return np.split(np.arange(len(times)), np.searchsorted(times, np.arange(1, count)))


def _usual_distance(places: Array, rows: Sequence[Array]) -> float:
    gaps = [KDTree(places[at]).query(places[at], [2])[0] for at in rows if len(at) > 1]
    return float(np.median(np.concatenate(gaps))) if gaps else 0


def _without_drift(points: Array, rows: Sequence[Array]) -> Array:
    """Take out the step that most objects share, as when the stage moves."""
    points, earlier = points.copy(), rows[0]
    for at in (at for at in rows[1:] if len(at)):
        if min(len(at), len(earlier)) >= 5:
            near = KDTree(points[earlier]).query(points[at], 4)[1]
            steps = (points[at, None] - points[earlier[near]]).reshape(-1, points.shape[1])
            steps = steps[:: 1 + len(steps) // 2000]
            tree = KDTree(steps)
            usual = steps[tree.query_ball_point(steps, 0.15, return_length=True).argmax()]
            alike = tree.query_ball_point(usual, 0.25)
            if len(alike) > len(steps) / 8:  # half of the objects
                points[at[0] :] -= np.median(steps[alike], axis=0)
        earlier = at
    return points


def _predecessors(points: Array, rows: Sequence[Array]) -> Array:
    """For each row, the earlier row of the same object, or -1. Points are in reaches."""
    from laptrack import LapTrack

    require_memory(24 * max(map(len, rows)) ** 2, "following this many objects")
    costs = dict.fromkeys(["track_start_cost", "track_end_cost"], 0.5)
    costs |= dict.fromkeys(["segment_start_cost", "segment_end_cost"], 0.25)
    tracker = LapTrack(cutoff=1, gap_closing_cutoff=0.5, gap_closing_max_frame_count=_GAP, **costs)
    before = np.full(len(points), -1)
    for edge in tracker.predict([points[at] for at in rows]).edges:
        earlier, later = sorted(rows[time][index] for time, index in edge)
        before[later] = earlier
    return before


def _add_divisions(before: Array, points: Array, sizes: Array, rows: Sequence[Array]) -> None:
    """A new object is a daughter if it and another add up to one of the time point before."""
    after = np.full(len(before), -1)
    after[before[before >= 0]] = np.flatnonzero(before >= 0)
    for earlier, at in pairwise(rows):
        new, offers = at[before[at] < 0], []
        if not len(new) or not len(earlier):
            continue
        nearby = KDTree(points[new]).query_ball_point(points[earlier], 1.3)
        for mother, near in zip(earlier, nearby, strict=True):
            if after[mother] > at[-1]:  # It is only missing for a while.
                continue
            daughters = new[near].tolist()
            sisters = daughters if after[mother] < 0 else [after[mother]]
            for pair in ([one, other] for one in daughters for other in sisters if one != other):
                shares = sizes[pair] / sizes[mother]
                offset = np.linalg.norm(points[pair].mean(axis=0) - points[mother])
                fits = _DAUGHTERS[0] < shares.sum() < _DAUGHTERS[1] and offset < 0.6
                if fits and shares.max() < min(_LARGEST_DAUGHTER, 2.5 * shares.min()):
                    offers.append((offset + abs(np.log(shares.sum())), mother, pair))
        settled: set[int] = set()
        for _, mother, pair in sorted(offers):
            if settled.isdisjoint([mother, *pair]):
                settled |= {mother, *pair}
                before[pair] = mother


def _number(before: Array) -> tuple[Array, dict[int, int]]:
    """Each row's track, and each daughter track's parent."""
    followers = np.bincount(before + 1, minlength=len(before) + 1)[1:]
    tracks, parents, count = np.zeros(len(before), np.int64), {}, 0
    for row, earlier in enumerate(before.tolist()):
        if earlier >= 0 and followers[earlier] == 1:
            tracks[row] = tracks[earlier]
            continue
        tracks[row] = count = count + 1
        if earlier >= 0:
            parents[count] = int(tracks[earlier])
    return tracks, parents
