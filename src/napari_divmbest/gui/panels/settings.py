"""The Settings drawer, whose forms magicgui builds from the fields of `Settings`."""

from dataclasses import Field, fields
from functools import partial
from typing import Any

from magicgui.widgets import Container, create_widget
from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QLineEdit, QSizePolicy, QSlider, QWidget

from ...settings import Settings
from ..editor import Editor
from ..solving import Solver
from .drawers import Fold
from .parts import Panel, add, label, row

# The job, and the painting step, set these.
_OF_THE_JOB = ("objects", "border")


def _control(setting: Field[Any]) -> Any:
    about = setting.metadata
    options = {name: about[name] for name in ("min", "max", "step") if name in about}
    kind = None
    if "choices" in about:
        options["choices"] = [(text, value) for value, text in about["choices"].items()]
    elif isinstance(setting.default, float) and not about["advanced"]:
        kind = "FloatSlider"
    return create_widget(
        setting.default,
        name=setting.name,
        label=about["label"],
        widget_type=kind,
        options=options | {"tooltip": about["help"]},
    )


class SettingsForm(Panel):
    """Either the plain settings or the advanced ones."""

    def __init__(self, editor: Editor, solver: Solver, *, advanced: bool) -> None:
        super().__init__(editor)
        self.solver = solver
        self.controls = {
            setting.name: _control(setting)
            for setting in fields(Settings)
            if setting.metadata["advanced"] == advanced and setting.name not in _OF_THE_JOB
        }
        self.setObjectName("advanced" if advanced else "plain")
        self._shown: Settings | None = None
        self._form = Container(widgets=list(self.controls.values()))
        self._form.margins = (0, 0, 0, 0)
        self._form.native.layout().setSpacing(3 if advanced else 1)
        add(self.column, self._form.native)
        for name, control in self.controls.items():
            self._connect(name, control)
        for child in self.findChildren(QWidget):
            if isinstance(child, QSlider | QComboBox | QAbstractSpinBox):
                child.installEventFilter(self)
            if isinstance(child, QComboBox):  # with the focus, it would swallow the , and . keys
                child.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        editor.changed.connect(self.refresh)

    def _connect(self, name: str, control: Any) -> None:
        native, change = control.native, partial(self._change, name)
        if isinstance(native, QLineEdit):
            native.editingFinished.connect(change)
            return
        control.changed.connect(lambda _: change())
        if isinstance(native, QAbstractSpinBox):
            native.setKeyboardTracking(False)
        if slider := native.findChild(QSlider):
            slider.sliderReleased.connect(change)
            slider.setPageStep(max(slider.maximum() // 16, 1))

    def _change(self, name: str) -> None:
        if self._shown is None:
            return
        value, slider = self.controls[name].value, self.controls[name].native.findChild(QSlider)
        if slider:
            value = round(value, 2)  # what its readout shows
        if slider and slider.isSliderDown():
            if name == "diversity":
                self.solver.slide_diversity(value)
        elif name == "diversity":
            self.editor.attempt(partial(self.solver.release_diversity, value))
        else:
            self.editor.attempt(partial(self.project.change_settings, **{name: value}))

    def refresh(self) -> None:
        settings = self.project.settings
        if settings is not self._shown:
            self._shown = None
            for name, control in self.controls.items():
                control.value = getattr(settings, name)
            self._shown = settings

    def eventFilter(self, control: QObject | None, event: QEvent | None) -> bool:
        """Scrolling past a control must not change it."""
        if event is not None and event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False


class SettingsPanel(Panel):
    """The plain settings, and under a folded heading those in the papers' words."""

    resized = Signal()

    def __init__(self, editor: Editor, solver: Solver) -> None:
        super().__init__(editor)
        plain, advanced = (SettingsForm(editor, solver, advanced=one) for one in (False, True))
        self.controls = plain.controls | advanced.controls
        self.live = self.tick_box(
            "Live", "Update the candidates after every stroke", partial(setattr, solver, "live")
        )
        self.live.setChecked(solver.live)
        self.fold = Fold("Advanced", "Deep features, and the methods of the papers", self._unfold)
        self.advanced = Panel(editor)
        symbols = (
            "In the papers, Candidates is M and Clique size is K. Diversity multiplies lambda."
        )
        add(self.advanced.column, advanced, label(symbols, name="faint", wrap=True))
        self.advanced.hide()
        defaults = self.button("Restore defaults", "Reset every setting", self._restore_defaults)
        add(self.column, plain, line := row(self.live, defaults), self.fold, self.advanced)
        line.setStretch(0, 1)
        self.column.addStretch()

    def _unfold(self, on: bool) -> None:
        self.advanced.setVisible(on)
        policy = QSizePolicy.Policy
        self.setSizePolicy(policy.Preferred, policy.Expanding if on else policy.Preferred)
        self.resized.emit()

    def _restore_defaults(self) -> None:
        self.project.change_settings(**{name: getattr(Settings(), name) for name in self.controls})
