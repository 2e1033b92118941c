"""Finding the images of a batch, and giving each a name of its own."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import USER_ERRORS, describe
from ..outputs.atomic import LONGEST_NAME, short_name
from ..outputs.records import kind_of
from .drawings import is_drawing
from .images import SUFFIXES, ImageEntry, is_zarr, list_images

LABELS_ENDING, CLASSES_ENDING = "_labels", "_classes"

# Any other file may be an image, so it is listed even if it cannot be read.
_NOT_IMAGES = re.compile(
    r"\.(txt|md|rst|log|out|err|csv|tsv|json|xml|ya?ml|toml|ini|cfg|db|html?|pdf|svg|rtf|od[tsp]"
    r"|docx?|xlsx?|pptx?|py|ipynb|ijm|groovy|r|m|sh|bat|lnk|url|zip|roi|geojson|ilp|npz|divmbest"
    r"|md5|sha\d+|htd|nd|xmp|companion\.ome|pzfx?|prism|qpproj|qpdata|cppipe|cpproj|rmd|rdata|rds"
    r"|tar|tar\.gz|tgz|7z|rar|tmp|bak)$|^(readme|licen[sc]e|makefile|dicomdir)$",
    re.IGNORECASE,
)
# What systems and file servers leave in a folder. Their bins and thumbnails hold real images.
_LITTER = re.compile(
    r"^(\.|~\$)|(~|zone\.identifier|\.zarr\.partial)$"
    r"|^(@eadir|[#@]recycle|#snapshot|\$recycle\.bin|system volume information|__macosx|icon\r)$",
    re.IGNORECASE,
)
# In a name that a file gives to one of its images, as some file system would refuse it.
_UNSAFE = re.compile(r'[\\:*?"<>|\x00-\x1f]|^\.|[. ]$')
_LONGEST_STEM = LONGEST_NAME - len(f"{CLASSES_ENDING}.cutout.png")


@dataclass(frozen=True)
class Found:
    """One image of the file at `path`, or the `problem` that kept us from looking into it.

    `file` is the file's place in the tree that was searched. `position` names the image, if the
    file describes several. `name`, for its results, is relative, unique and has no suffix.
    """

    path: Path
    file: Path
    position: str = ""
    name: Path = Path()
    problem: str = ""

    @property
    def address(self) -> tuple[Path, str]:
        """A path and a position. A plate's field has a path of its own, and is quicker read so."""
        is_field = self.position and self.path.is_dir()
        return (self.path / self.position, "") if is_field else (self.path, self.position)


def find_images(sources: Sequence[Path], results: Path | None = None) -> list[Found]:
    """Whatever may be an image in these files, folders and plates. Names repeat their tree.

    Documents, hidden files, our own results, and labels within the folder `results` are left
    out. A source that is named outright is always listed, so a missing one is reported.
    """
    search = _Search(results)
    found: list[Found] = []
    for source, name in zip(sources, _distinct_names(sources), strict=True):
        is_root = len(sources) == 1 and source.is_dir() and not is_zarr(source)
        found += search.images_in(source, Path() if is_root else name)
    files = {(one.path, _folded(without_suffixes(one.file))) for one in found}
    uses = Counter(stem for _, stem in files)
    images, taken = [], set()
    for one in found:
        bare = without_suffixes(one.file)
        unique = wanted = (bare if uses[_folded(bare)] == 1 else one.file) / one.name
        number = 1
        while _folded(unique) in taken:
            number += 1
            unique = wanted.with_name(f"{wanted.name}_{number}")
        taken.add(_folded(unique))
        images.append(replace(one, name=_shortened(unique)))
    return images


def find_scribbles(folder: Path) -> Iterator[Path]:
    """Whatever may be scribbles in a folder, to any depth: also drawings, and labels of ours."""
    for entry in sorted(folder.iterdir()):
        if _LITTER.search(entry.name):
            continue
        if entry.is_dir() and not is_zarr(entry):
            yield from find_scribbles(entry)
        elif is_drawing(entry) or not _NOT_IMAGES.search(entry.name):
            yield entry


def by_number(name: str) -> tuple[list[str | int], str]:
    """A key that sorts names as people count.

    >>> sorted(["well 10", "well 2"], key=by_number)
    ['well 2', 'well 10']
    """
    parts = re.split(r"(\d+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def place_of(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, which holds when both are moved together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # They are on different drives.
        return path.resolve().as_posix()


def without_suffixes(name: Path) -> Path:
    for suffixes in (SUFFIXES, (".ome",)):
        endings = [suffix for suffix in suffixes if name.name[1:].lower().endswith(suffix)]
        if endings:
            name = name.with_name(name.name[: -max(map(len, endings))])
    return name


@dataclass
class _Search:
    """Links may lead in a circle, and several files may hold one image: each counts once."""

    results: Path | None
    visited: set[Path] = field(default_factory=set)
    listed: set[ImageEntry] = field(default_factory=set)
    held: dict[Path, list[ImageEntry]] = field(default_factory=dict)

    def images_in(self, path: Path, file: Path) -> Iterator[Found]:
        """Each `name` is that within its file."""
        real = Path(os.path.realpath(path))
        if real in self.visited:
            return
        self.visited.add(real)
        try:
            if is_zarr(path) or not path.is_dir():
                yield from self._images_of_file(path, real, file)
                return
            for entry in sorted(path.iterdir(), key=lambda one: by_number(one.name)):
                if not self._is_left_out(entry):
                    yield from self.images_in(entry, file / entry.name)
        except USER_ERRORS as error:
            yield Found(path, file if file.name else Path(real.name), problem=describe(error))

    def _images_of_file(self, path: Path, real: Path, file: Path) -> Iterator[Found]:
        own = self.held.get(real)
        if own is None:
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise ValueError(f"{path} is not a file.")
            entries, held = list_images(path), defaultdict(list)
            for entry in entries:
                for holder in entry.files:
                    held[holder].append(entry)
            own = held.pop(real, entries)
            self.held |= held
        for entry in own:
            if entry not in self.listed:
                self.listed.add(entry)
                parts = [_UNSAFE.sub("_", part) for part in entry.name.split("/") if part]
                yield Found(path, file, entry.name, Path(*parts * (len(own) > 1 or path.is_dir())))

    def _is_left_out(self, entry: Path) -> bool:
        if _LITTER.search(entry.name):
            return True
        if _NOT_IMAGES.search(entry.name) and not os.path.isdir(entry):  # noqa: PTH112 (no error)
            return True
        kind = kind_of(entry)
        if not any(f"{ending}." in entry.name for ending in (LABELS_ENDING, CLASSES_ENDING)):
            return kind not in (None, "", "written")  # `write_labels` may have saved an image.
        is_among_results = self.results and entry.parent.resolve().is_relative_to(self.results)
        return kind is not None or bool(is_among_results)


def _distinct_names(sources: Sequence[Path]) -> list[Path]:
    """Sources of one name, as in day1/A01.tif and day2/A01.tif, keep the folders that differ."""
    paths = [Path(os.path.normpath(source.absolute())) for source in sources]
    namesakes = defaultdict(set)
    for path in paths:
        namesakes[path.name].add(path.parts[1:-1])
    # It compares whole parts here, and unlike `commonpath` it takes paths on different drives.
    shared = {name: len(os.path.commonprefix([*ways])) for name, ways in namesakes.items()}  # noqa: RUF071
    return [Path(*path.parts[1 + shared[path.name] :]) for path in paths]


def _folded(name: Path) -> str:
    """A name as the file systems of Windows and macOS compare it."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _shortened(name: Path) -> Path:
    stem = os.fsencode(name.name)
    if len(stem) <= _LONGEST_STEM:
        return name
    ending = f"-{short_name(name.name)}"
    return name.with_name(stem[: _LONGEST_STEM - len(ending)].decode(errors="ignore") + ending)
