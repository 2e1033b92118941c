"""Forms that magicgui builds from the fields of `Settings`."""

from dataclasses import Field, asdict, fields
from functools import partial
from typing import Any

from magicgui.widgets import Container, create_widget
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QLineEdit, QSlider, QWidget

from ...settings import Settings
from ..editor import Editor
from ..solving import Solver
from .parts import Panel, add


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
            if setting.metadata["advanced"] == advanced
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
        if advanced:
            defaults = partial(editor.project.change_settings, **asdict(Settings()))
            add(self.column, self.button("Restore defaults", "Reset every setting", defaults))
            self.column.addStretch()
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
