"""Nested dataclasses as named arrays, which can be stored with no pickle."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..models.arrays import Array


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
    return {"version": np.array(version), "json": np.frombuffer(text.encode(), np.uint8), **arrays}


def unpack(arrays: Mapping[str, Array], types: Iterable[type]) -> Any:
    """Undo `pack`, making only dataclasses of the given types."""
    named = {kind.__name__: kind for kind in types}

    def decode(entry: dict[str, Any]) -> Any:
        if "$array" in entry:
            return np.array(arrays[entry["$array"]], order="C")
        entry = {
            key: tuple(part) if isinstance(part, list) else part for key, part in entry.items()
        }
        return named[entry.pop("$type")](**entry) if "$type" in entry else entry

    return json.loads(arrays["json"].tobytes(), object_hook=decode)
