"""The Slicer and CTK members that the module may use. The host refuses every other.

Each was checked against the header named with it, in Slicer v5.12.3 or the CTK commit that it pins
(5056664). Python sees only a class's Q_PROPERTY, public slots, Q_INVOKABLE methods and signals.
Check a name there before adding it here.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Members:
    header: str
    properties: str = ""
    methods: str = ""
    signals: str = ""


ALLOWED = {
    "ctkCollapsibleButton": Members("Libs/Widgets/ctkCollapsibleButton.h", properties="collapsed"),
    "ctkSliderWidget": Members(
        "Libs/Widgets/ctkSliderWidget.h",
        properties="decimals maximum minimum pageStep singleStep value",
        signals="valueChanged(double)",
    ),
    "qMRMLNodeComboBox": Members(
        "Libs/MRML/Widgets/qMRMLNodeComboBox.h",
        properties="addEnabled nodeTypes noneDisplay noneEnabled removeEnabled renameEnabled "
        "showChildNodeTypes",
        methods="currentNode setCurrentNode setMRMLScene",
        signals="currentNodeChanged(vtkMRMLNode*)",
    ),
    "qMRMLSegmentEditorWidget": Members(
        "Modules/Loadable/Segmentations/Widgets/qMRMLSegmentEditorWidget.h",
        methods="setCurrentSegmentID setSegmentationNode setSourceVolumeNode",
    ),
    "qSlicerApplication": Members(
        "Base/QTGUI/qSlicerApplication.h, Base/QTCore/qSlicerCoreApplication.h",
        properties="defaultScenePath",
        methods="layoutManager processEvents",  # processEvents is QCoreApplication's
        signals="startupCompleted()",
    ),
    "qMRMLLayoutManager": Members(  # both through slicer.util
        "Libs/MRML/Widgets/qMRMLLayoutManager.h", methods="mrmlSliceLogics resetThreeDViews"
    ),
    "qSlicerScriptedLoadableModule": Members(
        "Base/QTGUI/qSlicerScriptedLoadableModule.h",
        properties="acknowledgementText categories contributors dependencies helpText icon title",
    ),
}
