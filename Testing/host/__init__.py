"""A stand-in for the Slicer application: PySide6 behind PythonQt's rules, over slicer-core's real MRML.

`pythonqt` is the rules, `allowed` the Slicer and CTK names that may be used, `widgets` the imitations of
those classes, and `application` the rest of what a scripted module finds around it.
"""
