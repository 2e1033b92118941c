"""The first step: opening an image, a project or a sample, and choosing among the images."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from ...io.project import SUFFIX
from ..editor import Editor
from ..practice import open_sample
from .parts import Choice, Panel, add
from .steps import Step


def ask_for_project(panel: Panel) -> Path | None:
    path, _ = QFileDialog.getOpenFileName(panel, "Open a project", "", f"Project (*{SUFFIX})")
    return Path(path) if path else None


class OpenStep(Step):
    project_chosen = Signal(object)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor, "Image")
        self.image = Choice("The image on show. Each has its own strokes and labels.")
        self.image.setPlaceholderText("none yet")
        self.image.chosen.connect(lambda image: editor.attempt(partial(self.project.show, image)))
        self.open = self.menu_button("Open", "You can also drag a file in", self._fill_sources)
        self.more = self.menu_button("…", "Bring back layers, or remove work", self._fill_menu)
        self.heading.addWidget(self.image, 1)
        add(self.heading, self.open, self.more)
        editor.changed.connect(self.refresh)

    def refresh(self) -> None:
        project = self.project
        self.image.offer([(work.name, work.id) for work in project.images.values()], project.shown)

    def due(self) -> QWidget | None:
        return self.open if self.editor.images.source is None else None

    def _fill_sources(self, menu: QMenu) -> None:
        self.add_action(menu, "An image…", self._open_file)
        self.add_action(menu, "An OME-Zarr or DICOM folder…", self._open_folder)
        self.add_action(menu, "A project…", self._open_project)
        self.add_action(menu, "A sample", partial(open_sample, self.editor))

    def _open_file(self) -> None:
        beside = next((str(file.parent) for file in self.project.work.files), "")
        if path := QFileDialog.getOpenFileName(self, "Open an image", beside)[0]:
            self.editor.open_image(Path(path))

    def _open_folder(self) -> None:
        if folder := self.ask_for_folder("Open an OME-Zarr or DICOM folder", Path.cwd()):
            self.editor.open_image(folder)

    def _open_project(self) -> None:
        if path := ask_for_project(self):
            self.project_chosen.emit(path)

    def _fill_menu(self, menu: QMenu) -> None:
        editor, work = self.editor, self.project.work
        again = partial(editor.show, again=True)
        self.add_action(menu, "Bring back deleted layers", again, enabled=bool(work.id))
        for result in editor.labels.closed_results():
            discard = partial(self.project.discard_result, result)
            self.add_action(menu, f'Discard "{result.name}" for good', discard)
        self.add_action(
            menu, "Remove the image from the project", self._remove, enabled=bool(work.id)
        )

    def _remove(self) -> None:
        question = "Its strokes and labels go with it. Its file stays. Remove the image?"
        if self.project.work.is_blank or self.confirm("Remove the image", question):
            self.editor.images.remove_image()
