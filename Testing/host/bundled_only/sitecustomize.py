"""With this folder on PYTHONPATH, Python and its children can import only what Slicer 5.12 bundles."""

import sys
from importlib.machinery import PathFinder
from sysconfig import get_paths

BUNDLED = {"numpy", "scipy", "SimpleITK", "pydicom", "vtk", "vtkmodules", "slicer", "slicer_core"}
THE_HOSTS_OWN = {"PySide6", "shiboken6"}


class BundledOnly(PathFinder):
    """Finds no other installed package, as if there were none."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if path is None and name not in BUNDLED | THE_HOSTS_OWN:
            installed = {get_paths()["purelib"], get_paths()["platlib"]}
            path = [folder for folder in sys.path if folder not in installed]
        return super().find_spec(name, path, target)


get_paths()  # it imports on its first call
sys.meta_path[:] = [
    BundledOnly if finder is PathFinder else finder
    for finder in sys.meta_path
    if "editable" not in getattr(finder, "__module__", "")  # or pip's copy of the library would be found
]
