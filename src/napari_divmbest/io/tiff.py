"""TIFF files, plain, ImageJ's and OME's, read and written with tifffile."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from ..outputs import WRITER
from ..segmentation.axes import MICROMETERS, SECONDS
from ..segmentation.stack import Stack, load
from .lazy import on_disk
from .stored import StoredImage, positions, stack_of
from .tiff_tags import description_of, ome_images

LAZY_BYTES = 256 * 2**20

_PREVIEWS = ("thumbnail", "label", "macro", "overview", "map", "label image", "macro image")
_CUT_SHORT = "some of its planes are missing, as after an unfinished copy"

# Without a handler, Python prints tifffile's remarks on harmless oddities.
tifffile.logger().addHandler(logging.NullHandler())


@contextmanager
def open_images(path: Path) -> Iterator[list[StoredImage]]:
    with _open(path) as file:
        yield list(_own_images(file, path.resolve()))


def _own_images(file: tifffile.TiffFile, path: Path) -> Iterator[StoredImage]:
    """The series and stage positions that have planes at `path`. A file may describe others too."""
    for number, (series, xml) in enumerate(zip(file.series, ome_images(file), strict=True)):
        if number and (series.name.lower() in _PREVIEWS or series.keyframe.is_reduced):
            continue
        homes, label = _homes(series), xml.find("{*}StageLabel")
        own_name = series.name if label is None else label.get("Name", "")
        for name, index in positions(series.axes, series.shape, "MP" if file.is_lsm else "RMJKAV"):
            files = {*np.ravel(homes[index[: homes.ndim]])}
            if path in files or (files == {None} and not series.is_multifile):
                read = partial(_read, file, number, xml, index, None in files)
                yield StoredImage(read, name or own_name, tuple(sorted(filter(None, files))))


def _open(path: Path) -> tifffile.TiffFile:
    with tifffile.TiffFile(path) as file:
        file.filehandle.seek(file.pages.next_page_offset or 0)
        if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
            raise ValueError(_CUT_SHORT)  # The last page points to one more.
        first, xml = file.pages.first, file.ome_metadata or ""
        if "BinaryOnly" in xml and not file.is_mmstack:  # Another file describes this one.
            other = path.with_name(tifffile.xml2dict(xml)["OME"]["BinaryOnly"]["MetadataFile"])
            if other.is_file() and other.suffix == ".ome":
                return tifffile.TiffFile(path, omexml=other.read_text("utf-8"))
            path = other if other.is_file() else path
        elif len(file.pages) > 1 and xml.count("<Image ") < 2 and (file.is_shaped or xml):
            # Planes that were saved one by one are each described as a whole image.
            pages = file.pages if file.series[0].size == first.size else ()
            if pages and all(page.shape == first.shape for page in pages):
                return tifffile.TiffFile(path, is_shaped=False, is_ome=False)
    return tifffile.TiffFile(path)


def _homes(series: tifffile.TiffPageSeries) -> Any:
    """The file that holds each plane, or None if the plane is not all there."""

    def home(page: Any, end: int) -> Path | None:
        handle = page.parent.filehandle
        return Path(handle.path) if page.offset and end <= handle.size else None

    if series.dataoffset is not None:
        return np.array(home(series.keyframe, series.dataoffset + series.nbytes))
    # A slide scanner's tiles are too many to be gone through, and the last one ends last.
    homes = [p and home(p, p.dataoffsets[-1] + p.databytecounts[-1]) for p in series]
    leading = series.shape[: series.ndim - series.keyframe.ndim]
    if len(homes) == np.prod(leading):
        return np.reshape(np.array(homes, object), leading)
    return np.array(homes[0] if all(homes) else None)


def _read(
    file: tifffile.TiffFile, number: int, xml: Any, index: tuple[Any, ...], lacks: bool
) -> Stack:
    series = file.series[number]
    page = series.keyframe
    is_fallback = file.is_imagej and series.kind == "generic"
    if lacks or (is_fallback and (file.imagej_metadata or {}).get("images", 1) > len(file.pages)):
        raise ValueError(_CUT_SHORT)
    if series.nbytes > LAZY_BYTES:
        level = partial(_level, Path(file.filehandle.path), number)
        levels = [on_disk(partial(level, depth))[index] for depth in range(len(series.levels))]
    else:
        levels = [level.asarray()[index] for level in series.levels]
    letters = "".join(a for a, at in zip(_letters(series), index, strict=True) if at == slice(None))
    is_colour = letters.endswith("S") and "C" not in letters
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    has_alpha = is_colour and tuple(page.extrasamples) in ((1,), (2,))
    if page.photometric == PHOTOMETRIC.SEPARATED and is_colour:
        levels, is_rgb, has_alpha = [_cmyk_as_rgb(level) for level in levels], True, False
    image = stack_of(levels, letters, description_of(file, page, xml), is_rgb)
    if file.flags & {"imagej", "ome", "lsm", "stk", "fluoview", "nih", "fei", "sem", "sis"}:
        return replace(image, has_alpha=has_alpha)  # Their colour tables are for display.
    palette = None
    if page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample <= 8:
        colours = np.asarray(page.colormap).T >> 8
        palette = np.pad(colours, ((0, 0), (0, 1)), constant_values=255).astype("u1")
    is_photo = image.axes in ("YX", "YXC") and isinstance(image.pixels, np.ndarray)
    orientation = int(page.tags.valueof(274, 1)) if is_photo else 1
    return replace(image, has_alpha=has_alpha, palette=palette, orientation=orientation)


def _level(path: Path, number: int, depth: int) -> Any:
    import zarr

    class WholeTiles(zarr.storage.WrapperStore[Any]):
        """Zarr 3.5 asks for a range of a tile's bytes, and tifffile's store refuses to give one."""

        async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
            tile = await super().get(key, prototype)
            return tile[byte_range.start : byte_range.end] if byte_range and tile else tile

    with _open(path) as file:
        return zarr.open(WholeTiles(file.series[number].aszarr(level=depth)), mode="r")


def _letters(series: tifffile.TiffPageSeries) -> str:
    # tifffile stores a bare array of 3 or 4 slices as colour planes, and one with its channels
    # first as a very low image with hundreds of samples.
    sizes = dict(zip(series.axes, series.shape, strict=True))
    if "S" in sizes and sizes["S"] > max(4, min(sizes["Y"], sizes["X"])):
        return "?" * series.ndim
    is_planar_array = series.kind == "shaped" and not series.axes.endswith("S")
    return series.axes.replace("S", "?") if is_planar_array else series.axes


def _cmyk_as_rgb(inks: Any) -> Any:
    light = ~inks
    return (light[..., :3] * (light[..., 3:4] / np.iinfo(inks.dtype).max)).astype(inks.dtype)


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
