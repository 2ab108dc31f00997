"""The panel. The parameter node holds every choice: controls write to it, and `refresh` shows it."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from VesselStatLib.errors import VesselStatError
from VesselStatLib.files.atomic import replacing
from VesselStatLib.settings import OTSU_ENSEMBLE, Settings

from .. import RESOURCES, mip, record, segments, views
from ..inputs import checkVolume, firstScan
from ..jobs import Output
from ..logic import VesselStatLogic
from ..nodes import nodesOfClass
from ..state import State, parameterNode
from .controls import SettingsControls, listSegments
from .dialogs import askWhatToOpen, askWhereToSave
from .live import LiveRun
from .results import ResultSection
from .runner import Runner
from .signals import Observers, connect, sentence

# Slicer's node selectors follow the scene at priorities from -10 to 10.
BEFORE_SELECTORS, AFTER_SELECTORS = 100.0, -100.0


class VesselStatWidget(ScriptedLoadableModuleWidget):
    def resourcePath(self, filename: str) -> str:
        return str(RESOURCES / filename)

    def setup(self) -> None:
        super().setup()
        panel = slicer.util.loadUI(self.resourcePath("UI/VesselStat.ui"))
        self.layout.addWidget(panel)
        self.logic = VesselStatLogic()
        self._isShowing, self._sceneChanges = False, 0
        self._sceneObservers, self._nodeObservers = Observers(), Observers()
        # Scene events come while the scene is half changed, and in bursts: refresh once, afterwards.
        self._refreshTimer = qt.QTimer()
        self._refreshTimer.setSingleShot(True)
        connect(self._refreshTimer, "timeout()", self.refresh)

        self._settings = SettingsControls(slicer.util.childWidgetVariables(panel), self._onSetting)
        self.ui = ui = slicer.util.childWidgetVariables(panel)  # now with the settings' own controls
        self.runner = Runner(ui, self._refreshSoon)
        self.live = LiveRun(self.runner, self._onResult, self._refreshSoon)
        self._results = ResultSection(ui, self.runner)
        self._selectors = {
            name: getattr(ui, f"{name}Selector") for name in ("volume", "region", "points", "output")
        }
        for name, selector in self._selectors.items():
            selector.setMRMLScene(slicer.mrmlScene)
            connect(selector, "currentNodeChanged(vtkMRMLNode*)", partial(self._onNodeChosen, name))
        connect(ui.regionSegmentBox, "currentIndexChanged(int)", self._onRegionSegment)
        connect(ui.vesselnessBox, "toggled(bool)", lambda: self._change(vesselness=ui.vesselnessBox.checked))
        connect(
            ui.projectionsBox, "toggled(bool)", lambda: self._change(projections=ui.projectionsBox.checked)
        )
        connect(
            ui.drawRegionButton, "clicked()", lambda: self._change(region=views.drawRegion(self.state.volume))
        )
        connect(ui.placePointButton, "clicked()", self._onPlacePoint)
        connect(ui.defaultsButton, "clicked()", self._onRestoreDefaults)
        connect(ui.loadSettingsButton, "clicked()", self._onLoadSettings)
        connect(ui.saveSettingsButton, "clicked()", self._onSaveSettings)
        connect(ui.applyButton, "clicked()", self._onApply)

        scene, observe = slicer.mrmlScene, self._sceneObservers.add
        observe(scene, scene.StartCloseEvent, self._letGo)
        observe(scene, scene.NodeAddedEvent, self._refreshSoon)
        # Loading and closing a scene are batches.
        for event in (scene.NodeAboutToBeRemovedEvent, scene.StartBatchProcessEvent):
            observe(scene, event, partial(self._countSceneChanges, 1), BEFORE_SELECTORS)
        for event in (scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            observe(scene, event, partial(self._countSceneChanges, -1), AFTER_SELECTORS)
        self.refresh()

    def enter(self) -> None:
        self.refresh()

    def cleanup(self) -> None:
        self._sceneObservers.clear()
        self._letGo()
        self._isShowing = True  # for good: Reload leaves the old controls alive, and following the scene
        self._refreshTimer.stop()

    def onReload(self) -> None:
        """Slicer reloads only VesselStat.py, so make that import the packages afresh."""
        for name in [name for name in sys.modules if name.startswith(("VesselStatSlicer", "VesselStatLib"))]:
            del sys.modules[name]
        super().onReload()

    @property
    def state(self) -> State:
        """What the parameter node holds. A later release's choices stay there until the user makes some."""
        try:
            state, self._isStateReadable = State.read(parameterNode(slicer.mrmlScene)), True
        except VesselStatError as error:
            state, self._isStateReadable = State(), False
            self.runner.say(sentence(error))
        return state

    def refresh(self) -> None:
        """Make the panel, and the worker that the slider drives, match the scene."""
        if self._isShowing or slicer.mrmlScene.IsBatchProcessing():
            return
        state = self.state
        if state.volume is None and self._isStateReadable and (scan := firstScan(slicer.mrmlScene)):
            state = _withVolume(state, scan)
            state.write(parameterNode(slicer.mrmlScene))
        self.live.follow(state)
        self._isShowing = True
        try:
            self._show(state)
        finally:
            self._isShowing = False
        self._observeNodes(state)

    def _show(self, state: State) -> None:
        ui, isOtsu = self.ui, state.settings.method == OTSU_ENSEMBLE
        for name, selector in self._selectors.items():
            selector.setCurrentNode(getattr(state, name))
        segmentId = listSegments(ui.regionSegmentBox, state.region, state.regionSegmentId)
        if state.regionSegmentId != segmentId and (state.regionSegmentId or ui.regionSegmentBox.count > 1):
            ui.regionSegmentBox.currentIndex = -1  # none is chosen: never let the first one stand in
        ui.regionSegmentLabel.visible = ui.regionSegmentBox.visible = segmentId is not None
        self._settings.show(state.settings)
        ui.vesselnessBox.checked, ui.vesselnessBox.visible = state.vesselness, not isOtsu
        ui.projectionsBox.checked, ui.projectionsBox.visible = state.projections, isOtsu
        ui.inputs.enabled = ui.advanced.enabled = not self.live.isFiltering
        ui.drawRegionButton.enabled = state.volume is not None
        obstacle = self._obstacle(state)
        ui.applyButton.enabled = not obstacle
        ui.applyButton.toolTip = obstacle or _("Segment the vessels.")
        ui.obstacleLabel.text, ui.obstacleLabel.visible = obstacle, bool(obstacle) and self.runner.job is None
        ui.liveLabel.visible = self.live.job is not None and not self.live.isFiltering
        self._results.show(state.output)

    def _obstacle(self, state: State) -> str:
        """Why Apply is disabled, or "" if it is not."""
        if self.runner.job:
            return _("Wait for the work to finish, or cancel it.")
        if state.volume is None:
            return _("Load an angiogram first. To try one, open Sample Data and choose VesselPhantom.")
        try:
            checkVolume(state.volume)
            if isinstance(state.region, slicer.vtkMRMLSegmentationNode):
                segments.chosenSegment(state.region, state.regionSegmentId)
            if state.output:
                segments.checkOutput(state.output)
        except VesselStatError as error:
            return sentence(error)
        return ""

    def _observeNodes(self, state: State) -> None:
        self._nodeObservers.clear()
        observe = partial(self._nodeObservers.add, action=self._refreshSoon)
        observe(parameterNode(slicer.mrmlScene), vtk.vtkCommand.ModifiedEvent)
        if state.volume:
            observe(state.volume, state.volume.ImageDataModifiedEvent)
        for node in (state.region, state.output):
            if isinstance(node, slicer.vtkMRMLSegmentationNode):
                segmentation = slicer.vtkSegmentation
                for event in (
                    segmentation.SegmentAdded,
                    segmentation.SegmentRemoved,
                    segmentation.SegmentModified,
                ):
                    observe(node, event)

    def _refreshSoon(self) -> None:
        self._refreshTimer.start(0)

    def _countSceneChanges(self, step: int) -> None:
        self._sceneChanges = max(self._sceneChanges + step, 0)  # they nest
        self._refreshSoon()

    def _letGo(self) -> None:
        """End all work, and keep no reference to a patient's data."""
        self.runner.stop()
        self.live.end()
        self.runner.say("")
        self._nodeObservers.clear()
        self._results.show(None)

    def _isUsersChoice(self) -> bool:
        """Controls also signal when they are set, and selectors when a node goes or a scene is loaded."""
        return not (self._isShowing or self._sceneChanges)

    def _change(self, **changes: Any) -> None:
        if self._isUsersChoice():
            replace(self.state, **changes).write(parameterNode(slicer.mrmlScene))
            self.refresh()

    def _onSetting(self, name: str) -> None:
        if self._isUsersChoice():
            self._change(
                settings=replace(self.state.settings, **{name: self._settings.controls[name].value()})
            )

    def _onNodeChosen(self, name: str) -> None:
        if not self._isUsersChoice():
            return
        node = self._selectors[name].currentNode()
        if node is getattr(self.state, name):
            return
        if name == "volume":
            self._change(volume=node, output=_withVolume(self.state, node).output)
        elif name == "region":
            self._change(region=node, regionSegmentId=next(iter(segments.segmentIds(node)), None))
        else:
            self._change(**{name: node})
        if name in ("volume", "output"):
            self._results.redrawChart()

    def _onRegionSegment(self) -> None:
        box = self.ui.regionSegmentBox
        self._change(regionSegmentId=box.itemData(box.currentIndex))

    def _onPlacePoint(self) -> None:
        scene = slicer.mrmlScene
        name = scene.GenerateUniqueName("Vessel points")
        points = self.state.points or scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
        self._change(points=points)
        views.placePoint(points)

    def _onRestoreDefaults(self) -> None:
        """The method and the vessels' polarity are facts about the job, not tuning, so they stay."""
        settings = self.state.settings
        defaults = Settings(method=settings.method, dark=settings.dark)
        self._change(settings=defaults, points=None, vesselness=False, projections=False)

    def _onLoadSettings(self) -> None:
        if path := askWhatToOpen(_("Load settings"), _("Settings (*.json)")):
            self._change(settings=Settings.from_json(Path(path).read_bytes()))

    def _onSaveSettings(self) -> None:
        if path := askWhereToSave(_("Save settings"), "vessel-settings.json", _("Settings (*.json)")):
            state = self.state
            with replacing(path) as staged:
                staged.write_text(state.settings.to_json(), encoding="utf-8")
            message = _("The settings are in {path}").format(path=path)
            if state.region or state.points:
                message += "\n" + _("The region and the points belong to this scan, and are not in the file.")
            self.runner.say(message)

    def _onApply(self) -> None:
        with slicer.util.WaitCursor():  # it runs the event loop, so read the state only afterwards
            self.live.end()
            state = self.state
            job = self.logic.start(
                state.volume,
                state.output,
                region=state.region,
                regionSegmentId=state.regionSegmentId,
                points=state.points,
                vesselness=state.vesselness,
                projections=state.projections,
                settings=state.settings,
            )
        self.live.begin(job, state)
        self.refresh()

    def _onResult(self, output: Output, isFirstCut: bool) -> None:
        state, node = self.state, output.segmentation
        replace(state, output=node).write(parameterNode(slicer.mrmlScene))
        if output.keptSegmentId:
            kept, new = (
                segments.segmentName(node, each) for each in (output.keptSegmentId, output.segmentId)
            )
            self.runner.say(
                _("Your edits to '{kept}' are kept. The new result is '{new}'.").format(kept=kept, new=new)
            )
        if isFirstCut:
            self._bringIntoView(state.volume, output, isNew=node is not state.output)
        views.showChart(output.chart)
        self._results.show(node, output.segmentId)
        self.refresh()

    def _bringIntoView(self, volume: slicer.vtkMRMLVolumeNode, output: Output, *, isNew: bool) -> None:
        views.makeRoomForChart(slicer.mrmlScene)
        views.showSegment(output.segmentation, output.segmentId)
        if not views.isBackground(volume) and not mip.isMipShown(volume):
            slicer.util.setSliceViewerLayers(background=volume, fit=True)
        if isNew and slicer.app.layoutManager() is not None:
            slicer.util.resetThreeDViews()
            views.frame(output.segmentation)


def _withVolume(state: State, volume: slicer.vtkMRMLScalarVolumeNode | None) -> State:
    """`state` for another scan. Its own result becomes the output: Apply would replace the last scan's."""
    made = {
        node: record.sourceVolume(node, segmentId)
        for node in nodesOfClass(slicer.mrmlScene, "vtkMRMLSegmentationNode")
        if (segmentId := segments.lastMade(node))
    }
    if state.output and made.get(state.output, volume) is volume:
        return replace(state, volume=volume)
    own = [node for node, source in made.items() if volume and source is volume]
    return replace(state, volume=volume, output=own[-1] if own else None)
