"""Candidates drawn over the image, as thumbnails or side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np
from qtpy.QtCore import QEvent, QObject, QPoint, QPointF, QRect, QSize, Qt, Signal
from qtpy.QtGui import QColor, QHelpEvent, QImage, QMouseEvent, QPainter, QPen, QWheelEvent
from qtpy.QtWidgets import QSizePolicy, QToolTip, QWidget

from ...arrays import Array
from ..layers import OBJECT_COLOURS

_GAP = 4
_FILL = 0.4
# The least widths of a tile: with its whole name, a short one, only its count, and no caption.
_WIDE, _NARROW, _COUNTED, _BARE = 100, 58, 33, 28
_PICTURE_HEIGHT = 46


@dataclass(frozen=True)
class Tile:
    title: str
    detail: str
    tooltip: str
    labels: Array


@dataclass(frozen=True)
class Spread:
    """One plane of every candidate. `picture(rows, columns)` samples the image as 8-bit RGB.

    Objects have no `colours`: theirs follow from their numbers.
    """

    tiles: list[Tile]
    current: int
    picture: Callable[[Array, Array], Array]
    pixel_size: tuple[float, float]
    colours: dict[int, str] | None
    outline: bool


class Gallery(QWidget):
    """A grid of the candidates; a click picks one."""

    picked = Signal(int)
    # Drawing small pictures larger and scaling them down smooths them.
    oversampling = 2

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.spread: Spread | None = None
        self.accent = QColor()
        self._is_compact = False
        self._zoom = 1.0
        self._centre = np.array([0.5, 0.5])
        self._pictures: list[QImage] = []
        self._drawn_size = QSize()

    def show_spread(self, spread: Spread | None) -> None:
        self.spread = spread
        self.updateGeometry()
        self._redraw()

    def set_compact(self, compact: bool) -> None:
        """One row of small tiles, which leaves the room to a table."""
        self._is_compact = compact
        policy = QSizePolicy.Policy
        self.setSizePolicy(policy.Expanding, policy.Fixed if compact else policy.Expanding)

    def sizeHint(self) -> QSize:
        """No more than two rows of the smallest pictures: more candidates share that room."""
        is_tall = not self._is_compact and self.spread is not None and len(self.spread.tiles) > 3
        return QSize(0, (1 + is_tall) * self._row_height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def cells(self) -> list[QRect]:
        """Where the tiles are, in the grid that gives the largest pictures."""
        if self.spread is None:
            return []
        count = len(self.spread.tiles)
        extent = self._extent()

        def cell(columns: int) -> QSize:
            rows = ceil(count / columns)
            return QSize((self.width() + _GAP) // columns, (self.height() + _GAP) // rows)

        def magnification(columns: int) -> float:
            size = cell(columns)
            room = (size.height() - self._caption_height() - _GAP, size.width() - _GAP)
            return float(np.min(room / extent))

        most = max(min(count, self.width() // self._least_width()), 1)
        columns = max(range(1, most + 1), key=magnification)
        width, height = cell(columns).width(), cell(columns).height()
        used = min(height, self._tallest_cell(width, extent))
        return [
            QRect(index % columns * width, index // columns * used, width - _GAP, used - _GAP)
            for index in range(count)
        ]

    def _tallest_cell(self, width: int, extent: Array) -> int:
        return ceil(float((width - _GAP) * extent[0] / extent[1])) + self._caption_height() + _GAP

    def _extent(self) -> Array:
        assert self.spread is not None
        return np.multiply(self.spread.tiles[0].labels.shape, self.spread.pixel_size)

    def _row_height(self) -> int:
        return _PICTURE_HEIGHT + 2 * self.fontMetrics().height() + 2 + _GAP

    def _least_width(self) -> int:
        assert self.spread is not None
        rows, count = max(self.height() // self._row_height(), 1), len(self.spread.tiles)
        widths = (_COUNTED,) if self._is_compact else (_WIDE, _NARROW)
        return next((one for one in widths if self.width() // one * rows >= count), _BARE)

    def _caption_height(self) -> int:
        return 0 if self._least_width() == _BARE else 2 * self.fontMetrics().height() + 2

    def _picture_area(self, cell: QRect) -> QRect:
        return cell.adjusted(0, 0, 0, -self._caption_height())

    def _image_size(self, area: QSize) -> Array:
        """The height and width that the whole plane has on screen."""
        extent = self._extent()
        size: Array = extent * np.min((area.height(), area.width()) / extent) * self._zoom
        return np.maximum(size, 1)

    def _redraw(self) -> None:
        self._drawn_size = QSize()
        self.update()

    def _render(self, spread: Spread, area: QSize) -> list[QImage]:
        samples = []
        sides = (area.height(), area.width())
        density = max(self.oversampling, self.devicePixelRatioF())
        shape = spread.tiles[0].labels.shape
        for side, whole, centre, count in zip(
            sides, self._image_size(area), self._centre, shape, strict=True
        ):
            steps = max(round(min(side, whole) * density), 1)
            span = min(side / whole, 1)
            start = np.clip(centre - span / 2, 0, 1 - span)
            samples.append(((start + (np.arange(steps) + 0.5) / steps * span) * count).astype(int))
        ground = spread.picture(*samples)
        pictures = []
        for tile in spread.tiles:
            rgb = _overlay(ground, tile.labels[np.ix_(*samples)], spread)
            height, width, _ = rgb.shape
            picture = QImage(rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
            pictures.append(picture.copy())
            pictures[-1].setDevicePixelRatio(density)
        return pictures

    def paintEvent(self, event: object) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), self.palette().window())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        text = self.palette().windowText().color()
        faint = QColor(text)
        faint.setAlpha(170)
        if self.spread is None:
            painter.setPen(faint)
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Candidates appear here.")
            return
        cells = self.cells()
        size = self._picture_area(cells[0]).size()
        if size != self._drawn_size:
            self._pictures, self._drawn_size = self._render(self.spread, size), size
        line = self.fontMetrics().height()
        for index, (cell, tile) in enumerate(zip(cells, self.spread.tiles, strict=True)):
            ground = QColor(self.accent if index == self.spread.current else text)
            ground.setAlpha(110 if index == self.spread.current else 18)
            painter.fillRect(cell, ground)
            area, picture = self._picture_area(cell), self._pictures[index]
            spare = (size.toSizeF() - picture.deviceIndependentSize()) / 2
            painter.drawImage(QPointF(area.x() + spare.width(), area.y() + spare.height()), picture)
            lines = tile.title, tile.detail
            if self._is_compact:  # There is room for the count, and the name without its number.
                lines = tile.detail.split()[0], tile.title.partition(" ")[2]
            captions = zip(lines, (text, faint), strict=True)
            for row, (words, colour) in enumerate(captions if self._caption_height() else ()):
                box = QRect(cell.x() + 4, area.bottom() + 1 + row * line, cell.width() - 6, line)
                painter.setPen(colour)
                fitted = self.fontMetrics().elidedText(
                    words, Qt.TextElideMode.ElideRight, box.width()
                )
                painter.drawText(box, Qt.AlignmentFlag.AlignLeft, fitted)
            if index == self.spread.current:
                painter.setPen(QPen(self.accent, 2))
                painter.drawRect(cell.adjusted(1, 1, -1, -1))

    def _tile_at(self, point: QPoint) -> int | None:
        return next((i for i, cell in enumerate(self.cells()) if cell.contains(point)), None)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and (index := self._tile_at(event.position().toPoint())) is not None:
            self.picked.emit(index)

    def event(self, event: QEvent | None) -> bool:
        if isinstance(event, QHelpEvent) and self.spread is not None:
            index = self._tile_at(event.pos())
            tooltip = "" if index is None else self.spread.tiles[index].tooltip
            QToolTip.showText(event.globalPos(), tooltip, self)
            return True
        return super().event(event)


class SideBySide(Gallery):
    """Covers its parent, the canvas, with large tiles that zoom and pan together."""

    dismissed = Signal()
    oversampling = 1

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self._dragged_from = QPointF()
        self.setGeometry(canvas.rect())
        canvas.installEventFilter(self)

    def eventFilter(self, canvas: QObject | None, event: QEvent | None) -> bool:
        if isinstance(canvas, QWidget) and event is not None and event.type() == QEvent.Type.Resize:
            self.setGeometry(canvas.rect())
        return False

    def _tallest_cell(self, width: int, extent: Array) -> int:
        return self.height() + _GAP

    def _move(self, offset: QPointF) -> None:
        area = self._picture_area(self.cells()[0]).size()
        whole = self._image_size(area)
        margin = np.minimum((area.height(), area.width()) / whole, 1) / 2
        self._centre = np.clip(self._centre + (offset.y(), offset.x()) / whole, margin, 1 - margin)
        self._redraw()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is None or (index := self._tile_at(event.position().toPoint())) is None:
            return
        # The pixel under the pointer stays there.
        offset = event.position() - QPointF(self._picture_area(self.cells()[index]).center())
        zoom = float(np.clip(self._zoom * 1.002 ** event.angleDelta().y(), 1, 256))
        growth, self._zoom = zoom / self._zoom, zoom
        self._move(offset * (growth - 1))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        super().mousePressEvent(event)
        if event is not None:
            self._dragged_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is not None and self.spread is not None:
            self._move(self._dragged_from - event.position())
            self._dragged_from = event.position()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        self.dismissed.emit()


def _overlay(ground: Array, labels: Array, spread: Spread) -> Array:
    edge = np.zeros(labels.shape, bool)
    for side, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        differs = labels[side] != labels[other]
        edge[side] |= differs
        edge[other] |= differs
    rgb = ground.copy()
    if spread.colours is None:
        inside = labels != 0
        colours = 255 * np.take(OBJECT_COLOURS, labels[inside] - 1, axis=0, mode="wrap")
        share = np.where(edge[inside], 1, _FILL * (not spread.outline))[:, None]
        rgb[inside] = rgb[inside] * (1 - share) + colours * share
        return rgb
    for value, name in spread.colours.items():
        colour = np.array(QColor(name).getRgb()[:3], np.float32)
        inside = labels == value
        if not spread.outline:
            rgb[inside] = rgb[inside] * np.float32(1 - _FILL) + colour * _FILL
        rgb[inside & edge] = colour
    return rgb
