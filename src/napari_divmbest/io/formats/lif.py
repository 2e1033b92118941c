"""Leica's LIF files, read with liffile."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from liffile import LifFile

from ...arrays import Window
from ...segmentation.stack import Stack
from ..lazy import in_chunks
from ..stored import CUT_SHORT, Metadata, StoredImage, positions, stack_of

_APART = ("M", "A", "L")  # a mosaic's tiles or marked positions, angles and loops


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    with LifFile(path) as file:
        yield [
            StoredImage(partial(_read, image, number, index), f"{image.path} {position}")
            for number, image in enumerate(file.images)
            if not image.is_flim and {"Y", "X"} <= set(image.dims)
            for position, index in positions(image.dims, image.shape, _APART)
        ]


def _read(image: Any, number: int, index: tuple[Any, ...]) -> Stack:
    memory = image.xml_element.find("Memory").get("MemoryBlockID")
    if memory not in image.parent.memory_blocks:
        raise ValueError(CUT_SHORT)
    place = {dim: at for dim, at in zip(image.dims, index, strict=True) if dim in _APART}
    sizes = {dim: length for dim, length in image.sizes.items() if dim not in place}
    # A scan of wavelengths has those as its channels.
    letters = "".join("C" if dim in "λΛ" and "C" not in sizes else dim[0] for dim in sizes)
    dyes = image.xml_element.iterfind(".//ChannelDescription/ChannelProperty[Key='DyeName']/Value")
    stated = Metadata(channel_names=[dye.text for dye in dyes])
    for axis in image.xml_element.iterfind("Data/Image/ImageDescription/Dimensions/*"):
        role = {"1": "X", "2": "Y", "3": "Z", "4": "T"}.get(axis.get("DimID"), "")
        unit, factor = {"m": ("um", 1e6), "s": ("s", 1)}.get(axis.get("Unit"), (None, 0))
        if len(places := image.coords.get(role, ())) > 1:
            first, second = places[:2] * factor
            stated.sizes[role], stated.origins[role] = (second - first, unit), first
    open_file = partial(LifFile, Path(image.parent.filepath).resolve())
    read = partial(_frame, number, place, list(sizes))
    return stack_of([in_chunks(open_file, read, letters, list(sizes.values()))], letters, stated)


def _frame(number: int, place: dict[str, int], dims: list[str], file: Any, window: Window) -> Any:
    at = {dim: side.start for dim, side in zip(dims, window, strict=True) if dim not in "YXS"}
    return file.images[number].frame(**place, **at)
