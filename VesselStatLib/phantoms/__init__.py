"""Generated angiograms whose vessels are known exactly. They need only NumPy and SciPy."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Phantom:
    """A generated scan and its answer. The masks are boolean, with the image's shape."""

    image: np.ndarray
    truth: np.ndarray
    spacing: tuple[float, ...]  # mm, along the array's axes
    dark: bool = False  # the vessels are darker than their surroundings
    bone: np.ndarray | None = None
    aneurysm: np.ndarray | None = None  # part of `truth`
