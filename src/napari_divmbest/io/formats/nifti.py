"""NIfTI volumes, read and written with NiBabel."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
from numpy.lib.recfunctions import structured_to_unstructured

from ...arrays import Window
from ...segmentation.axes import MICROMETERS, SECONDS
from ...segmentation.stack import Stack
from ..lazy import in_chunks
from ..legend import Legend
from ..stored import StoredImage, placed, stack_of

_UNITS = {"meter": "meter", "millimeter": "mm", "micrometer": "micron"}


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    yield [StoredImage(partial(_read, path.resolve()))]


def _read(path: Path) -> Stack:
    open_file = partial(nibabel.load, path, mmap=False, keep_file_open=True)
    file: Any = open_file()
    colours = len(file.get_data_dtype().names or ())
    letters = "XYZTC"[: file.ndim][::-1] + "S" * bool(colours)
    shape = (*file.shape[::-1], colours)[: len(letters)]
    length, time = file.header.get_xyzt_units()
    stated, to_patient = placed(file.affine, length, (*file.shape, 1)[2])
    if file.ndim > 3 and time in ("sec", "msec", "usec"):
        stated.sizes["T"] = file.header.get_zooms()[3], time
    image = stack_of([in_chunks(open_file, _chunk, letters, shape)], letters, stated)
    return replace(image, to_patient=to_patient, patient_axes="RAS")


def _chunk(file: Any, window: Window) -> Any:
    pixels = file.dataobj[window[: file.ndim][::-1]].T
    return structured_to_unstructured(pixels) if pixels.dtype.names else pixels


def write(path: Path, labels: Stack, legend: Legend) -> None:
    """Candidates go along the fourth axis, where viewers page through them, or after time."""
    volume = labels.with_axis("Z")
    volume = volume.transposed("".join(role for role in "XYZTC" if role in volume.axes))
    affine, unit = volume.to_world("XYZ"), volume.units[0]
    if volume.patient_axes == "LPS":
        affine[:2] *= -1
    if unit in MICROMETERS and unit not in _UNITS:
        affine[:3] *= MICROMETERS[unit]
        unit = "micrometer"
    file: Any = nibabel.Nifti1Image(volume.pixels, affine, dtype=volume.pixels.dtype)  # type: ignore[no-untyped-call]
    file.set_qform(affine, "aligned")
    seconds = SECONDS.get(volume.units[3] or "") if "T" in volume.axes else None
    if seconds:
        file.header["pixdim"][4] = volume.scale[3] * seconds
    file.header.set_xyzt_units(_UNITS.get(unit or ""), "sec" if seconds else None)
    file.header.set_intent("label")
    file.header["cal_max"] = volume.pixels.max()
    nibabel.save(file, path)
