"""What ships, and the self-tests on it with only Slicer's own packages."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST = ROOT / "Testing" / "host"
SELF_TESTS = 6
BUNDLED_ONLY = {**os.environ, "PYTHONPATH": str(HOST / "bundled_only")}

needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in found}


@pytest.fixture
def clone(tmp_path):
    """A copy of the extension, under a path with a space and accents."""
    folder = tmp_path / "clôné 複製"
    for name in ("VesselStat", "VesselStatLib", "Resources"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "CMakeLists.txt", folder)
    return folder


def install(clone):
    """Run the real CMake files. Returns the installed folder, and the shipped files that it lacks."""
    build, prefix = clone.with_name("build"), clone.with_name("install")
    for arguments in (
        ["-S", clone, "-B", build, f"-DSlicer_DIR={HOST / 'cmake'}"],
        ["--install", build, "--prefix", prefix],
    ):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    shipped = files_in(clone / "VesselStat") - {"CMakeLists.txt"}
    shipped |= {
        f"{name}/{file}" for name in ("VesselStatLib", "Resources") for file in files_in(clone / name)
    }
    return prefix / "modules", shipped - files_in(prefix / "modules")


def run_self_tests(module_folder, library):
    done = subprocess.run(
        [sys.executable, "-X", "utf8", HOST, module_folder],
        env=BUNDLED_ONLY,
        cwd=module_folder.parent.parent,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Ran {SELF_TESTS} tests" in done.stderr and "skipped" not in done.stderr
    assert f"The library is in {library}" in done.stdout
    assert "SciPy is loaded at start-up: False" in done.stdout
    assert "Reload reaches the library: True" in done.stdout


def test_the_self_tests_pass_from_a_plain_clone(clone):
    run_self_tests(clone / "VesselStat", clone / "VesselStatLib")


@needs_cmake
def test_the_install_holds_every_shipped_file_and_passes_the_self_tests(clone):
    (clone / "VesselStatLib" / "new").mkdir()
    (clone / "VesselStatLib" / "new" / "table.csv").write_text("1")
    installed, missing = install(clone)
    assert missing == set()
    assert not list(installed.rglob("__pycache__"))
    assert [path.name for path in installed.glob("*.py")] == [
        "VesselStat.py"
    ]  # Slicer loads each as a module
    run_self_tests(installed, installed / "VesselStatLib")


@needs_cmake
def test_a_file_left_out_of_the_install_is_noticed(clone):
    (clone / "VesselStat" / "Helper.py").touch()
    assert install(clone)[1] == {"Helper.py"}


@pytest.mark.parametrize("package", ["skimage", "matplotlib", "psutil", "tqdm", "VesselStatLib"])
def test_other_packages_are_really_blocked(package, tmp_path):
    command = [sys.executable, "-c", f"import {package}"]
    done = subprocess.run(command, env=BUNDLED_ONLY, cwd=tmp_path, capture_output=True, text=True)
    assert f"No module named '{package}'" in done.stderr


def test_the_catalogue_entry_and_its_pictures():
    entry, cmake = json.loads((ROOT / "VesselStat.json").read_text()), (ROOT / "CMakeLists.txt").read_text()
    repository = entry["scm_url"].removesuffix(".git")
    assert repository.rpartition("/")[2].startswith("Slicer") and f'HOMEPAGE "{repository}"' in cmake
    icon, screenshot = re.findall(rf'URLS? ".*/{entry["scm_revision"]}/(.*)"', cmake)
    assert (ROOT / icon).is_file() and (ROOT / screenshot).is_file()
