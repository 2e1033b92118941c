"""A model as named arrays, with no pickle: its fields as JSON, and each array under its path."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..evidence.cues import cue_named
from .fingerprints import fingerprint

VERSION = 3

Stored = TypeVar("Stored")


def pack(model: object) -> dict[str, Array]:
    arrays: dict[str, Array] = {}

    def encode(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return {"$array": path}
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, Mapping):
            return {key: encode(part, f"{path}.{key}") for key, part in value.items()}
        if isinstance(value, tuple | list):
            return [encode(part, f"{path}.{index}") for index, part in enumerate(value)]
        return value

    text = json.dumps(encode(model, "model"))
    arrays["json"] = np.frombuffer(text.encode(), np.uint8)
    return {"version": np.array(VERSION), "checksum": np.array(_checksum(arrays)), **arrays}


def unpack(arrays: Mapping[str, Array], kind: type[Stored]) -> Stored:
    """Undo `pack`, for this format or an earlier one."""
    try:
        version = int(arrays["version"])
        if version in (2, VERSION):
            stored = _from_format_2(_fields(arrays)) if version == 2 else _fields(arrays)
            cues = {name: _build(cue_named(name), cue) for name, cue in stored["cues"].items()}
            return _build(kind, stored | {"cues": cues})
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"this is not a saved model, or it is damaged ({cause})") from error
    raise ValueError(f"this model has format {version}; this release reads 2 and {VERSION}")


def _fields(arrays: Mapping[str, Array]) -> Any:
    contents = {name: arrays[name] for name in arrays if name not in ("version", "checksum")}
    if _checksum(contents) != arrays["checksum"]:
        raise ValueError("its checksum is wrong")

    def decode(entry: dict[str, Any]) -> Any:
        return np.array(contents[entry["$array"]], order="C") if "$array" in entry else entry

    return json.loads(contents["json"].tobytes(), object_hook=decode)


def _build(kind: type[Stored], stored: Any) -> Stored:
    built: Stored = _validator(kind).validate_python([stored])[0]  # type: ignore[arg-type]
    return built


@cache
def _validator(kind: Any) -> Any:
    from pydantic import TypeAdapter

    # Of a list, because only then does the configuration reach the dataclasses.
    return TypeAdapter(list[kind], config={"arbitrary_types_allowed": True})


def _checksum(arrays: Mapping[str, Array]) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(
            f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes(), total
        )
    return total


def _from_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """Format 2 left some numbers to its release. They are spelled out here."""
    settings, appearance = old["settings"], old["appearance"] or {}
    cues: dict[str, Any] = {"scores": {}} if old["needs_scores"] else {}
    if appearance:
        blurred = {"of": ["colour", "texture", "detail"]}
        cues |= {
            "colour": appearance["mixtures"],
            "texture": {"forest": appearance["texture"]},
            "detail": {"forest": appearance["detail"]},
            "surroundings": blurred | {"further_blurs": []},
            "region": blurred | {"further_blurs": [16, 32]},
            "distance": {"frame_pull": 0.5},
        }
        cues |= {"deep": appearance["deep"]} if appearance["deep"] else {}
    look_alikes = {
        "reading": "similar",
        "name": "look-alikes",
        "cues": {
            "colour": 0.11,
            "texture": 0.52,
            "detail": 0.52,
            "surroundings": -0.37,
            "region": 0.2,
        },
        "bias": 0.11,
        "prices": [2.4, 22, 53],
        "deep": 0.45,
    }

    def recipe(stored: dict[str, Any]) -> dict[str, Any]:
        deep = stored["deep"] if "deep" in cues else 0
        weights = {name: (1 - deep) * share for name, share in stored["cues"].items()}
        return stored | {
            "weights": weights | {"deep": deep, "scores": 1.0},
            "markup": 4,
            "exact": settings["reading"] != "auto" or settings["method"] != "joint",
            "stand_in": recipe(look_alikes) if "distance" in weights else None,
        }

    candidates = [
        one | {"recipe": recipe(one["recipe"]), "reward": one["lean"], "alternative": one["member"]}
        for one in old["candidates"]
    ]
    source = fingerprint(*old["calibration"]["colour_space"].values())
    old["settings"]["absolute"], old["lends_discounts"] = True, False
    return old | {"cues": cues, "outer": old["rest"], "candidates": candidates, "source": source}
