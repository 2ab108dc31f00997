"""Vessel segmentation of angiograms, with no seed points and no training.

>>> import VesselStatLib as vs
>>> mask = vs.segment(array, spacing=(0.8, 0.5, 0.5)).mask  # doctest: +SKIP
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `vesselstat --help` and Slicer's start-up do not pay for SciPy.
_HOMES = {
    "Analysis": "segmentation",
    "Cancelled": "errors",
    "Fit": "results",
    "Result": "results",
    "Settings": "settings",
    "VesselStatError": "errors",
    "analyse": "segmentation",
    "evaluate": "stages.metrics",
    "measure": "stages.measurement",
    "otsu_ensemble": "stages.ensemble",
    "segment": "segmentation",
    "vesselness": "stages.frangi",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
