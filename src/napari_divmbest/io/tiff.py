"""TIFF files, plain, ImageJ's and OME's, read and written with tifffile."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..outputs import WRITER
from ..segmentation.axes import MICROMETERS, SECONDS
from ..segmentation.stack import Stack, load, sliceable
from .contents import Contents
from .pictures import upright

LAZY_BYTES = 256 * 2**20

_RESOLUTION_UNITS = {2: "inch", 3: "centimeter", 4: "millimeter", 5: "micrometer"}
_SCREEN_RESOLUTIONS = (1, 72, 96)  # written by programs that know no pixel size
_SIGNS_OF_LOSS = ("invalid page offset", "corrupted tag list", "are zeroed")

Sizes = dict[str, tuple[float, str | None]]


def read_tiff(path: Path) -> Contents:
    with _opened_whole(path) as file:
        series = file.series[0]
        page = series.keyframe
        if series.nbytes > LAZY_BYTES:
            from .lazy_tiff import LazyLevel

            whole = path.resolve()
            levels = [sliceable(LazyLevel(whole, level)) for level in range(len(series.levels))]
        else:
            levels = [level.asarray() for level in series.levels]
        labels = _labels(series)
        is_colour = labels.endswith("C") and series.axes.endswith("S")
        is_rgb = page.photometric in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
        contents = Contents(levels, labels, rgb=is_colour and is_rgb and series.shape[-1] <= 4)
        contents.has_alpha = is_colour and tuple(page.extrasamples) in ((1,), (2,))
        is_scientific = file.is_imagej or file.is_ome
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not is_scientific:
            colours = np.asarray(page.colormap).T >> 8
            contents.palette = np.pad(colours, ((0, 0), (0, 1)), constant_values=255).astype("u1")
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED and is_colour:
            levels = contents.levels = [_cmyk_as_rgb(level) for level in levels]
            contents.rgb, contents.has_alpha = True, False
        if labels in ("YX", "YXC") and not is_scientific and isinstance(levels[0], np.ndarray):
            contents.levels = [upright(level, page.tags.valueof(274, 1)) for level in levels]
        sizes = _resolution_sizes(page)
        if file.is_ome:
            ome_sizes, contents.channel_names = _ome_description(file.ome_metadata or "")
            sizes |= ome_sizes
        elif file.is_imagej:
            sizes |= _imagej_sizes(file.imagej_metadata or {}, page)
        notes = []
        if len(file.series) > 1 and series.kind in ("ome", "shaped", "generic"):
            notes.append(f"{path.name} holds {len(file.series)} images; the first was read.")
    # Sizes follow the stored axes, whose first unnamed one is most often depth.
    stored = series.axes if "Z" in series.axes else series.axes.replace("Q", "Z").replace("I", "Z")
    if "Z" in stored and "Z" not in sizes and "X" in sizes:
        sizes["Z"] = sizes["X"]
        notes.append(f"{path.name} gives no slice spacing; the default is its pixel width.")
    scale, units = zip(*(sizes.get(letter, (1.0, None)) for letter in stored), strict=True)
    return replace(contents, scale=scale, units=units, notes=notes)


@contextmanager
def _opened_whole(path: Path) -> Iterator[tifffile.TiffFile]:
    """The file, refused if planes are missing, which tifffile only logs among harmless oddities."""
    reader, complaints = threading.get_ident(), []

    def listen(record: logging.LogRecord) -> bool:
        if record.thread == reader:
            complaints.append(record.getMessage())
        return record.thread != reader

    tifffile.logger().addFilter(listen)
    try:
        with tifffile.TiffFile(path) as file:
            yield file
    finally:
        tifffile.logger().removeFilter(listen)
    if any(sign in complaint for complaint in complaints for sign in _SIGNS_OF_LOSS):
        raise ValueError("some of its planes are missing, as after an unfinished copy")


def _labels(series: tifffile.TiffPageSeries) -> str:
    axes, sizes = series.axes, dict(zip(series.axes, series.shape, strict=True))
    if "S" in axes:
        # tifffile stores a bare array of 3 or 4 slices as colour planes, and one with its
        # channels first as a very low image with hundreds of samples.
        if sizes["S"] > max(4, min(sizes["Y"], sizes["X"])):
            return "?" * len(axes)
        is_planar_array = series.kind == "shaped" and not axes.endswith("S")
        axes = axes.replace("S", "?" if is_planar_array or "C" in axes else "C")
    return "".join(letter if letter in "TZCYX" else "?" for letter in axes)


def _cmyk_as_rgb(inks: Any) -> Any:
    light = ~inks
    return (light[..., :3] * (light[..., 3:4] / np.iinfo(inks.dtype).max)).astype(inks.dtype)


def _resolution_sizes(page: Any) -> Sizes:
    unit = _RESOLUTION_UNITS.get(page.resolutionunit)
    across, down = page.resolution
    if unit is None or min(across, down) <= 0 or round(across) in _SCREEN_RESOLUTIONS:
        return {}
    factor = MICROMETERS[unit]
    return {"X": (factor / across, "micrometer"), "Y": (factor / down, "micrometer")}


def _imagej_sizes(metadata: dict[str, Any], page: Any) -> Sizes:
    unit = metadata.get("unit")
    sizes: Sizes = {}
    if unit and min(page.resolution) > 0:
        sizes["X"] = 1 / page.resolution[0], unit
        sizes["Y"] = 1 / page.resolution[1], metadata.get("yunit", unit)
    if unit or "spacing" in metadata:
        sizes["Z"] = abs(metadata.get("spacing", 1.0)) or 1.0, metadata.get("zunit", unit)
    if metadata.get("finterval"):
        sizes["T"] = metadata["finterval"], metadata.get("tunit", "second")
    return sizes


def _ome_description(xml: str) -> tuple[Sizes, list[str]]:
    pixels = ElementTree.fromstring(xml).find("{*}Image/{*}Pixels")
    if pixels is None:
        return {}, []
    keys = {role: (f"PhysicalSize{role}", "micrometer") for role in "ZYX"}
    sizes: Sizes = {
        role: (size, pixels.get(f"{key}Unit", unit))
        for role, (key, unit) in (keys | {"T": ("TimeIncrement", "second")}).items()
        if (size := float(pixels.get(key, 0))) > 0
    }
    names = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    return sizes, names if all(names) else []


def write_tiff(path: Path, labels: Stack) -> None:
    """Write an ImageJ hyperstack, or OME-TIFF if the name says so or ImageJ cannot hold them."""
    if not labels.axes.endswith("YX"):
        labels = labels.transposed("".join(role for role in "CTZYX" if role in labels.axes))
    pixels = load(labels.pixels)
    if pixels.itemsize > 4:
        raise ValueError("A TIFF holds labels of up to 32 bits: write .ome.zarr or .npy.")
    sizes = dict(zip(labels.space_axes, labels.spacing or (), strict=False))
    is_physical = labels.has_physical_size
    seconds = None
    if "T" in labels.axes and (unit := labels.units[labels.axes.index("T")] or "") in SECONDS:
        seconds = labels.scale[labels.axes.index("T")] * SECONDS[unit]
    for_imagej = (
        labels.axes.removeprefix("C") in ("YX", "ZYX", "TYX", "TZYX")
        and pixels.itemsize <= 2
        and ".ome." not in path.name.lower()
    )
    # ImageJ interleaves channels with slices, so it is told that whole stacks of candidates are
    # frames. Both formats also lose axes of length 1. A second description, tifffile's own,
    # then keeps the true shape and axes.
    are_frames = for_imagej and labels.axes[0] == "C" and labels.axes != "CYX"
    has_two_descriptions = are_frames or 1 in pixels.shape
    unit_size, unit_tag = 1.0, "NONE"
    if for_imagej:
        stated: dict[str, Any] = {"spacing": sizes.get("Z"), "finterval": seconds}
        stated["unit"] = sizes and ("micron" if is_physical else "pixel")
        stated = {key: value for key, value in stated.items() if value}
        lengths = {role: labels.length(role) for role in "TZCYX"}
        if are_frames:
            lengths |= {"T": lengths["T"] * lengths["C"], "C": 1}
        description = tifffile.imagej_description(tuple(lengths.values()), "TZCYX", **stated)
    else:
        description = _ome_xml(labels, sizes, is_physical, seconds)
        if is_physical:
            unit_size, unit_tag = MICROMETERS["centimeter"], "CENTIMETER"
    tifffile.imwrite(
        path,
        pixels,
        ome=False,
        software=WRITER,
        bigtiff=pixels.nbytes > 2**32,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(unit_size / sizes.get("X", 1), unit_size / sizes.get("Y", 1)),
        resolutionunit=unit_tag,
        description=description.encode(),
        metadata={"axes": labels.axes} if has_two_descriptions else None,
    )
    if has_two_descriptions and for_imagej:  # ImageJ reads the last one.
        with tifffile.TiffFile(path, mode="r+") as file:
            first, last = file.pages.first.tags.getall("ImageDescription") or []
            first.overwrite(last.value)
            last.overwrite(description)


def _ome_xml(labels: Stack, sizes: dict[str, float], physical: bool, seconds: float | None) -> str:
    metadata: dict[str, Any] = {}
    for role, size in sizes.items():
        metadata[f"PhysicalSize{role}"] = size
        metadata[f"PhysicalSize{role}Unit"] = "µm" if physical else "pixel"
    if seconds:
        metadata["TimeIncrement"] = seconds
    if labels.channel_names:
        metadata["Channel"] = {"Name": list(labels.channel_names)}
    *leading, height, width = labels.shape
    stored = (int(np.prod(leading)), 1, 1, height, width, 1)
    xml = tifffile.OmeXml()
    xml.addimage(labels.pixels.dtype, labels.shape, stored, axes=labels.axes, **metadata)
    return xml.tostring(declaration=True)
