"""GeoJSON as QuPath reads and writes it: in pixels, with y downwards."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...segmentation.stack import Stack
from ..legend import Legend
from ..outlines import outlines
from ..shapes import Figure

_KINDS = {"Point": "point", "LineString": "path", "Polygon": "polygon"}


def write(path: Path, labels: Stack, legend: Legend) -> None:
    with path.open("w", encoding="ascii") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, outline in enumerate(outlines(labels, legend.are_objects)):
            polygons = [[ring.tolist() for ring in polygon] for polygon in outline.polygons]
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
            if len(polygons) == 1:
                geometry = {"type": "Polygon", "coordinates": polygons[0]}
            if outline.plane:
                geometry["plane"] = {"c": -1} | {r.lower(): outline.plane.get(r, 0) for r in "ZT"}
            value = outline.value
            properties = {
                "objectType": "detection" if legend.are_objects else "annotation",
                "classification": {"name": legend.name(value), "color": legend.rgb(value)},
                "measurements": {"label": value},
            }
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write(("," if number else "") + "\n" + json.dumps(feature))
        file.write("\n]}\n")


def read_figures(path: Path) -> Iterator[Figure]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"it is not JSON in Unicode ({error})") from error
    features = content.get("features", [content]) if isinstance(content, dict) else content
    for number, feature in enumerate(features, 1):
        try:
            properties = feature.get("properties") or {}
            if geometry := feature.get("geometry", feature):
                plane = geometry.get("plane") or {}
                where = {role: int(plane[role.lower()]) for role in "TZ" if role.lower() in plane}
                name, colour = _class_of(properties)
                for kind, parts in _parts(geometry):
                    yield Figure(kind, parts, (name, _text(properties.get("name"))), colour, where)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"its feature {number} is not a point, line or polygon of GeoJSON ({error})"
            ) from error


def _class_of(properties: dict[str, Any]) -> tuple[str, str | None]:
    stated = properties.get("classification") or properties.get("class")
    if not isinstance(stated, dict):
        return _text(stated), None
    colour = None
    if "color" in stated:
        colour = "#" + bytes(map(int, stated["color"][:3])).hex()
    elif "colorRGB" in stated:  # before QuPath 0.4
        colour = f"#{int(stated['colorRGB']) & 0xFFFFFF:06x}"
    return _text(stated.get("name") or ": ".join(stated.get("names", ()))), colour


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _parts(geometry: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    if geometry["type"] == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _parts(member)
        return
    single = geometry["type"].removeprefix("Multi")
    for one in [geometry["coordinates"]] if single == geometry["type"] else geometry["coordinates"]:
        parts = {"point": [[one]], "path": [one], "polygon": one}[_KINDS[single]]
        yield _KINDS[single], [np.array([(x, y) for x, y, *_ in p], float) for p in parts if p]
