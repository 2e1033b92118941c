"""One number for each object of an image whose blocks were separated one by one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from threading import Event

import numpy as np
from scipy.ndimage import find_objects
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Array, Window, relative_to
from ..cancellation import check_cancelled
from ..memory import require_memory
from ..objects.edits import Edit
from ..objects.filters import passing
from ..objects.measuring import Table, concatenate, grid_to_world
from ..objects.numbering import mutual_best, overlaps
from ..objects.tables import tabulate_part
from ..objects.tracking import link
from ..segmentation.frames import Frame
from .block_tasks import Block

_SEAM = 4  # pixels on each side of a seam, in which the two blocks' objects are compared
_BYTES_A_PIXEL = 50


@dataclass(frozen=True, eq=False)
class _Joined:
    """One candidate's objects on one time point. Arrays have a row for each, from number 1."""

    numbers: list[Array]  # for each block, the number of each of its own
    boxes: Array  # (objects, 2, ndim)
    table: Table  # "size" and "centroid", in pixels, and "class"


def write_objects(
    frames: Sequence[tuple[Frame, Sequence[Block]]], edits: Sequence[Edit], cancel: Event | None
) -> None:
    """Fill the job's array with the solved blocks' objects: edited, joined, filtered, tracked."""
    job = frames[0][1][0].job
    frames = [(frame, _edited(blocks, frame.time, edits)) for frame, blocks in frames]
    for row in range(len(job.objects or ())):
        joined, rows = [], []
        for frame, blocks in frames:
            joined.append(one := _join(blocks, row, cancel))
            kept = np.ones(len(one.boxes), bool)
            if job.model.filters:
                _write(blocks, row, one.numbers, cancel)
                kept = _passing(frame, blocks, row, one, cancel)
            table = one.table | {"time": np.full(len(kept), frame.time)}
            table["label"] = 1 + np.arange(len(kept))
            rows.append({name: column[kept] for name, column in table.items()})
        table, steps = concatenate(rows), np.array(job.spacing)
        places, sizes = table["centroid"] * steps, table["size"] * steps.prod()
        tracks, _ = link(table["time"], places, sizes, table["class"], cancel=cancel)
        for (frame, blocks), one in zip(frames, joined, strict=True):
            final, here = np.zeros(len(one.boxes) + 1, np.int64), table["time"] == frame.time
            final[table["label"][here]] = tracks[here]
            _write(blocks, row, [final[numbers] for numbers in one.numbers], cancel)


def _edited(blocks: Sequence[Block], time: int, edits: Sequence[Edit]) -> list[Block]:
    if edits and len(edits[0].corner) > len(blocks[0].core):
        edits = [edit.at_its_time() for edit in edits if edit.corner[0] == time]
    return [
        replace(block, edits=[part for edit in edits if (part := edit.within(block.padded))])
        for block in blocks
    ]


def _join(blocks: Sequence[Block], row: int, cancel: Event | None) -> _Joined:
    """Two blocks' objects are one if each is the other's best match along their seam."""
    waiting: dict[tuple[int, ...], Array] = {}
    links, pieces, starts = [np.empty((2, 0), int)], [], [0]
    for block in blocks:
        check_cancelled(cancel)
        labels, classes = block.kept_objects(row)
        for seam, window in _seams(block):
            own = np.where(labels[window], labels[window] + starts[-1], 0)
            if (facing := waiting.pop(seam, None)) is None:
                waiting[seam] = own
            else:
                one, other, shared = overlaps(facing, own)
                links.append(np.array([one, other])[:, mutual_best(one, other, shared)])
        pieces.append(_pieces(labels[relative_to(block.core, block.padded)], classes, block.core))
        starts.append(starts[-1] + len(classes))
    parts, pairs = concatenate(pieces), np.concatenate(links, axis=1)
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (starts[-1],) * 2)
    _, wholes = connected_components(graph, directed=False)
    real = parts["size"] > 0  # The others lie only in a margin.
    _, first, members = np.unique(wholes[real], return_index=True, return_inverse=True)
    numbers = np.zeros(starts[-1], np.int64)
    numbers[real] = members + 1
    parts = {name: column[real] for name, column in parts.items()}
    sizes, boxes = np.bincount(members, parts["size"]), parts["box"][first]
    np.minimum.at(boxes[:, 0], members, parts["box"][:, 0])
    np.maximum.at(boxes[:, 1], members, parts["box"][:, 1])
    centroids = np.transpose([np.bincount(members, sums) / sizes for sums in parts["sums"].T])
    table = {"size": sizes, "centroid": centroids, "class": parts["class"][first]}
    return _Joined(np.split(numbers, starts[1:-1]), boxes, table)


def _seams(block: Block) -> Iterator[tuple[tuple[int, ...], Window]]:
    """A name for each face that the block shares, and the pixels around it in the padded block."""
    corner, core = [side.start for side in block.core], relative_to(block.core, block.padded)
    for axis, (side, padded) in enumerate(zip(block.core, block.padded, strict=True)):
        reach = min(_SEAM, block.job.margin[axis])
        for at in {side.start, side.stop} - {padded.start, padded.stop}:
            slab = slice(max(at - reach - padded.start, 0), at + reach - padded.start)
            name = (axis, *corner[:axis], at, *corner[axis + 1 :])
            yield name, (*core[:axis], slab, *core[axis + 1 :])


def _pieces(labels: Array, classes: Array, core: Window) -> Table:
    """For each of a block's numbers, from 0, what adds up over the blocks."""
    count, corner = len(classes), [side.start for side in core]
    inside = np.nonzero(labels)
    members = labels[inside]
    sums = [
        np.bincount(members, along + at, count) for along, at in zip(inside, corner, strict=True)
    ]
    boxes = np.zeros((count, 2, labels.ndim), np.int64)
    for number, box in enumerate(find_objects(labels), 1):
        if box:
            boxes[number] = [[side.start for side in box], [side.stop for side in box]]
    sizes = np.bincount(members, minlength=count)
    return {"size": sizes, "sums": np.transpose(sums), "box": boxes + corner, "class": classes}


def _write(
    blocks: Sequence[Block], row: int, numbers: Sequence[Array], cancel: Event | None
) -> None:
    for block, own in zip(blocks, numbers, strict=True):
        check_cancelled(cancel)
        labels = block.kept_objects(row)[0][relative_to(block.core, block.padded)]
        block.job.store(block.part.time, block.core, own[labels][np.newaxis], row)


def _passing(
    frame: Frame, blocks: Sequence[Block], row: int, joined: _Joined, cancel: Event | None
) -> Array:
    """Whether the filters keep each object. It is measured whole, with the block of its corner."""
    job, boxes = blocks[0].job, joined.boxes
    kept, classes = np.ones(len(boxes), bool), np.append(np.intp(0), joined.table["class"])
    for block in blocks:
        check_cancelled(cancel)
        low, high = np.transpose([(side.start, side.stop) for side in block.core])
        (own,) = np.nonzero(((boxes[:, 0] >= low) & (boxes[:, 0] < high)).all(axis=1))
        if len(own):
            ends = np.minimum(boxes[own, 1].max(axis=0) + 1, frame.image.space_shape)
            box = tuple(map(slice, (boxes[own, 0].min(axis=0) - 1).clip(0).tolist(), ends.tolist()))
            require_memory(math.prod(ends - low) * _BYTES_A_PIXEL, "filtering the largest object")
            table = tabulate_part(
                job.load(frame.time, box, row),
                box,
                own + 1,
                grid_to_world(job.spacing),
                lambda window: frame.image.crop(window).read(),
                job.model.filter_channels,
                classes=classes,
            )
            kept[table["label"] - 1] = passing(table, job.model.filters)
    return kept
