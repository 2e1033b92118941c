"""A simulated user who corrects objects, and the cost of an edit among few and many objects.

python benchmarks/object_edits.py

Each edit has two processor times: its own, and that of updating the table.
"""

from time import process_time

import numpy as np
from rows import heading, show
from scipy import ndimage

from napari_divmbest.objects.clues import depth
from napari_divmbest.objects.editing import ObjectEditor
from napari_divmbest.objects.numbering import containers, ious
from napari_divmbest.objects.tables import tabulate, updated


def errors(labels, truth):
    """The true objects that are missed, and the found ones that match none."""
    found, true, iou = ious(labels, truth)
    return np.setdiff1d(truth[truth > 0], true[iou > 0.5]), np.setdiff1d(
        labels[labels > 0], found[iou > 0.5]
    )


def middle(mask):
    (box,) = ndimage.find_objects(mask.view(np.uint8))
    depths = depth(np.pad(mask[box], 1), [1] * mask.ndim)
    return np.add(np.unravel_index(depths.argmax(), depths.shape), [side.start - 1 for side in box])


def line_between(mask, inside):
    """A straight line along the seam between `inside` and the rest of a mask, on its best slice."""
    seam = np.argwhere(ndimage.binary_dilation(inside & mask) & mask & ~inside)
    if len(seam) < 2:
        return None
    if mask.ndim == 3:
        axis = 0 if np.ptp(seam[:, 0]) > 2 else 1
        seam = seam[seam[:, axis] == np.bincount(seam[:, axis]).argmax()]
    centre = seam.mean(axis=0)
    way = np.linalg.svd(seam - centre, full_matrices=False)[2][0]
    reach = (seam - centre) @ way
    return centre + np.outer([reach.min() - 2, reach.max() + 2], way)


def tries(editor, truth, candidates, missed, false):
    """The edits that a user would think of for each error, with what they are about."""
    labels = editor.labels
    homes, holders = containers(labels, truth), containers(truth, labels)
    for number in missed:
        mask = truth == number
        click, pieces = middle(mask), np.flatnonzero(homes == number)
        for index, other in enumerate(candidates):
            theirs = other == other[*click]
            if other[*click] and (theirs & mask).sum() > (theirs | mask).sum() / 2:
                yield ("take", number, index), lambda a=click, b=other: editor.take(a, b)
                break
        if len(pieces) > 1:
            line = [middle(labels == piece) for piece in pieces]
            yield ("join", number), lambda a=line: editor.join(a)
        if holders[number] and (line := line_between(labels == holders[number], mask)) is not None:
            yield ("split", number), lambda a=line: editor.split(a)
        if not labels[*click]:
            yield ("add", number), lambda a=click: editor.add(a)
    for number in false:
        yield ("delete", number), lambda a=number: editor.delete(middle(labels == a))


def errors_after_edits(case, candidates, edits=10):
    """The errors before and after. An edit that does not help is undone, and still counts."""
    image = case.image if case.channel_axis else case.image[..., None]
    editor, tried = ObjectEditor(candidates[0], case.spacing, image.__getitem__), set()
    wrong = errors(editor.labels, case.truth)
    before = sum(map(len, wrong))
    for _ in range(edits):
        offers = tries(editor, case.truth, candidates[1:], *wrong)
        about, edit = next((one for one in offers if one[0] not in tried), (None, None))
        if edit is None:
            break
        tried.add(about)
        if edit():
            now = errors(editor.labels, case.truth)
            if sum(map(len, now)) > sum(map(len, wrong)):
                editor.undo()
            else:
                wrong = now
    return before, sum(map(len, wrong))


def main():
    edits = (f"{name} (ms)" for name in ("Split", "Join", "Delete", "Add", "Take"))
    heading("Objects in 2048x2048", "The table (ms)", *edits)
    for across in 10, 100:
        cell = np.hypot(*np.indices((20, 20)) - 9.5) < 9
        labels = np.zeros((2048, 2048), np.int32)
        labels[: 20 * across, : 20 * across] = np.kron(
            1 + np.arange(across**2).reshape(across, -1), cell
        )
        image = (labels > 0)[..., None].astype(np.float32)
        editor, shifted = ObjectEditor(labels, read=image.__getitem__), np.roll(labels, 3, 0)
        editor.delete([110, 110])
        measured = editor.labels, np.eye(3), image.__getitem__, ["grey"]
        start = process_time()
        table = tabulate(*measured)
        cells = [f"{across**2:,}", round(1000 * (process_time() - start))]
        for name, arguments in {
            "split": ([[50, 39], [50, 60]],),
            "join": ([[50, 50], [50, 70]],),
            "delete": ([50, 50],),
            "add": ([110, 110],),
            "take": ([50, 50], shifted),
        }.items():
            editing = updating = 0
            for _ in range(50):
                start = process_time()
                change = getattr(editor, name)(*arguments)
                edited = process_time()
                updated(table, change, *measured)
                updating += process_time() - edited
                editing += edited - start
                editor.undo()
            cells.append(f"{20 * editing:.1f} + {20 * updating:.1f}")
        show(*cells)


if __name__ == "__main__":
    main()
