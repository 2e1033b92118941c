"""Nikon's ND2 files, read with nd2."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nd2 import ND2File

from ...arrays import Window
from ...segmentation.stack import Stack
from ..lazy import in_chunks
from ..stored import Metadata, StoredImage, stack_of

_IN_A_FRAME = "CYXS"


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    with ND2File(path) as file:
        loops: Any = [loop for loop in file.experiment if loop.type == "XYPosLoop"]
        names = [point.name or "" for loop in loops for point in loop.parameters.points]
        count = file.sizes.get("P", 1)
        names = names if len(names) == count else [""] * count
        yield [StoredImage(partial(_read, file, at), name) for at, name in enumerate(names)]


def _read(file: Any, position: int) -> Stack:
    sizes = {letter: length for letter, length in file.sizes.items() if letter != "P"}
    channels = getattr(file.metadata, "channels", None) or ()  # The oldest files list none.
    stated = Metadata(channel_names=[one.channel.name for one in channels])
    is_known = channels[0].volume.axesCalibrated if channels else (False,) * 3
    for role, size, known in zip("XYZ", file.voxel_size(), is_known, strict=True):
        stated.sizes[role] = size * known, "micrometer"
    for loop in file.experiment:
        if loop.type == "TimeLoop":
            stated.sizes["T"] = loop.parameters.periodMs / 1000, "second"
    open_file, read = partial(ND2File, Path(file.path).resolve()), partial(_frame, position)
    pixels = in_chunks(open_file, read, list(sizes), list(sizes.values()), _IN_A_FRAME)
    return stack_of([pixels], "".join(sizes), stated)


def _frame(position: int, file: Any, window: Window) -> Any:
    letters = [letter for letter in file.sizes if letter != "P"]
    at = {"P": position} | {a: side.start for a, side in zip(letters, window, strict=True)}
    loops = {a: length for a, length in file.sizes.items() if a not in _IN_A_FRAME}
    number = np.ravel_multi_index([at[a] for a in loops], [*loops.values()]) if loops else 0
    return file.read_frame(int(number))
