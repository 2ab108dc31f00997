"""The test host refuses what PythonQt and the real widgets would."""

import numpy as np
import pytest
from host import widgets
from host.pythonqt import SLOT_ERRORS, wrap
from PySide6 import QtWidgets

pytestmark = pytest.mark.usefixtures("host")


@pytest.mark.parametrize(
    ("kind", "misuse"),
    [
        (QtWidgets.QSpinBox, lambda box: box.value()),
        (QtWidgets.QSpinBox, lambda box: setattr(box, "valeu", 1)),
        (QtWidgets.QSpinBox, lambda box: setattr(box, "value", "1")),
        (QtWidgets.QSpinBox, lambda box: box.connect("valueChanged(double)", print)),
        (QtWidgets.QDoubleSpinBox, lambda box: box.setRange(np.float32(0), 1.0)),
        (QtWidgets.QComboBox, lambda box: box.addItem("a", userData="b")),
        (QtWidgets.QComboBox, lambda box: box.addItem("a", (1, 2))),
        (QtWidgets.QComboBox, lambda box: setattr(box, "count", 1)),
        (widgets.ctkCollapsibleButton, lambda button: button.setCollapsed(True)),
        (widgets.ctkCollapsibleButton, lambda button: button.HEADER),
        (widgets.ctkSliderWidget, lambda slider: slider.connect("valueChanged(int)", print)),
        (widgets.qMRMLNodeComboBox, lambda box: box.setNodeTypes([])),
    ],
)
def test_refused(kind, misuse):
    widget = wrap(kind())
    with pytest.raises((AttributeError, TypeError)):
        misuse(widget)


def test_an_exception_in_a_slot_is_recorded():
    button = wrap(QtWidgets.QPushButton())
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    assert "ZeroDivisionError" in SLOT_ERRORS.pop()


def test_a_misspelt_property_in_the_ui_file_is_refused(host, tmp_path):
    text = (host.folder.parent / "Resources/UI/VesselStat.ui").read_text(encoding="utf-8")
    (tmp_path / "bad.ui").write_text(text.replace("noneEnabled", "noneEnable"), encoding="utf-8")
    with pytest.raises(AttributeError, match="noneEnable"):
        widgets.loadUi(str(tmp_path / "bad.ui"))
