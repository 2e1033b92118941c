"""Finding the images of a batch, and giving each a name of its own."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import describe
from ..outputs import read_record
from ..outputs.atomic import LONGEST_NAME, short_name
from ..outputs.records import is_our_folder
from .images import SUFFIXES, is_zarr

LABELS_ENDING = "_labels"

# Any other file may be an image, so it is listed even if it cannot be read.
_NOT_IMAGES = re.compile(
    r"\.(txt|md|rst|log|out|err|csv|tsv|json|xml|ya?ml|toml|ini|cfg|db|html?|pdf|svg|rtf|od[tsp]"
    r"|docx?|xlsx?|pptx?|py|ipynb|ijm|groovy|r|m|sh|bat|lnk|url|zip|roi|geojson|ilp|npz|divmbest"
    r"|md5|sha\d+|htd|nd|xmp|companion\.ome)$|^(readme|licen[sc]e|makefile)$",
    re.IGNORECASE,
)
_LONGEST_STEM = LONGEST_NAME - len(f"{LABELS_ENDING}.ome.zarr")


@dataclass(frozen=True)
class Found:
    """`name` is relative and has no suffix. `problem` says why a folder could not be searched."""

    path: Path
    name: Path
    problem: str = ""


def find_images(sources: Sequence[Path], results: Path | None = None) -> list[Found]:
    """Whatever may be an image in these files, folders and plates. Names repeat their tree.

    Documents, hidden files, our own results, and labels within the folder `results` are left
    out. A source that is named outright is always listed, so a missing one is reported.
    """
    found: dict[str, Found] = {}
    searched: set[str] = set()
    for source in sources:
        is_root = len(sources) == 1 and source.is_dir() and source.suffix.lower() != ".zarr"
        name = Path(os.path.normpath(source.absolute())).name
        for one in _images_in(source, Path("" if is_root else name), results, searched):
            named = one if one.name.name else replace(one, name=Path(name))
            found.setdefault(os.path.realpath(one.path), named)
    uses = Counter(_folded(without_suffixes(one.name)) for one in found.values())
    images, taken = [], set()
    for one in found.values():
        bare = without_suffixes(one.name)
        unique = wanted = bare if uses[_folded(bare)] == 1 else one.name
        number = 1
        while _folded(unique) in taken:
            number += 1
            unique = wanted.with_name(f"{wanted.name}_{number}")
        taken.add(_folded(unique))
        images.append(replace(one, name=_shortened(unique)))
    return images


def place_of(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, which holds when both are moved together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # They are on different drives.
        return path.resolve().as_posix()


def without_suffixes(name: Path) -> Path:
    for suffixes in (SUFFIXES, (".ome",)):
        if name.suffix.lower() in suffixes:
            name = name.with_suffix("")
    return name


def _images_in(path: Path, name: Path, results: Path | None, searched: set[str]) -> Iterator[Found]:
    try:
        if is_zarr(path):
            yield from _images_in_zarr(path, name)
        elif not path.is_dir():
            yield Found(path, name)
        elif (real := os.path.realpath(path)) not in searched:  # Links may lead in a circle.
            searched.add(real)
            for entry in sorted(path.iterdir()):
                if not _is_left_out(entry, results):
                    yield from _images_in(entry, name / entry.name, results, searched)
    except OSError as error:
        yield Found(path, name, describe(error))


def _images_in_zarr(path: Path, name: Path) -> Iterator[Found]:
    from .ome_zarr import images_within

    try:
        images = images_within(path) or [path]
    except Exception:  # It fails again, and is reported, when it is read.
        images = [path]
    for image in images:
        inner = [part for part in image.relative_to(path).parts if part != ".."]
        yield Found(image, without_suffixes(name).joinpath(*inner) if inner else name)


def _is_left_out(entry: Path, results: Path | None) -> bool:
    if entry.name.startswith(".") or entry.name.endswith(".zarr.partial"):
        return True
    if _NOT_IMAGES.search(entry.name) and not os.path.isdir(entry):  # noqa: PTH112 (never raises)
        return True
    is_named_labels = f"{LABELS_ENDING}." in entry.name
    is_among_results = results is not None and entry.parent.resolve().is_relative_to(results)
    if is_named_labels and (is_among_results or is_our_folder(entry)):
        return True
    record = read_record(entry) if os.path.isfile(entry) else None  # noqa: PTH113
    return record is not None and (is_named_labels or record.kind != "written")


def _folded(name: Path) -> str:
    """A name as the file systems of Windows and macOS compare it."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _shortened(name: Path) -> Path:
    stem = os.fsencode(name.name)
    if len(stem) <= _LONGEST_STEM:
        return name
    ending = f"-{short_name(name)}"
    return name.with_name(stem[: _LONGEST_STEM - len(ending)].decode(errors="ignore") + ending)
