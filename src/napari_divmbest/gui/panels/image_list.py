"""The list of images, with a thumbnail and the state of each."""

import html
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPixmap
from qtpy.QtWidgets import QListView

from ...errors import USER_ERRORS
from ...io.project.records import Work
from ..folder.job import FolderJob
from ..state.review import Outcome, State, address_of, by_doubt

_SIDE, _STRIPE = 40, 4
_MOST_THUMBNAILS = 300
_COLOURS = {
    State.FAILED: "#ef4444",
    State.PREDICTED: "#ff9f1c",
    State.NOT_RUN: "#80808080",
    State.TAUGHT: "#3d8bfd",
    State.ACCEPTED: "#22c55e",
    State.EXCLUDED: "#00000000",
}


class ImageRows(QAbstractListModel):
    """`order` has the images' ids. It holds still during a review, so that "next" keeps its sense.

    Only rows that are drawn get a thumbnail.
    """

    def __init__(self, job: FolderJob) -> None:
        super().__init__(job)
        self.job, self.project = job, job.project
        self.order: list[str] = []
        self.by_doubt = True
        self.runner = job.editor.runner(self)
        self._thumbnails: dict[str, tuple[Outcome | None, QImage]] = {}
        self._asked: set[str] = set()

    def arrange(self) -> None:
        works = list(self.project.images.values())
        works = by_doubt(works, self.job.outcomes) if self.by_doubt and self.job.outcomes else works
        self.beginResetModel()
        self.order = [work.id for work in works]
        self.endResetModel()

    def redraw(self, *_: object) -> None:
        if self.order:
            self.dataChanged.emit(self.index(0), self.index(len(self.order) - 1))

    def stop_loading(self, *_: object) -> None:
        self.runner.cancel()
        self._asked.clear()

    def rowCount(self, parent: object = None) -> int:
        return len(self.order)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if (work := self.project.images.get(self.order[index.row()])) is None:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{work.name}\n{self.describe(work)}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<b>{html.escape(work.name)}</b><br>{html.escape(self.describe(work))}"
        return self._icon(work) if role == Qt.ItemDataRole.DecorationRole else None

    def describe(self, work: Work) -> str:
        state, outcome = self.job.state_of(work.id), self.job.outcomes.get(work.id)
        parts = [state.value]
        if outcome and (outcome.state is state is State.PREDICTED):
            parts += [f"doubt {outcome.doubt:.0%}"] if outcome.doubt is not None else []
            parts.append(outcome.text)
        elif outcome and outcome.state is State.FAILED and state is not State.EXCLUDED:
            parts.append(outcome.text if state is State.FAILED else f"failed: {outcome.text}")
        elif address_of(work) is None:
            parts.append("in no file, so not in the tables")
        return " · ".join(filter(None, parts))

    def _icon(self, work: Work) -> QPixmap:
        outcome = self.job.outcomes.get(work.id)
        made_of, picture = self._thumbnails.get(work.id, (None, None))
        if (picture is None or made_of != outcome) and work.id not in self._asked:
            self._asked.add(work.id)
            make = partial(_thumbnail, work, outcome, self.project.batch.output)
            self.runner.start("", make, partial(self._keep, work.id, outcome))
        icon = QPixmap(_SIDE + 2 * _STRIPE, _SIDE)
        icon.fill(Qt.GlobalColor.transparent)
        with QPainter(icon) as painter:
            painter.fillRect(0, 0, _STRIPE, _SIDE, QColor(_COLOURS[self.job.state_of(work.id)]))
            painter.setOpacity(0.25 if work.is_excluded else 1)
            if picture is not None:
                painter.drawImage(2 * _STRIPE, (_SIDE - picture.height()) // 2, picture)
        return icon

    def _keep(self, image: str, outcome: Outcome | None, picture: QImage) -> None:
        self._asked.discard(image)
        self._thumbnails.pop(image, None)
        self._thumbnails[image] = outcome, picture
        if len(self._thumbnails) > _MOST_THUMBNAILS:
            del self._thumbnails[next(iter(self._thumbnails))]
        self.redraw()


class ImageList(QListView):
    def __init__(self, rows: ImageRows) -> None:
        super().__init__()
        self.setModel(rows)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(_SIDE + 2 * _STRIPE, _SIDE))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # With the focus, it would take the keys from napari.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if (bar := self.verticalScrollBar()) is not None:
            bar.valueChanged.connect(rows.stop_loading)

    def sizeHint(self) -> QSize:
        return QSize(200, 2 * _SIDE)


def _thumbnail(work: Work, outcome: Outcome | None, output: Path | None, _: object) -> QImage:
    """With the outlines that a run found, if any. An image that cannot be read has a blank one."""
    from ...io import read_image
    from ...io.overlays import as_colours, fitted, resized

    picture = QImage()
    try:
        if outcome and output and outcome.result.labels:
            picture.loadFromData(outcome.result.thumbnail(output), "JPEG")
        elif address := address_of(work):
            image = read_image(address[0], work.axes, image=address[1] or None).take("T", 0)
            plane = image.take("Z", image.length("Z") // 2)
            rgb = as_colours(resized(plane, fitted(plane, 3 * _SIDE))).astype(np.uint8)
            height, width = rgb.shape[:2]
            form = QImage.Format.Format_RGB888
            picture = QImage(rgb.tobytes(), width, height, 3 * width, form).copy()
    except USER_ERRORS:
        return picture
    smoothly = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return picture if picture.isNull() else picture.scaled(_SIDE, _SIDE, *smoothly)
