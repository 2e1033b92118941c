"""Nested dataclasses as named arrays, which can be stored with no pickle."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..arrays import Array


def pack(root: object, version: int) -> dict[str, Array]:
    """The arrays in `root`, and one more that holds all the rest as JSON."""
    arrays: dict[str, Array] = {}

    def encode(value: Any) -> dict[str, Any]:
        if is_dataclass(value):
            parts = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"$type": type(value).__name__, **parts}
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}

    text = json.dumps(root, default=encode)
    arrays["json"] = np.frombuffer(text.encode(), np.uint8)
    return {"version": np.array(version), "checksum": np.array(_checksum(arrays)), **arrays}


def unpack(arrays: Mapping[str, Array], types: Iterable[type]) -> Any:
    """Undo `pack`, making only dataclasses of the given types."""
    contents = {name: arrays[name] for name in arrays if name not in ("version", "checksum")}
    if _checksum(contents) != arrays["checksum"]:
        raise ValueError("its checksum is wrong")
    named = {kind.__name__: kind for kind in types}

    def decode(entry: dict[str, Any]) -> Any:
        if "$array" in entry:
            return np.array(contents[entry["$array"]], order="C")
        entry = {
            key: tuple(part) if isinstance(part, list) else part for key, part in entry.items()
        }
        return named[entry.pop("$type")](**entry) if "$type" in entry else entry

    return json.loads(contents["json"].tobytes(), object_hook=decode)


def _checksum(arrays: Mapping[str, Array]) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(
            f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes(), total
        )
    return total
