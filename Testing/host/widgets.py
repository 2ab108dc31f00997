"""Imitations of the CTK and Slicer widgets, with the behaviour of the real ones that a module can trip on."""

from PySide6 import QtCore, QtWidgets
from PySide6.QtCore import Property, Qt, Signal
from PySide6.QtUiTools import QUiLoader


def _stored(kind, name, default, after=None):
    def write(self, value):
        setattr(self, f"_{name}", value)
        if after:
            getattr(self, after)()

    return Property(kind, lambda self: getattr(self, f"_{name}", default), write)


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    HEADER = 24
    collapsed = _stored(bool, "collapsed", False, "_fold")

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setContentsMargins(0, self.HEADER, 0, 0)
        self.setSizePolicy(QtWidgets.QSizePolicy.Preferred, QtWidgets.QSizePolicy.Preferred)
        self.clicked.connect(lambda: self.setProperty("collapsed", not self.collapsed))

    def _fold(self):
        for child in self.findChildren(QtWidgets.QWidget, options=Qt.FindDirectChildrenOnly):
            child.setVisible(not self.collapsed)
        self.setMaximumHeight(self.HEADER if self.collapsed else 2**24 - 1)

    def paintEvent(self, event):
        painter, option = QtWidgets.QStylePainter(self), QtWidgets.QStyleOptionButton()
        option.initFrom(self)
        option.rect = QtCore.QRect(0, 0, self.width(), self.HEADER)
        painter.drawControl(QtWidgets.QStyle.CE_PushButtonBevel, option)
        title = f"  {'▸' if self.collapsed else '▾'} {self.text()}"
        painter.drawText(option.rect, Qt.AlignVCenter, title)


def _ofSpinBox(name):
    def write(self, value):
        self._box.setProperty(name, value)

    return property(lambda self: self._box.property(name), write)


class ctkSliderWidget(QtWidgets.QWidget):
    valueChanged = Signal(float)
    decimals, maximum, minimum, singleStep, value = map(
        _ofSpinBox, ("decimals", "maximum", "minimum", "singleStep", "value")
    )
    pageStep = 1.0

    def __init__(self):
        super().__init__()
        self._box, self._slider = QtWidgets.QDoubleSpinBox(), QtWidgets.QSlider(Qt.Horizontal, maximum=100)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._slider)
        layout.addWidget(self._box)
        self._box.valueChanged.connect(self._moved)

    def _moved(self, value):
        self._slider.setValue(round(100 * (value - self.minimum) / (self.maximum - self.minimum)))
        self.valueChanged.emit(value)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Like the real one, it signals when it is set, and jumps to a neighbour when its node is removed."""

    currentNodeChanged = Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes", [])
    noneDisplay = _stored(str, "noneDisplay", "None")
    noneEnabled = _stored(bool, "noneEnabled", False)
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)
    renameEnabled = _stored(bool, "renameEnabled", False)
    showChildNodeTypes = _stored(bool, "showChildNodeTypes", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box, self._scene = QtWidgets.QComboBox(), None
        QtWidgets.QHBoxLayout(self).addWidget(self._box)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self._box.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self._box.currentIndexChanged.connect(lambda: self.currentNodeChanged.emit(self.currentNode()))

    def setMRMLScene(self, scene):
        self._scene = scene
        if self.noneEnabled:
            self._box.addItem(self.noneDisplay, "")
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            scene.AddObserver(event, lambda *_: self._follow(), 10.0)
        for event in (scene.EndImportEvent, scene.EndCloseEvent):  # the real one rebuilds its list
            scene.AddObserver(event, lambda *_: self.currentNodeChanged.emit(self.currentNode()))
        self._follow()

    def _follow(self):
        def isListed(node):
            kinds = self.nodeTypes
            matches = any(map(node.IsA, kinds)) if self.showChildNodeTypes else node.GetClassName() in kinds
            return matches and not node.GetHideFromEditors()

        names = {node.GetID(): node.GetName() for node in self._scene.GetNodes() if isListed(node)}
        for index in reversed(range(self.noneEnabled, self._box.count())):
            if self._box.itemData(index) not in names:
                self._box.removeItem(index)
        for nodeId, name in names.items():
            if self._box.findData(nodeId) < 0:
                self._box.addItem(name, nodeId)

    def currentNode(self):
        return self._scene.GetNodeByID(self._box.currentData() or "")

    def setCurrentNode(self, node):
        self._box.setCurrentIndex(max(self._box.findData(node.GetID() if node else ""), 0))


class qMRMLSegmentEditorWidget(QtCore.QObject):
    """Records what it was given."""

    segmentation = volume = segmentId = None

    def setSegmentationNode(self, node):
        self.segmentation, self.segmentId = node, None

    def setSourceVolumeNode(self, node):
        assert self.segmentation, "the real editor refuses a volume before a segmentation"
        self.volume = node

    def setCurrentSegmentID(self, segmentId):
        self.segmentId = segmentId


def loadUi(path):
    """Load a Designer file, and refuse a property that its class does not have."""
    loader = QUiLoader()
    for kind in (ctkCollapsibleButton, qMRMLNodeComboBox):
        loader.registerCustomWidget(kind)
    root = loader.load(path)
    for widget in root.findChildren(QtWidgets.QWidget):
        names = [bytes(name).decode() for name in widget.dynamicPropertyNames()]
        if unknown := [name for name in names if not name.startswith("_")]:
            raise AttributeError(f"{widget.objectName()} has no property {unknown[0]}")
        if isinstance(widget, ctkCollapsibleButton):
            widget._fold()  # its children came after the property
    return root
