import shutil
from dataclasses import dataclass

import pytest
from cli import samples

from VesselStatLib.cli import main


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VESSELSTAT_DEBUG", raising=False)


@pytest.fixture
def run(capfd):
    """Run the command in this process. What native code prints is captured too."""

    def call(*arguments, status=0):
        capfd.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        ran = Ran(code, *capfd.readouterr())
        assert status is None or code == status, ran
        return ran

    return call


@pytest.fixture
def refused(run, tmp_path):
    """Run a command that must fail with one line and change no file. Returns the line."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def call(*arguments):
        before, ran = files(), run(*arguments, status=None)
        assert ran.status in (1, 2), ran
        assert ran.err.count("\n") == 1 and ran.err.startswith("vesselstat: error: "), ran
        assert "unexpected" not in ran.err
        assert files() == before
        return ran.err

    return call


@pytest.fixture
def scan(tmp_path):
    return samples.save(tmp_path / "scan.nii.gz")


@pytest.fixture(scope="session")
def chromium():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    return found or pytest.skip("needs Chromium on the PATH")
