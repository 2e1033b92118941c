"""TIFF files, plain, ImageJ's and OME's, read and written with tifffile."""

import json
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
from ..segmentation.stack import Stack
from .lazy import LAZY_BYTES, on_disk
from .legend import Legend
from .stored import CUT_SHORT, StoredImage, positions, stack_of
from .tiff_tags import imagej_text, metadata_of, ome_images, ome_text

_DESCRIPTION = 270
_PREVIEWS = ("thumbnail", "label", "macro", "overview", "map", "label image", "macro image")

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
            raise ValueError(CUT_SHORT)  # The last page points to one more.
        first, xml = file.pages.first, file.ome_metadata or ""
        if "BinaryOnly" in xml and not file.is_mmstack:  # Another file describes this one.
            other = path.with_name(tifffile.xml2dict(xml)["OME"]["BinaryOnly"]["MetadataFile"])
            if other.is_file() and other.suffix == ".ome":
                return tifffile.TiffFile(path, omexml=other.read_text("utf-8"))
            path = other if other.is_file() else path
        elif len(file.pages) > 1 and xml.count("<Image ") < 2 and (file.is_shaped or xml):
            # Planes that were saved one by one are each described as a whole image.
            is_plane = file.series[0].size == first.size and (xml or not file.series[0].name)
            if is_plane and all(page.shape == first.shape for page in file.pages):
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
        raise ValueError(CUT_SHORT)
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
    image = stack_of(levels, letters, metadata_of(file, page, xml), is_rgb)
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


def write(path: Path, labels: Stack, legend: Legend) -> None:
    """Labels that tifffile, ImageJ and Bio-Formats all open with the right axes.

    ImageJ reads a file's last description, Bio-Formats its first, and tifffile its own if it is
    among the first two. Only that one keeps axes of length 1.
    """
    if not labels.axes.endswith("YX"):
        labels = labels.transposed("".join(role for role in "CTZYX" if role in labels.axes))
    if (size := labels.pixels.itemsize) > 4:
        raise ValueError("A TIFF holds labels of up to 32 bits: write .ome.zarr or .npy.")
    # ImageJ needs the planes in its own order, which only OME-XML can tell the others of.
    numbers = np.arange(np.prod(labels.shape[:-2], dtype=int)).reshape(labels.shape[:-2])
    order = numbers.transpose([labels.axes.index(r) for r in "TZC" if r in labels.axes]).ravel()
    is_shuffled = (order != numbers.ravel()).any()
    as_ome = size > 2 or ".ome." in path.name.lower()
    for_imagej = not as_ome and not (is_shuffled and 1 in labels.shape)
    order, top = order if for_imagej else numbers.ravel(), max(int(labels.pixels.max()), 255)
    last = [imagej_text(labels, top)] * for_imagej
    texts = last if for_imagej and not is_shuffled else [ome_text(labels, order), *last]
    if 1 in labels.shape:
        texts = [texts[0], json.dumps({"shape": labels.shape, "axes": labels.axes}), *last]
    table = np.array([legend.rgb(value) for value in range(256)], np.uint8).T
    tags = [(_DESCRIPTION + n, "s", 0, text.encode(), True) for n, text in enumerate(texts[1:], 1)]
    if for_imagej:
        shown = {"LUTs": [table] * labels.length("C"), "Ranges": (0, top) * labels.length("C")}
        tags += tifffile.imagej_metadata_tag(shown, "<")  # type: ignore[arg-type]
    planes = labels.pixels.reshape(-1, *labels.shape[-2:])
    down, across = (labels.spacing or (1, 1))[-2:]
    tifffile.imwrite(
        path,
        (planes[number] for number in order),
        shape=planes.shape,
        dtype=planes.dtype,
        byteorder="<",
        bigtiff=planes.nbytes > 2**32,
        photometric="palette" if size == 1 else "minisblack",
        colormap=table * np.uint16(257) if size == 1 else None,
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(1 / across, 1 / down),
        resolutionunit="NONE",
        software=WRITER,
        description=texts[0].encode(),
        extratags=tags,
        metadata=None,
        ome=False,
    )
    # tifffile takes one description, so the others went in under the next tags' numbers.
    with path.open("r+b") as stream, tifffile.TiffFile(stream) as file:
        for number in range(1, len(texts)):
            stream.seek(file.pages.first.tags[_DESCRIPTION + number].offset)
            stream.write(_DESCRIPTION.to_bytes(2, "little"))
