"""What a file leaves to the user: which of its images, and whatever the reader assumed."""

from pathlib import Path

from ..io import list_images
from ..io.project.records import Work
from .editor import Editor


def file_of(work: Work) -> Path | None:
    """The file that holds this image among others."""
    return next(iter(work.files), None) if work.image else None


def image_names(work: Work) -> list[str]:
    return [entry.name for entry in list_images(path)] if (path := file_of(work)) else []


def is_one_of_several(editor: Editor) -> bool:
    """Whether the image on show was read for want of a choice, and the others are not listed."""
    return editor.images.stated.among > 1 and len(_listed(editor)) == 1


def add_all(editor: Editor) -> None:
    """List every image of the file on show. None is read until it is shown."""
    listed, names = _listed(editor), image_names(editor.project.work)
    editor.project.put(*(_sibling(editor.project.work, one) for one in names if one not in listed))
    editor.say(f"The list beside Image now has all {len(names)}.")


def choose(editor: Editor, name: str) -> None:
    """Show another of the file's images, in place of one that was only read as its first."""
    project, work, listed = editor.project, editor.project.work, _listed(editor)
    chosen = listed.get(name) or _sibling(work, name)
    if chosen is not work and work.is_blank and is_one_of_several(editor):
        editor.images.remove_image()
    project.put(chosen)
    project.show(chosen.id)


def notes(editor: Editor) -> list[str]:
    """What the reader had to assume, but for sizes that the user has set since."""
    source = editor.images.source
    if source is None:
        return []
    image = source.stacks[0]
    is_sized = all(image.units[image.axes.index(role)] for role in image.space_axes)
    return [
        note
        for note in editor.images.stated.notes
        if not (is_sized and ("slice spacing" in note or "pixel size" in note))
    ]


def _listed(editor: Editor) -> dict[str | None, Work]:
    path, works = file_of(editor.project.work), editor.project.images.values()
    return {work.image: work for work in works if path and file_of(work) == path}


def _sibling(work: Work, name: str) -> Work:
    path = work.files[0]
    return Work(f"{path.name} [{name}]", file=path, image=name, axes=work.axes)
