"""The Slicer side of VesselStat. `panel` and `selftest` use Qt; every other module needs only MRML."""

from pathlib import Path

import VesselStatLib

RESOURCES = Path(VesselStatLib.__file__).parents[1] / "Resources"  # beside the library, installed or not
