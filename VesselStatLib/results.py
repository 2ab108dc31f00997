"""What a segmentation returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .settings import Settings


@dataclass(frozen=True)
class Component:
    """One distribution of a fitted mixture."""

    name: str  # for legends, such as "Vessels"
    kind: str  # "exponential", "gaussian", "rayleigh" or "uniform"
    weight: float
    parameters: Mapping[str, float]  # such as {"rate": ...} or {"mean": ..., "sd": ...}
    curve: np.ndarray  # the voxels that it expects in each bin of the histogram


@dataclass(frozen=True)
class Fit:
    """The histogram that a method cut, the mixture fitted to it (if any), and the cut."""

    quantity: str  # what the histogram is of: the title of the chart's x axis
    centres: np.ndarray
    counts: np.ndarray
    threshold: float  # infinite when nothing passes
    components: tuple[Component, ...] = ()  # the vessel class is last
    error: float = 0.0  # the share of the histogram that the mixture misplaces, 0 to 1
    iterations: int = 0

    @property
    def total(self) -> np.ndarray:
        """The sum of the components' curves."""
        return sum((component.curve for component in self.components), np.zeros(len(self.centres)))


@dataclass(frozen=True)
class Projection:
    """The Otsu ensemble on one MIP. Its arrays are laid out as `array.max(axis)` is."""

    axis: int
    image: np.ndarray
    votes: np.ndarray
    mask: np.ndarray


@dataclass(frozen=True)
class Result:
    """A segmentation, and the evidence for it."""

    mask: np.ndarray  # bool, the input's shape
    settings: Settings
    fit: Fit | None = None  # None when the scan gave nothing to fit
    warnings: tuple[str, ...] = ()  # why the result is empty or doubtful, in words
    notes: tuple[str, ...] = ()  # what the method chose and what it left out, in words
    projections: Mapping[str, Projection] = field(default_factory=dict)  # "axial", "coronal", "sagittal"
