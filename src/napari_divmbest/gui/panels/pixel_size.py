"""The size of a pixel, as the file states it or the user corrects it."""

from functools import partial

from qtpy.QtWidgets import QLineEdit

from ...segmentation.axes import MICROMETERS, ROLES
from ..editor import Editor
from ..painting import set_pixel_size
from .parts import Choice, Panel, add, captioned, label

_SYMBOLS = {"angstrom": "Å", "nanometer": "nm", "micrometer": "µm", "millimeter": "mm"}
_SMALLEST, _LARGEST = 1e-9, 1e9


class PixelSizePanel(Panel):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.sizes = {role: QLineEdit() for role in "ZYX"}
        self._times = label("\N{MULTIPLICATION SIGN}")
        for role, field in self.sizes.items():
            field.setToolTip(f"A pixel's {ROLES[role]}, at the finest level")
            field.editingFinished.connect(partial(self._typed, role))
        self.unit = Choice("The unit of these numbers. Choosing another does not convert them.")
        self.unit.chosen.connect(lambda _: editor.attempt(self._set))
        depth, height, width = self.sizes.values()
        sizes = depth, self._times, height, label("\N{MULTIPLICATION SIGN}"), width
        line = captioned("Pixel size", *sizes)
        line.setStretch(1, 0)
        add(self.column, line, captioned("Unit", self.unit))
        self._shown: dict[str, float] = {}

    def refresh(self) -> None:
        source, unit, self._shown = self.editor.images.source, None, {}
        if source is not None:
            image = source.stacks[0]
            self._shown = dict(zip(image.space_axes, source.canvas(0).spacing, strict=True))
            unit = image.units[image.axes.index("X")]
        for role, field in self.sizes.items():
            field.setText(f"{self._shown[role]:.4g}" if role in self._shown else "")
            field.setCursorPosition(0)
        for part in (self.sizes["Z"], self._times):
            part.setVisible("Z" in self._shown)
        units = [
            (_SYMBOLS.get(name, name), name) for name in MICROMETERS if name in (*_SYMBOLS, unit)
        ]
        self.unit.offer([("not known", None), *units], unit)
        self.setEnabled(source is not None)

    def _typed(self, role: str) -> None:
        if self.sizes[role].isModified():
            self.sizes[role].setModified(False)
            self.editor.attempt(partial(self._resize, role, self.sizes[role].text()))
            self.refresh()

    def _resize(self, role: str, text: str) -> None:
        """Square pixels stay square when their height is typed, so one number is enough."""
        try:
            size = float(text.replace(",", "."))
        except ValueError:
            size = 0
        if not _SMALLEST <= size <= _LARGEST:
            raise ValueError(f'A pixel size is a positive number, such as 0.65, and not "{text}".')
        is_square = self._shown["Y"] == self._shown["X"]
        self._shown |= dict.fromkeys("YX" if role == "Y" and is_square else role, size)
        self._set()

    def _set(self) -> None:
        set_pixel_size(self.editor, list(self._shown.values()), self.unit.value)
