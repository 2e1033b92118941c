"""The table of a candidate's objects: their measurements, classes, doubt and relations."""

from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Window, placed_in
from .measuring import Table, concatenate, measure
from .numbering import agreement, enclosers

if TYPE_CHECKING:
    from .editing import Change


def tabulate(
    labels: Array,
    to_world: Array,
    read: Callable[[Window], Array] | None = None,
    channels: Sequence[str] = (),
    *,
    classes: Array | Mapping[int, int] | None = None,
    others: Sequence[Array] | Array = (),
    parents: Mapping[int, int] | None = None,
    cancel: Event | None = None,
) -> Table:
    """The columns of `measure`, and further ones for each keyword that is given.

    Parameters
    ----------
    classes
        The class of each number. It gives "class", and "inside": the object of another class that
        surrounds this one, or 0.
    others
        The other candidates. They give "agreement": the mean IoU with the best match in each.
    parents
        Of a series that is numbered by track. It gives "track" and "parent".
    """
    table = measure(labels, to_world, read, channels, cancel=cancel)
    numbers = table["label"]
    if classes is not None:
        table["class"] = np.array([classes[number] for number in numbers.tolist()], np.int64)
        table["inside"] = np.zeros(len(numbers), np.int64)
    if len(others):
        table["agreement"] = np.ones(len(numbers))
    for time in np.ndindex(labels.shape[: 1 - len(to_world)]):
        rows = table["time"] == time[0] if time else np.ones(len(numbers), bool)
        if classes is not None and len(np.unique(table["class"][rows])) > 1:
            table["inside"][rows] = enclosers(labels[time], classes)[numbers[rows]]
        if len(others):
            agreed = agreement(labels[time], [other[time] for other in others])
            table["agreement"][rows] = agreed[numbers[rows]]
    return table if parents is None else table | lineage(numbers, parents)


def lineage(tracks: Array, parents: Mapping[int, int]) -> Table:
    """The columns "track" and "parent", which is 0 for none."""
    mothers = [parents.get(one, 0) for one in tracks.tolist()]
    return {"track": tracks, "parent": np.array(mothers, np.int64)}


def tabulate_part(
    part: Array,
    box: Window,
    numbers: Sequence[int] | Array,
    to_world: Array,
    read: Callable[[Window], Array] | None = None,
    channels: Sequence[str] = (),
    *,
    classes: Array | Mapping[int, int] | None = None,
) -> Table:
    """The rows of some objects, from the labels in a box that holds them with a pixel to spare."""
    moved = to_world.astype(float)
    moved[:, -1] = to_world @ [*(side.start for side in box), 1]

    def read_part(inner: Window) -> Array:
        assert read is not None
        return read(placed_in(inner, box))

    own = np.where(np.isin(part, numbers), part, 0)
    table = tabulate(own, moved, read and read_part, channels, classes=classes)
    if classes is not None and len(table["label"]) and part.any(where=own == 0):
        table["inside"] = enclosers(part, classes)[table["label"]]
    return table


def updated(
    table: Table,
    change: "Change",
    labels: Array,
    to_world: Array,
    read: Callable[[Window], Array] | None = None,
    channels: Sequence[str] = (),
    *,
    classes: Array | Mapping[int, int] | None = None,
) -> Table:
    """The table of one 2D or 3D image after an edit, measuring only the objects that changed.

    The arguments are those that made `table`. A changed object has an agreement of 1, since the
    user has settled it.
    """
    box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in change.box)
    rows = tabulate_part(
        labels[box], box, change.numbers, to_world, read, channels, classes=classes
    )
    rows["agreement"] = np.ones(len(rows["label"]))
    kept = ~np.isin(table["label"], change.numbers)
    table = concatenate([{name: column[kept] for name, column in table.items()}, rows])
    if classes is not None and len(np.unique(table["class"])) > 1:
        table["inside"] = enclosers(labels, classes)[table["label"]]
    elif classes is not None:
        table["inside"][:] = 0
    order = np.argsort(table["label"], kind="stable")
    return {name: column[order] for name, column in table.items()}
