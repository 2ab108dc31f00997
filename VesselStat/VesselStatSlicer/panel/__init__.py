"""The module's panel. It keeps to the part of Qt that PythonQt offers: see docs/slicer.md."""
