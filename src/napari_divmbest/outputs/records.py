"""What made a result, stored in the result itself with a checksum that shows any later edit.

The record is JSON. It goes where the format's readers pass over it, so it travels with the file
and is lost when another program saves it. Only a format with no such place has it in a file beside.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from .atomic import StrPath, short_name

# Results carry this name, so that a later run can tell them from a user's own files.
WRITER = "napari-divmbest"

_FORMAT = 1
_OPENING = f'{{"writer": "{WRITER}"'.encode()
_MOST_BYTES = 2**16 - 1  # of a ZIP file's comment
_PIECE = 2**20
_ATTRIBUTES = ".zattrs"


@cache
def our_version() -> str:
    from importlib.metadata import version

    return version(WRITER)


@dataclass(frozen=True)
class Record:
    """`source` is the fingerprint of the input. `details` is JSON; a path is cut to its name.

    Labels are of the `kind` "applied" (from a model alone), "segmented" (with strokes), "written"
    (handed to `write_labels`), "curated" (by hand) or "reviewed" (a batch's copy of those that a
    person accepted). Other files name their own kind.
    """

    kind: str
    source: str
    details: Mapping[str, Any] = field(default_factory=dict)
    version: str = field(default_factory=our_version)

    def __post_init__(self) -> None:
        object.__setattr__(self, "details", _without_paths(self.details))


def seal(finished: Path, record: Record, target: Path) -> None:
    """Store the record of a finished file or Zarr folder that is about to become `target`."""
    if finished.is_dir():
        attributes = _attributes(finished)
        ours = attributes.setdefault(WRITER, {})
        ours["record"] = _fields(record, _folder_checksum(finished, attributes))
        (finished / _ATTRIBUTES).write_text(json.dumps(attributes, indent=2))
        return
    slot = _slot_of(finished)
    if slot and not _tail(finished).endswith(slot.ending):
        slot = None
    length = finished.stat().st_size - (len(slot.ending) if slot else 0)
    fields = _fields(record, _checksum(finished, length)) | {"length": length}
    if slot is None:
        # The file that is still in place stays ours, should the job be killed now.
        earlier = _fields_beside(target) if target.is_file() else None
        _record_file(target).write_text(json.dumps([fields, *filter(None, [earlier])]))
        return
    with finished.open("rb+") as file:
        file.seek(length)
        file.write(slot.wrap(_text(fields)))


def read_record(path: StrPath) -> Record | None:
    """What made this file or Zarr folder; None unless we wrote it and it is unchanged since."""
    path = Path(path).resolve()
    try:
        if path.is_dir():
            attributes = _attributes(path)
            fields = attributes[WRITER]["record"]
            fields = fields["checksum"] == _folder_checksum(path, attributes) and fields
        else:
            slot = _slot_of(path)
            fields = (slot and _fields_within(path, slot)) or _fields_beside(path)
        if not fields:
            return None
        return Record(fields["kind"], fields["source"], fields["details"], fields["version"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def kind_of(path: Path) -> str | None:
    """The kind of result at `path`, or "" for a Zarr folder of ours that has no record.

    A folder is not checked for edits, which would mean reading all of it.
    """
    try:
        if path.is_dir():
            return str(_attributes(path)[WRITER].get("record", {}).get("kind", ""))
        return record.kind if path.is_file() and (record := read_record(path)) else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


@dataclass(frozen=True)
class _Slot:
    """The end of a file: its `ending` gives way to `wrap(record)`."""

    ending: bytes
    wrap: Callable[[bytes], bytes]


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


_PNG_END = _png_chunk(b"IEND", b"")
# By a file's first bytes.
_SLOTS = {
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"\x93NUMPY"): _Slot(b"", bytes),
    (b"\x89PNG",): _Slot(_PNG_END, lambda text: _png_chunk(b"tEXt", b"Source\0" + text) + _PNG_END),
    (b"PK\3\4",): _Slot(b"\0\0", lambda text: struct.pack("<H", len(text)) + text),
    (b"<!doctype html",): _Slot(b"", lambda text: b"<!-- " + text + b" -->\n"),
    (b'{\n  "',): _Slot(b"\n}\n", lambda text: b',\n  "record": ' + text + b"\n}\n"),
}


def _slot_of(path: Path) -> _Slot | None:
    with path.open("rb") as file:
        start = file.read(16)
    return next((slot for signs, slot in _SLOTS.items() if start.startswith(signs)), None)


def _fields(record: Record, checksum: str) -> dict[str, Any]:
    return {"writer": WRITER, "format": _FORMAT, **vars(record), "checksum": checksum}


def _without_paths(value: Any) -> Any:
    """Results are shared, and a whole path names the user."""
    if isinstance(value, Mapping):
        return {key: _without_paths(part) for key, part in value.items()}
    if isinstance(value, str) and (PureWindowsPath(value).root or value.startswith("~")):
        return PureWindowsPath(value).name
    return value


def _text(fields: Mapping[str, Any]) -> bytes:
    """ASCII, in which no file's name can end an HTML comment."""
    return json.dumps(fields).replace(">", "\\u003e").encode()


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _MOST_BYTES))
        return file.read()


def _fields_within(path: Path, slot: _Slot) -> Any:
    size, tail = path.stat().st_size, _tail(path)
    if _OPENING not in tail:
        return None
    fields, _ = json.JSONDecoder().raw_decode(tail[tail.rindex(_OPENING) :].decode("latin-1"))
    ending = slot.wrap(_text(fields))
    is_whole = tail.endswith(ending) and size == fields["length"] + len(ending)
    return is_whole and fields["checksum"] == _checksum(path, fields["length"]) and fields


def _fields_beside(path: Path) -> Any:
    try:
        known = json.loads(_record_file(path).read_bytes())
    except (OSError, ValueError):
        return None
    checksum = _checksum(path, path.stat().st_size)
    return next((fields for fields in known if fields["checksum"] == checksum), None)


def _record_file(path: Path) -> Path:
    return path.with_name(f".divmbest-{short_name(path.name)}.json")


def _checksum(path: Path, length: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, length, _PIECE):
            digest.update(file.read(min(_PIECE, length - start)))
    return digest.hexdigest()


def _attributes(folder: Path) -> Any:
    return json.loads((folder / _ATTRIBUTES).read_bytes())


def _folder_checksum(folder: Path, attributes: Mapping[str, Any]) -> str:
    ours = {key: value for key, value in attributes[WRITER].items() if key != "record"}
    digest = hashlib.sha256(json.dumps({**attributes, WRITER: ours}, sort_keys=True).encode())
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*")):
        path = folder / name
        if path.is_file() and name != _ATTRIBUTES and path.name != ".DS_Store":
            digest.update(f"{name!a} {_checksum(path, path.stat().st_size)}".encode())
    return digest.hexdigest()
