"""Every parameter, declared once. The command line, the panel and the saved scene derive from here."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

from .errors import VesselStatError

ADAPTIVE, MIXTURE_MRF, OTSU_ENSEMBLE = METHODS = ("adaptive", "mixture-mrf", "otsu-ensemble")
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Parameter:
    """What an interface needs to offer one setting. A default of None means automatic."""

    kind: Literal["choice", "bool", "int", "float", "range"]
    label: str
    help: str
    unit: str = ""
    minimum: float = 0
    maximum: float = 1
    choices: tuple[str, ...] = ()
    methods: tuple[str, ...] = METHODS

    def checked(self, name: str, value: Any) -> Any:
        """`value` as a plain Python value, or an error that says what `name` accepts."""
        limits = f"from {self.minimum:g} to {self.maximum:g} {self.unit}".rstrip()
        if self.kind == "choice":
            if isinstance(value, str) and value in self.choices:
                return str(value)
            wanted = "one of " + ", ".join(self.choices)
        elif self.kind == "bool":
            if value in (True, False):
                return bool(value)
            wanted = "true or false"
        elif self.kind == "range":
            pair = tuple(value) if hasattr(value, "__len__") else ()
            if len(pair) == 2 and all(map(self._in_range, pair)) and pair[0] <= pair[1]:
                return (float(pair[0]), float(pair[1]))
            wanted = f"the smallest and then the largest, each {limits}"
        elif self.kind == "int":
            if isinstance(value, Integral) and self._in_range(value):
                return int(value)
            wanted = f"a whole number {limits}"
        else:
            if self._in_range(value):
                return float(value)
            wanted = f"a number {limits}"
        raise VesselStatError(f"{name} must be {wanted}, not {value!r}")

    def _in_range(self, value: Any) -> bool:
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
        return self.minimum <= number <= self.maximum


def _declare(default: Any, *args: Any, **kwargs: Any) -> Any:
    return field(default=default, metadata={"parameter": Parameter(*args, **kwargs)})


# fmt: off
@dataclass(frozen=True, kw_only=True)
class Settings:
    """The choices that shape a segmentation. Invalid values raise `VesselStatError`."""

    method: str = _declare(
        ADAPTIVE, "choice", "Method",
        "How vessels are found. Adaptive suits most scans; the other two are published methods, as printed.",
        choices=METHODS)
    dark: bool = _declare(
        False, "bool", "Dark vessels",
        "Vessels are darker than their surroundings, as in DSA or black-blood MRI.")
    sensitivity: float = _declare(
        0.5, "float", "Sensitivity",
        "0.5 is the method's own cut. Higher finds more, and fainter, vessels; lower keeps the clearest.")
    remove_bone: str = _declare(
        "auto", "choice", "Remove bone",
        "Leave out bone, calcium and metal. Auto does so when the scan is a CT in Hounsfield units.",
        choices=("auto", "on", "off"), methods=(ADAPTIVE,))
    diameters: tuple[float, float] | None = _declare(
        None, "range", "Diameters",
        "The thinnest and the widest vessel to look for. Automatic unless set.",
        "mm", 1e-6, 1e6, methods=(ADAPTIVE, MIXTURE_MRF))
    alpha: float = _declare(
        0.5, "float", "Plate rejection (α)",
        "Higher rejects flat structures, such as the scalp, more firmly, and flattened vessels with them.",
        "", 0.01, 10, methods=(MIXTURE_MRF,))
    beta: float = _declare(
        0.5, "float", "Blob tolerance (β)",
        "Higher accepts rounder structures, such as junctions and aneurysms.",
        "", 0.01, 10, methods=(MIXTURE_MRF,))
    c: float | None = _declare(
        None, "float", "Contrast (c)",
        "Structures much fainter than this count as noise. Automatic: half of the strongest structure.",
        "grey levels", 1e-9, 1e9, methods=(MIXTURE_MRF,))
    scales: int = _declare(
        5, "int", "Scales",
        "How many vessel widths are tried between the thinnest and the widest. More is slower.",
        "widths", 1, 32, methods=(MIXTURE_MRF,))
    mrf_strength: float | None = _declare(
        None, "float", "Smoothing (MRF strength)",
        "How much a voxel follows its neighbours. Higher gives smoother walls but loses thin branches.",
        "per neighbour", 0, 10, methods=(MIXTURE_MRF,))
    mrf_iterations: int = _declare(
        10, "int", "Smoothing passes",
        "The most passes of smoothing. It stops sooner when nothing changes.",
        "passes", 0, 100, methods=(MIXTURE_MRF,))
    windows: int = _declare(
        1000, "int", "Windows",
        "How many random patches of each projection vote. More is steadier and slower.",
        "windows", 1, 100_000, methods=(OTSU_ENSEMBLE,))
    ptile: float | None = _declare(
        None, "float", "Background share (p-tile)",
        "The share of each projection that is not vessel; the paper uses 0.95 to 0.99. Automatic unless set.",
        "", 0.001, 0.9999, methods=(OTSU_ENSEMBLE,))
    seed: int = _declare(
        0, "int", "Random seed",
        "The same seed picks the same patches, and so gives the same result.",
        "", 0, 2**31 - 1, methods=(OTSU_ENSEMBLE,))
    # fmt: on

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is not None or declared.default is not None:
                checked = PARAMETERS[declared.name].checked(declared.name, value)
                object.__setattr__(self, declared.name, checked)

    def in_effect(self) -> dict[str, Any]:
        """The settings that the chosen method reads."""
        return {name: getattr(self, name) for name, p in PARAMETERS.items() if self.method in p.methods}

    def to_json(self) -> str:
        """The text of a settings file."""
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> "Settings":
        """Read what `to_json` wrote. Settings that are left out keep their defaults."""
        try:
            values = json.loads(text)
        except ValueError as error:
            raise VesselStatError(f"the settings are not valid JSON: {error}") from error
        if not isinstance(values, dict):
            raise VesselStatError("the settings must be a JSON object of names and values")
        version = values.pop("format_version", FORMAT_VERSION)
        if version != FORMAT_VERSION:
            raise VesselStatError(f"the settings have format version {version!r}: update VesselStat")
        if unknown := sorted(values.keys() - PARAMETERS.keys()):
            raise VesselStatError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(PARAMETERS)}")
        return cls(**values)


PARAMETERS: dict[str, Parameter] = {f.name: f.metadata["parameter"] for f in fields(Settings)}
