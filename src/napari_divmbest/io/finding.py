"""Finding the images of a batch, and giving each a name of its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from .images import SUFFIXES, is_image, is_zarr
from .labels import is_earlier_result

# Listed although they cannot be read, so that the report says to convert them.
_VENDORS_SUFFIXES = (".czi", ".nd2", ".lif", ".oib", ".oir", ".vsi", ".ims", ".h5", ".mrc", ".heic")


def find_images(sources: Sequence[Path], skipped: Path) -> dict[Path, Path]:
    """Each image in these files, folders and plates, with a relative name that has no suffix.

    Names repeat the tree of folders. The folder `skipped`, hidden files and earlier labels are
    left out. A source that is named outright is always listed, so a missing one is reported.
    """
    found: dict[Path, tuple[Path, Path]] = {}
    for source in sources:
        is_root = len(sources) == 1 and source.is_dir() and not is_zarr(source)
        name = Path() if is_root else Path(source.absolute().name)
        for image, relative in _images_in(source, name, skipped):
            found.setdefault(image.resolve(), (image, relative))
    # Case is ignored, as it is by the file systems of Windows and macOS.
    uses = Counter(str(without_suffixes(name)).lower() for _, name in found.values())
    names, taken = {}, set()
    for image, name in found.values():
        unique = wanted = (
            without_suffixes(name) if uses[str(without_suffixes(name)).lower()] == 1 else name
        )
        number = 1
        while str(unique).lower() in taken:
            number += 1
            unique = wanted.with_name(f"{wanted.name}_{number}")
        taken.add(str(unique).lower())
        names[image] = unique
    return names


def _images_in(path: Path, name: Path, skipped: Path) -> Iterator[tuple[Path, Path]]:
    if is_zarr(path):
        from .ome_zarr import images_within

        try:
            images = images_within(path) or [path]
        except Exception:  # It fails again, and is reported, when it is read.
            images = [path]
        for image in images:
            yield image, name if image == path else without_suffixes(name) / image.relative_to(path)
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            is_ours = entry.resolve() == skipped or entry.name.endswith(".zarr.partial")
            is_ours = is_ours or ("_labels." in entry.name and is_earlier_result(entry))
            is_file = is_image(entry) or entry.suffix.lower() in _VENDORS_SUFFIXES
            is_wanted = is_file or (entry.is_dir() and not entry.is_symlink())
            if is_wanted and not is_ours and not entry.name.startswith("."):
                yield from _images_in(entry, name / entry.name, skipped)
    else:
        yield path, name


def without_suffixes(name: Path) -> Path:
    for suffixes in (SUFFIXES, (".ome",)):
        if name.suffix.lower() in suffixes:
            name = name.with_suffix("")
    return name
