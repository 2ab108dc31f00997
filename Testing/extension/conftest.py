import tempfile

import pytest
import slicer
from extension.support import children, two_vessels
from VesselStatSlicer.logic import VesselStatLogic
from VesselStatSlicer.sample import addPhantom


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """Every test ends with no child process and no worker's file."""
    folder = tmp_path / "tempé 一時"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    before = children()
    yield folder
    assert [child for child in children() if child not in before] == []
    assert list(folder.glob("vesselstat-*")) == []


@pytest.fixture(scope="session")
def phantom():
    return two_vessels()


@pytest.fixture
def scene(tmp_path):
    """A bare scene, with only what reading a .mrb needs."""
    scene, manager, cache = slicer.vtkMRMLScene(), slicer.vtkDataIOManager(), slicer.vtkCacheManager()
    cache.SetRemoteCacheDirectory(str(tmp_path / "cache"))
    manager.SetCacheManager(cache)
    scene.SetDataIOManager(manager)
    return scene


@pytest.fixture
def logic(scene):
    return VesselStatLogic(scene)


@pytest.fixture
def volume(scene, phantom):
    return addPhantom(scene, phantom)


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    from host.application import Host  # only the tests that ask for it load Qt

    return Host(cache=tmp_path_factory.mktemp("cache"))
