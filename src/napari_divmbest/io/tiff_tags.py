"""The pixel size, origin and channel names in a TIFF's tags, as tifffile parses and words them."""

import re
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..segmentation.axes import MICROMETERS, SECONDS, unit_name
from ..segmentation.stack import Stack
from .stored import Metadata

_RESOLUTION_UNITS = {2: "inch", 3: "centimeter", 4: "millimeter", 5: "micrometer"}
_PRINT_DPI = (72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 360, 400, 600, 1200, 2400)


def _length(unit: str | None) -> float:
    return MICROMETERS.get(unit_name(unit) or "", 0)


def _square(size: Any, unit: str) -> Metadata:
    return Metadata({"X": (size, unit), "Y": (size, unit)})


def _imagej(file: Any) -> Metadata:
    tags, (across, down) = file.imagej_metadata, file.pages.first.resolution
    stated = Metadata({"T": (tags.get("finterval"), tags.get("tunit", "second"))})
    if "unit" in tags or "spacing" in tags:
        steps = across and 1 / across, down and 1 / down, abs(tags.get("spacing", 1.0))
        for role, step in zip("xyz", steps, strict=True):
            stated.sizes[role.upper()] = step, tags.get(f"{role}unit", tags.get("unit"))
            stated.origins[role.upper()] = 0.0 - tags.get(f"{role}origin", 0) * step
    return stated


def _lsm(file: Any) -> Metadata:
    tags = file.lsm_metadata
    sizes = {role: (tags[f"VoxelSize{role}"] * 1e6, "um") for role in "XYZ"}
    names = tags.get("ChannelColors", {}).get("ColorNames", ())
    return Metadata(sizes | {"T": (tags.get("TimeIntervall"), "second")}, names)


def _stk(file: Any) -> Metadata:
    tags = file.stk_metadata
    sizes = {role: (tags[f"{role}Calibration"], tags["CalibrationUnits"]) for role in "XY"}
    sizes["Z"] = abs(tags["ZDistance"][0]), "um"
    return Metadata({**sizes} if tags["SpatialCalibration"] else {})


def _metaseries(file: Any) -> Metadata:
    tags = file.metaseries_metadata["PlaneInfo"]
    unit, is_on = tags["spatial-calibration-units"], tags["spatial-calibration-state"]
    return Metadata({r.upper(): (tags[f"spatial-calibration-{r}"], unit) for r in "xy" if is_on})


def _fluoview(file: Any) -> Metadata:
    axes = file.fluoview_metadata["Dimensions"]
    return Metadata({name[:1].upper(): (size, unit) for name, _, _, size, unit in axes if unit})


def _micromanager(file: Any) -> Metadata:
    tags = file.micromanager_metadata["Summary"]
    return Metadata({"Z": (abs(tags.get("z-step_um", 0)), "um")}, tags.get("ChNames", ()))


_MAKERS: dict[str, Callable[[Any], Metadata]] = {
    "imagej": _imagej,
    "lsm": _lsm,
    "stk": _stk,
    "metaseries": _metaseries,
    "fluoview": _fluoview,
    "mmstack": _micromanager,
    "svs": lambda file: _square(
        tifffile.tifffile.svs_description_metadata(file.pages.first.description)["MPP"], "um"
    ),
    "fei": lambda file: _square(file.fei_metadata["Scan"]["PixelWidth"] * 1e9, "nanometer"),
    "sem": lambda file: _square(*file.sem_metadata["ap_image_pixel_size"][1:]),
    "sis": lambda file: _square(file.sis_metadata["pixelsizex"] * 1e6, "um"),
}


def ome_images(file: Any) -> list[ElementTree.Element]:
    """For each series, the part of the OME-XML that describes it, or else an empty one."""
    found = ElementTree.fromstring(file.ome_metadata or "<OME/>").findall("{*}Image")
    if len(found) == len(file.series):
        return found
    named, other = {one.get("Name"): one for one in found}, [*found, ElementTree.Element("Image")]
    return [named.get(series.name, other[0]) for series in file.series]


def _ome(image: ElementTree.Element) -> Metadata:
    if (pixels := image.find("{*}Pixels")) is None:
        return Metadata()
    keys = {role: (f"PhysicalSize{role}", "um") for role in "ZYX"} | {"T": ("TimeIncrement", "s")}
    sizes = {r: (float(pixels.get(k, 0)), pixels.get(f"{k}Unit", u)) for r, (k, u) in keys.items()}
    stated = Metadata({**sizes}, [one.get("Name", "") for one in pixels.findall("{*}Channel")])
    for plane in pixels.findall("{*}Plane")[:1]:
        for role in "ZYX":
            factor = _length(plane.get(f"Position{role}Unit")) / (_length(sizes[role][1]) or np.inf)
            stated.origins[role] = float(plane.get(f"Position{role}", 0)) * factor
    return stated


def metadata_of(file: Any, page: Any, xml: ElementTree.Element) -> Metadata:
    """OME-XML goes before a maker's tags, and those before the resolution that any TIFF has."""
    whole, unit = Metadata(), _RESOLUTION_UNITS.get(page.resolutionunit)
    if unit and min(page.resolution) > 1:
        across, down = (MICROMETERS[unit] / dots for dots in page.resolution)
        whole.sizes = {"X": (across, "micrometer"), "Y": (down, "micrometer")}
    plain, parts = whole.sizes.get("X"), []
    for maker in filter(file.flags.__contains__, _MAKERS):
        try:
            parts.append(_MAKERS[maker](file))
        except (LookupError, TypeError, ValueError):
            continue  # Which tags a maker writes varies with the instrument.
    for part in (*parts, _ome(xml)):
        whole.sizes |= {role: size for role, size in part.sizes.items() if size[0]}
        whole.origins |= part.origins
        whole.channel_names = part.channel_names or whole.channel_names
    size, stated_unit = whole.sizes.get("X", (0, None))
    if micrometers := abs(size) * _length(stated_unit):
        # Whole dots a centimetre miss by up to 1.3 dpi. Converters pass the exact number on.
        dpi, is_plain = 25400 / micrometers, whole.sizes["X"] is plain
        is_usual = min(abs(dpi - usual) for usual in _PRINT_DPI) < (1.3 if is_plain else 0.03)
        if is_usual or (is_plain and unit == "inch" and dpi < _PRINT_DPI[-1]):
            whole.sizes = {role: whole.sizes[role] for role in "T" if role in whole.sizes}
            if round(dpi) > 96:
                whole.notes.append(f"Its {dpi:.0f} dpi is a print resolution, not a pixel size.")
    return whole


def _calibration(labels: Stack) -> tuple[dict[str, tuple[float, float]], float | None]:
    """The known sizes and origins, in the unit of `spacing`, and the seconds between frames."""
    known = {}
    for role, size in zip(labels.space_axes, labels.spacing or (), strict=False):
        axis = labels.axes.index(role)
        is_assumed = role == "Z" and not labels.units[axis] and labels.has_physical_size
        if not (is_assumed and size == labels.spacing[-1]):  # type: ignore[index]
            # A TIFF cannot say that an axis runs backwards, and its origin would then mislead.
            known[role] = size, labels.translate[axis] * max(size / labels.scale[axis], 0)
    time = labels.axes.find("T")
    return known, labels.scale[time] * SECONDS.get(labels.units[time] or "", 0) or None


def imagej_text(labels: Stack, highest: int) -> str:
    known, seconds = _calibration(labels)
    stated: dict[str, Any] = {f"{r.lower()}origin": -at / size for r, (size, at) in known.items()}
    stated["unit"] = known and ("micron" if labels.has_physical_size else "pixel")
    if "Z" in labels.axes and known:
        stated |= {"spacing": known["Z"][0]} if "Z" in known else {"zunit": "pixel"}
    stated = {key: value for key, value in (stated | {"finterval": seconds}).items() if value}
    shape = tuple(map(labels.length, "TZCYX"))
    return tifffile.imagej_description(shape, "TZCYX", mode="color", min=0, max=highest, **stated)


def ome_text(labels: Stack, order: Any) -> str:
    """OME-XML for a file that holds the labels' planes in that `order`."""
    known, seconds = _calibration(labels)
    unit = "µm" if labels.has_physical_size else "pixel"
    stated: dict[str, Any] = {"TimeIncrement": seconds} if seconds else {}
    for role, (size, at) in known.items():
        stated |= {f"PhysicalSize{role}": size, f"PhysicalSize{role}Unit": unit}
        place = {f"Position{role}": [at] * len(order), f"Position{role}Unit": [unit] * len(order)}
        stated |= {"Plane": stated.get("Plane", {}) | place} if at else {}
    if labels.channel_names:
        stated["Channel"] = {"Name": list(labels.channel_names)}
    xml, stored = tifffile.OmeXml(), (len(order), 1, 1, labels.shape[-2], labels.shape[-1], 1)
    xml.addimage(labels.pixels.dtype, labels.shape, stored, axes=labels.axes, **stated)
    firsts = (
        " ".join(f'First{role}="{at}"' for role, at in zip(labels.axes, index, strict=False))
        for index in np.array([*np.ndindex(labels.shape[:-2])])[order]
    )
    planes = (f'<TiffData {first} IFD="{n}" PlaneCount="1"/>' for n, first in enumerate(firsts))
    return re.sub("<TiffData [^>]*>", "".join(planes), xml.tostring(declaration=True))
