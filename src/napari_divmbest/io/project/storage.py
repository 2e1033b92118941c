"""A project as a JSON header and compressed arrays, in a zip archive or in a folder."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ...memory import require_memory
from ...objects.edits import Edit
from ...outputs import Record, atomic_path, writing
from .migration import from_version_1
from .records import Saved

VERSION = 2
HEADER = "header.json"
_ARRAYS = "arrays"
# A lazy image that is in no file is computed and copied up to these sizes.
_MOST_LAZY_BYTES, _MOST_LAZY_BYTES_UNASKED = 2**31, 2**26


def write_project(path: Path, saved: Saved) -> list[str]:
    """Returns the names of images that are in no file and too large to copy."""
    left_out = [
        picture.name
        for work in saved.images
        for picture in work.pictures
        if not picture.pixels.store(_MOST_LAZY_BYTES, recheck=True)
    ]
    header, arrays = _encode(saved, path.resolve().parent)
    guarded = writing(path, Record("project", ""), overwrite=True)
    with guarded as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(HEADER, header, zipfile.ZIP_DEFLATED)
        for name, content in arrays.items():
            archive.writestr(f"{_ARRAYS}/{name}", content)
    return left_out


def update_folder(folder: Path, saved: Saved) -> None:
    """Write only the arrays that are new. At every moment the folder holds a whole project."""
    for work in saved.images:
        for picture in work.pictures:
            picture.pixels.store(_MOST_LAZY_BYTES_UNASKED)
    header, arrays = _encode(saved, folder.resolve())
    present = {file.name for file in folder.glob(f"{_ARRAYS}/*")}
    new = {f"{_ARRAYS}/{name}": arrays[name] for name in arrays.keys() - present}
    for name, content in (new | {HEADER: header}).items():
        with atomic_path(folder / name) as draft:
            draft.touch(0o600)
            draft.write_bytes(content)
    for name in present - arrays.keys():
        (folder / _ARRAYS / name).unlink(missing_ok=True)


def read_project(path: Path) -> Saved:
    """Opens none of its images. Raises ValueError, naming the cause, if it is not whole."""
    if path.is_dir():
        with _refusing(path):
            return _decode(lambda name: (path / name).read_bytes(), path.resolve())
    folder = path.resolve().parent
    with path.open("rb") as file, _refusing(path), zipfile.ZipFile(file) as archive:
        require_memory(sum(member.file_size for member in archive.infolist()), "it")
        if HEADER in archive.namelist():
            return _decode(archive.read, folder)
        arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        header = json.loads(arrays.pop("header").tobytes())
        _check_version(header, 1)
        return _schema().validate_python(from_version_1(header, arrays), context={"folder": folder})


@cache
def _schema() -> TypeAdapter[Saved]:
    return TypeAdapter(Saved)


def _encode(saved: Saved, folder: Path) -> tuple[bytes, dict[str, bytes]]:
    arrays: dict[str, bytes] = {}
    fields = _schema().dump_python(saved, context={"folder": folder, "arrays": arrays})
    return json.dumps({"version": VERSION} | fields).encode(), arrays


def _decode(read: Callable[[str], bytes], folder: Path) -> Saved:
    @cache
    def read_array(name: str) -> bytes:
        return read(f"{_ARRAYS}/{name}") if name.isalnum() else b""

    header = json.loads(read(HEADER))
    _check_version(header, VERSION)
    saved = _schema().validate_python(header, context={"folder": folder, "read": read_array})
    for work in saved.images:
        for data in (*work.object_edits, *work.undone_edits):
            Edit.from_data(data, work.shape)  # refuses a damaged one
    return saved


def _check_version(header: dict[str, Any], expected: int) -> None:
    if header["version"] != expected:
        raise ValueError(
            f"it has format version {header['version']}, and this napari-divmbest reads "
            f"versions up to {VERSION}; update napari-divmbest"
        )


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "header"
        cause = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"Cannot open {path.name}: its {where} is damaged ({cause}).") from error
    except (ValueError, MemoryError) as error:
        raise ValueError(f"Cannot open {path.name}: {error}.") from error
    except Exception as error:  # zipfile, zlib and NumPy each fail in ways of their own
        raise ValueError(f"Cannot open {path.name}: it is damaged or not a project.") from error
