"""Saving the project under a name."""

import re
from pathlib import Path

from ..io.finding import without_suffixes
from ..io.project import SUFFIX
from ..io.project.records import Work
from ..io.project.storage import write_project
from ..outputs import check_spares_inputs, check_writable
from .editor import Editor


def check_output(editor: Editor, path: Path) -> None:
    """Refuse to write over any file that the project was made from."""
    check_writable(path)
    works = editor.project.images.values()
    check_spares_inputs(path, {file for work in works for file in work.files})


def name_beside_image(work: Work, ending: str) -> Path:
    """A name to suggest. Each of a file's several images has its own."""
    beside = next(iter(work.files), Path.cwd() / (work.name.replace("/", "_") or "project"))
    image = re.sub(r"\W+", "_", f" {work.image}") if work.image and ending != SUFFIX else ""
    return beside.with_name(without_suffixes(beside).name + image + ending)


def save_project(editor: Editor, path: Path) -> None:
    """Write the project as it is now, in the background."""
    project = editor.project
    if path.suffix != SUFFIX:
        raise ValueError(f"A project's name must end in {SUFFIX}.")
    if not project.images:
        raise ValueError("There is nothing to save yet. Open an image first.")
    check_output(editor, path)
    saved, revision = project.snapshot(), project.revision

    def done(left_out: list[str]) -> None:
        if project.batch.id == saved.batch.id:  # Another project may have been opened since.
            editor.project_file = path
            project.mark_saved(revision)
        if left_out:
            editor.complain(
                f'Saved {path.name}, without the pixels of "{left_out[0]}": they are in no file, '
                "and could not be copied. Open that image beside the project to go on with it."
            )
        else:
            editor.say(f"Saved {path.name}.")

    editor.chores.start("Saving", lambda _: write_project(path, saved), done)
