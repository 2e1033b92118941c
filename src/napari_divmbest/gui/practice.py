"""Each job's sample, and keeping samples from teaching the model of a user's folder."""

from dataclasses import replace

from ..io.project.records import Work
from . import PLUGIN
from .editor import Editor
from .folder.sample import sample_folder


def due_sample(editor: Editor) -> str:
    """That of the job in hand, by its key in napari.yaml."""
    return "nuclei" if editor.project.settings.objects else "micrograph"


def open_sample(editor: Editor) -> None:
    editor.viewer.open_sample(PLUGIN, due_sample(editor))


def sample_of(work: Work) -> str | None:
    """Which of our samples an image is, if any."""
    return next((picture.sample for picture in work.channels if picture.sample), None)


def is_in_sample_folder(editor: Editor) -> bool:
    return editor.project.batch.root == sample_folder().resolve()


def has_own_images(editor: Editor) -> bool:
    folder, works = sample_folder().resolve(), editor.project.images.values()
    others = (work for work in works if not (work.file and work.file.parent == folder))
    return not all(map(sample_of, others))


def leave_samples(editor: Editor) -> None:
    """Before a user's own folder is added."""
    if is_in_sample_folder(editor) or not has_own_images(editor):
        start_new_project(editor)
    samples = filter(sample_of, editor.project.images.values())
    editor.project.put(*(replace(work, is_excluded=True) for work in samples))


def start_new_project(editor: Editor) -> None:
    """In the same job. Unsaved work is offered again; if on samples alone, at the next start."""
    if not editor.project.images:
        return
    is_open, offered = editor.project.batch.is_open, list(editor.leftovers)
    was_practice = not has_own_images(editor)
    for layer in [*editor.own_layers, *editor.images.layers]:
        if layer in editor.viewer.layers:
            editor.viewer.layers.remove(layer)
    editor.open_project(None)
    editor.project.change_batch(is_open=is_open)
    if was_practice:
        editor.leftovers = offered
