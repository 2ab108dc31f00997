"""Run the module's self-tests on the host: `python Testing/host [MODULE_FOLDER]`."""

# ruff: noqa: E402 (the path has to be set before the imports)

import sys
import tempfile
import unittest
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from host.application import Host
from host.pythonqt import SLOT_ERRORS

with tempfile.TemporaryDirectory() as cache:
    host = Host(*sys.argv[1:], cache=cache)
    print("SciPy is loaded at start-up:", "scipy" in sys.modules)
    library = sys.modules["VesselStatLib"]
    host.widget.onReload()  # the first half of Reload and Test
    print("Reload reaches the library:", sys.modules["VesselStatLib"] is not library)
    print("The library is in", library.__path__[0])
    suite = unittest.TestLoader().loadTestsFromName("VesselStat")  # as slicer.testing.runUnitTest does
    outcome = unittest.TextTestRunner(verbosity=2).run(suite)
    host.unload()
print(*SLOT_ERRORS, *host.errors, sep="\n")
sys.exit(not outcome.wasSuccessful() or not outcome.testsRun or bool(SLOT_ERRORS or host.errors))
