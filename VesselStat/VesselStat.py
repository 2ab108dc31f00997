"""What Slicer loads. The module itself is in VesselStatSlicer, and the methods are in VesselStatLib."""

# ruff: noqa: E402 (the path has to be set before the imports)

import sys
from pathlib import Path
from typing import Any

# Installed, the library is beside this file. In a clone it is one folder up.
_HERE = Path(__file__).resolve().parent
if not (_HERE / "VesselStatLib").is_dir() and str(_HERE.parent) not in sys.path:
    sys.path.insert(0, str(_HERE.parent))

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule
from VesselStatSlicer import RESOURCES
from VesselStatSlicer.logic import VesselStatLogic
from VesselStatSlicer.panel.widget import VesselStatWidget
from VesselStatSlicer.sample import registerSample
from VesselStatSlicer.selftest import VesselStatTest

__all__ = ["VesselStat", "VesselStatLogic", "VesselStatTest", "VesselStatWidget"]


class VesselStat(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("VesselStat")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = []
        parent.contributors = ["The VesselStat contributors"]
        parent.icon = qt.QIcon(self.resourcePath("Icons/VesselStat.png"))
        parent.helpText = _(
            "<p>Segments the vessels of an angiogram: choose a volume and press Apply. Then move "
            "Sensitivity to find more or fewer vessels. Research software, not a medical device.</p>"
            "<p>The methods follow:</p><ul>"
            "<li>Lu et al., A vessel segmentation method for multi-modality angiographic images based on "
            "multi-scale filtering and statistical models. BioMedical Engineering OnLine, 2016. "
            '<a href="https://doi.org/10.1186/s12938-016-0241-7">doi:10.1186/s12938-016-0241-7</a></li>'
            "<li>Chang, Improving the Otsu method for MRA image vessel extraction via resampling and "
            "ensemble learning. Healthcare Technology Letters, 2019. "
            '<a href="https://doi.org/10.1049/htl.2018.5031">doi:10.1049/htl.2018.5031</a></li></ul>'
        )
        parent.acknowledgementText = _(
            "If you publish results, please cite the paper of the method you used."
        )
        slicer.app.connect("startupCompleted()", registerSample)
        registerSample()  # start-up is long over for a module that is dropped on a running Slicer

    def resourcePath(self, filename: str) -> str:
        return str(RESOURCES / filename)
