"""A control for each setting, with the range, unit and help that `settings.PARAMETERS` declares."""

from __future__ import annotations

import html
from collections.abc import Callable
from functools import partial
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from VesselStatLib.settings import PARAMETERS, Parameter, Settings

from ..segments import segmentIds, segmentName
from .signals import connect

# What a setting shows when Auto is first cleared. The others start at 1.
_FIRST_VALUES: dict[str, Any] = {"diameters": (1.0, 10.0), "ptile": 0.97, "c": 100.0}
_CHOICE_TITLES = {"mixture-mrf": "Mixture and MRF (Lu 2016)", "otsu-ensemble": "Otsu ensemble (Chang 2019)"}


def wrapped(text: str) -> str:
    """A tooltip that Qt breaks into lines, which it does only for rich text."""
    return f"<p>{html.escape(text)}</p>"


class Control:
    """The label and the widgets of one setting. Its widgets' names start with the setting's."""

    def __init__(self, name: str, onEdit: Callable[[], object], label: Any, field: Any) -> None:
        self.name, self.parameter = name, PARAMETERS[name]
        self.label, self.field, self._onEdit = label, field, onEdit
        self._row = qt.QHBoxLayout(field)
        self._row.setContentsMargins(0, 0, 0, 0)
        label.text = _("{label}:").format(label=_(self.parameter.label))
        label.toolTip = field.toolTip = wrapped(_(self.parameter.help))

    def _add(self, widget: Any, part: str, signal: str, stretch: int = 1) -> Any:
        widget.objectName = self.name + part
        self._row.addWidget(widget, stretch)
        connect(widget, signal, partial(self._edited, widget))
        return widget

    def _edited(self, widget: Any) -> None:
        self._onEdit()

    def value(self) -> Any:
        raise NotImplementedError

    def show(self, value: Any) -> None:
        raise NotImplementedError


class Choice(Control):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        box = qt.QComboBox()
        for choice in self.parameter.choices:
            box.addItem(_(_CHOICE_TITLES.get(choice, choice.capitalize())))
        self._box = self._add(box, "Box", "currentIndexChanged(int)")

    def value(self) -> str:
        return self.parameter.choices[self._box.currentIndex]

    def show(self, value: str) -> None:
        self._box.currentIndex = self.parameter.choices.index(value)


class Switch(Control):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._box = self._add(qt.QCheckBox(), "Box", "toggled(bool)")

    def value(self) -> bool:
        return self._box.checked

    def show(self, value: bool) -> None:
        self._box.checked = value


class Slider(Control):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        slider, span = ctk.ctkSliderWidget(), self.parameter.maximum - self.parameter.minimum
        slider.decimals = 2
        slider.minimum, slider.maximum = float(self.parameter.minimum), float(self.parameter.maximum)
        slider.singleStep, slider.pageStep = span / 100, span / 10
        self._slider = self._add(slider, "Slider", "valueChanged(double)")

    def value(self) -> float:
        return round(self._slider.value, self._slider.decimals)

    def show(self, value: float) -> None:
        if value != self.value():  # setting it under the mouse would make the handle jump
            self._slider.value = value


class Numbers(Control):
    """One spin box, or two for a range, with an Auto box if the setting's default is automatic."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        first = _FIRST_VALUES.get(self.name, 1)
        self._auto = None
        if getattr(Settings(), self.name) is None:
            self._auto = self._add(qt.QCheckBox(_("Auto")), "Auto", "toggled(bool)", 0)
        parts = (
            zip(("Low", "High"), first, strict=True) if self.parameter.kind == "range" else [("Box", first)]
        )
        signal = "valueChanged(int)" if self.parameter.kind == "int" else "valueChanged(double)"
        self._boxes = [self._add(_spinBox(self.parameter, value), part, signal) for part, value in parts]

    def _edited(self, widget: Any) -> None:
        if len(self._boxes) == 2 and self._boxes[0].value > self._boxes[1].value:  # one end pushes the other
            self._boxes[widget is self._boxes[0]].value = widget.value
        self._onEdit()

    def value(self) -> Any:
        if self._auto is not None and self._auto.checked:
            return None
        values = tuple(box.value for box in self._boxes)
        return values if len(values) == 2 else values[0]

    def show(self, value: Any) -> None:
        if self._auto is not None:
            self._auto.checked = value is None
        for box in self._boxes:
            box.enabled = value is not None
        if value is not None:
            for box, number in zip(self._boxes, value if isinstance(value, tuple) else (value,), strict=True):
                box.value = number


def _spinBox(parameter: Parameter, value: float) -> Any:
    if parameter.kind == "int":
        box = qt.QSpinBox()
        box.setRange(int(parameter.minimum), int(parameter.maximum))
    else:
        box, ends = qt.QDoubleSpinBox(), (parameter.minimum, parameter.maximum)
        # Enough decimals to show both ends, unless an end is only there to mean "above zero".
        box.decimals = next((n for n in (2, 3, 4) if all(round(end, n) == end for end in ends)), 3)
        smallest = max(parameter.minimum, 10**-box.decimals) if parameter.minimum > 0 else parameter.minimum
        box.setRange(float(smallest), float(parameter.maximum))
        box.singleStep = 0.01 if parameter.maximum <= 1 else 0.1
    box.value = value
    box.suffix = f" {_(parameter.unit)}" if parameter.unit else ""
    box.keyboardTracking = False
    box.minimumWidth = 70  # or its widest value would set the panel's width
    return box


class SettingsControls:
    """Every setting's control. Those with no place of their own in the .ui file go under Advanced."""

    def __init__(self, ui: Any, onEdit: Callable[[str], object]) -> None:
        self.controls: dict[str, Control] = {}
        advanced = ui.methodSettings.layout()
        advanced.setColumnStretch(1, 1)
        for row, (name, parameter) in enumerate(PARAMETERS.items()):
            kind = {"choice": Choice, "bool": Switch}.get(parameter.kind, Numbers)
            if hasattr(ui, f"{name}Field"):
                label, field = getattr(ui, f"{name}Label"), getattr(ui, f"{name}Field")
                kind = Slider if kind is Numbers else kind
            else:
                label, field = qt.QLabel(), qt.QWidget()
                advanced.addWidget(label, row, 0)
                advanced.addWidget(field, row, 1)
            self.controls[name] = kind(name, partial(onEdit, name), label, field)

    def show(self, settings: Settings) -> None:
        """Show the values of the chosen method's settings, and hide the other methods'."""
        for name, control in self.controls.items():
            control.show(getattr(settings, name))
            control.label.visible = control.field.visible = settings.method in control.parameter.methods


def listSegments(box: Any, node: slicer.vtkMRMLNode | None, chosen: str | None) -> str | None:
    """Fill a combo box with a segmentation's segments. Returns the ID that it then shows."""
    ids = segmentIds(node)
    wanted = [(segmentName(node, each), each) for each in ids]
    wasBlocked = box.blockSignals(True)
    if wanted != [(box.itemText(n), box.itemData(n)) for n in range(box.count)]:
        box.clear()
        for name, segmentId in wanted:
            box.addItem(name, segmentId)
    if ids:
        box.currentIndex = ids.index(chosen) if chosen in ids else 0
    box.blockSignals(wasBlocked)
    return ids[box.currentIndex] if ids else None
