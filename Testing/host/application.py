"""What a scripted module finds around it in Slicer: `qt`, `ctk`, `slicer.app`, its base classes, a scene."""

import importlib.util
import os
import sys
import tempfile
import unittest
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from . import widgets
from .pythonqt import module, unwrap, wrap

MODULE_FOLDER = Path(__file__).parents[2] / "VesselStat"
# Every one of these has the members used on it in Qt 5.15 too.
QT_WIDGETS = (
    "QApplication QCheckBox QComboBox QDoubleSpinBox QHBoxLayout QLabel QSpinBox QTableWidgetItem QWidget"
)


class qMRMLLayoutManager(QtCore.QObject):
    def mrmlSliceLogics(self):
        return vtk.vtkCollection()

    def resetThreeDViews(self):
        pass


class qSlicerApplication(QtCore.QObject):
    startupCompleted = QtCore.Signal()
    defaultScenePath = tempfile.gettempdir()
    _layoutManager = None

    def layoutManager(self):
        self._layoutManager = self._layoutManager or qMRMLLayoutManager()
        return self._layoutManager

    def processEvents(self):
        QtWidgets.QApplication.processEvents()


class qSlicerScriptedLoadableModule(QtCore.QObject):
    pass


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass

    def onReload(self):
        Host.current.reload()


class ScriptedLoadableModuleTest(unittest.TestCase):
    pass


def makeScene(folder):
    """A scene with the singletons, layouts and node classes that the application gives its own."""
    scene, application = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
    cache, manager = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(folder))
    manager.SetCacheManager(cache)
    scene.SetDataIOManager(manager)
    scene.SetCacheManager(cache)
    Path(folder, "share", "ColorFiles").mkdir(parents=True, exist_ok=True)
    application.SetHomeDirectory(str(folder))
    application.SetShareDirectory("share")
    application.SetMRMLScene(scene)
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
    logics = [application]
    for kind in (
        "MRMLLayout",
        "SlicerColor",
        "SlicerMarkups",
        "SlicerSegmentationsModule",
        "SlicerVolumeRendering",
    ):
        logics.append(getattr(slicer, f"vtk{kind}Logic")())
        logics[-1].SetMRMLApplicationLogic(application)
        logics[-1].SetMRMLScene(scene)
    for name, plane in (("Red", "Axial"), ("Yellow", "Sagittal"), ("Green", "Coronal")):
        logics.append(slicer.vtkMRMLSliceLogic())
        logics[-1].SetMRMLApplicationLogic(application)
        logics[-1].SetMRMLScene(scene)
        view = scene.GetSingletonNode(name, "vtkMRMLSliceNode")
        logics[-1].SetSliceNode(view)
        view.SetDefaultOrientation(plane)
        view.SetOrientation(plane)
    camera = slicer.vtkMRMLCameraNode()
    camera.SetLayoutName("1")
    scene.AddNode(camera)
    return scene, logics


class Host:
    """The application, with the module loaded from `folder`. A process has one."""

    current = None

    def __init__(self, folder=MODULE_FOLDER, *, cache):
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
        Host.current, self.folder = self, Path(folder)
        self.qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.scene, self.logics = makeScene(cache)
        self.editor = widgets.qMRMLSegmentEditorWidget()
        self.samples, self.errors, self.installs = {}, [], []
        self.selectedModule, self.chosenPath, self.installFailure = "VesselStat", "", None
        self._widget = self.window = None
        self._oldWindows = []  # Slicer, too, only hides the controls of a reloaded module
        self._install()
        sys.path.append(str(self.folder))
        self._load()
        self.description = qSlicerScriptedLoadableModule()
        self.instance = self.module.VesselStat(wrap(self.description))
        unwrap(slicer.app).startupCompleted.emit()

    @property
    def widget(self):
        """The module's widget, which is made when it is first asked for."""
        if self._widget is None:
            self.window = QtWidgets.QWidget()
            QtWidgets.QVBoxLayout(self.window).setContentsMargins(0, 0, 0, 0)
            self._widget = self.module.VesselStatWidget(wrap(self.window))
            self._widget.setup()
            self._widget.enter()
            self.window.show()
        return self._widget

    def unload(self):
        """As quitting does."""
        if self._widget:
            self._widget.cleanup()
            self._oldWindows.append(self.window)
            self.window.hide()
        self._widget = None

    def reload(self):
        self._load()
        self.unload()

    def _load(self):
        spec = importlib.util.spec_from_file_location("VesselStat", self.folder / "VesselStat.py")
        self.module = sys.modules["VesselStat"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.module)

    def _install(self):
        dialog = SimpleNamespace(
            getSaveFileName=lambda parent, title, start, kinds: self.chosenPath,
            getOpenFileName=lambda parent, title, start, kinds: self.chosenPath,
        )
        classes = {name: getattr(QtWidgets, name) for name in QT_WIDGETS.split()}
        sys.modules["qt"] = module(
            "qt", Qt=QtCore.Qt, QTimer=QtCore.QTimer, QIcon=QtGui.QIcon, QFileDialog=dialog, **classes
        )
        sys.modules["ctk"] = module("ctk", ctkSliderWidget=widgets.ctkSliderWidget)
        bases = (ScriptedLoadableModule, ScriptedLoadableModuleTest, ScriptedLoadableModuleWidget)
        _provide("slicer.ScriptedLoadableModule", **{base.__name__: base for base in bases})
        _provide("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
        _provide("slicer.packaging", pip_ensure=self._pipEnsure)
        _provide("SampleData", SampleDataLogic=SimpleNamespace(registerCustomSampleDataSource=self._register))
        slicer.app, slicer.mrmlScene = wrap(qSlicerApplication()), self.scene
        slicer.modules = SimpleNamespace(sampledata=object())
        # The rest of slicer.util is the real one.
        slicer.util.loadUI = lambda path: wrap(widgets.loadUi(path))
        slicer.util.mainWindow = lambda: wrap(self.window)
        slicer.util.errorDisplay = lambda text, windowTitle=None: self.errors.append(text)
        slicer.util.selectModule = lambda name: setattr(self, "selectedModule", name)
        slicer.util.getModuleWidget = self._moduleWidget

    def _moduleWidget(self, name):
        return (
            self.widget
            if name == "VesselStat"
            else {"SegmentEditor": SimpleNamespace(editor=wrap(self.editor))}[name]
        )

    def _pipEnsure(self, requirements, *, requester):
        self.installs.append(requirements)
        if self.installFailure:
            raise self.installFailure

    def _register(self, *, category, sampleName, uris, nodeNames, customDownloader, thumbnailFileName):
        assert isinstance(uris, str), "SampleDataSource takes the length of its uris"
        assert Path(thumbnailFileName).is_file()
        self.samples[sampleName] = customDownloader


def _provide(name, **members):
    sys.modules[name] = made = ModuleType(name)
    vars(made).update(members)
