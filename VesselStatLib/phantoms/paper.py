"""The two phantoms of Lu et al. 2016: tubes of smoothly changing diameter in a mixture of Gaussian noises."""

from typing import NamedTuple

import numpy as np

from ..errors import VesselStatError
from . import Phantom
from .shapes import Tube, render


class _Recipe(NamedTuple):
    side: int
    vessel_level: float
    noises: tuple[tuple[float, float, float], ...]  # mean, SD and weight, as printed


_RECIPES = {
    1: _Recipe(128, 810, ((148, 10, 0.4), (187, 15, 0.4), (228, 60, 0.24))),
    2: _Recipe(240, 650, ((148, 10, 0.5), (187, 15, 0.3))),
}
VESSEL_SD = 20  # the paper calls the vessels' values stochastic but gives no spread: about that of its noises
_ALONG = np.linspace(0, 1, 81)


def paper_phantom(number: int, *, seed: int = 0) -> Phantom:
    """Phantom 1 (128³, one coiled tube) or 2 (240³, nine winding tubes), with 1 mm voxels.

    The paper only pictures the tubes. Here they fill about 2 % of the volume, which is what its Dice and
    error ratios imply. `seed` draws their course, their diameters and the noise.
    """
    if number not in _RECIPES:
        raise VesselStatError(f"the paper has phantoms 1 and 2, not {number!r}")
    recipe, rng = _RECIPES[number], np.random.default_rng(seed)
    tubes = [_coil(recipe.side, rng)] if number == 1 else _bundle(recipe.side, rng)
    truth = render((recipe.side,) * 3, (1, 1, 1), tubes)[1]
    return Phantom(with_noise(truth, number, rng), truth, (1.0, 1.0, 1.0))


def with_noise(truth: np.ndarray, number: int, rng: np.random.Generator) -> np.ndarray:
    """An int16 image of any `truth`, with the grey levels of phantom `number`."""
    recipe = _RECIPES[number]
    means, sds, weights = np.transpose([*recipe.noises, (recipe.vessel_level, VESSEL_SD, 0)])
    image = np.empty(truth.shape, np.int16)
    for plane, inside in zip(image, truth, strict=True):
        source = rng.choice(len(weights), plane.shape, p=weights / weights.sum())
        source[inside] = -1
        plane[:] = np.rint(rng.normal(means[source], sds[source]))
    return image


def _coil(side: int, rng: np.random.Generator) -> Tube:
    angle = 2 * np.pi * (rng.uniform(1.7, 2.1) * _ALONG + rng.random())
    reach = 0.28 + 0.05 * _wave(rng)
    points = np.c_[0.1 + 0.8 * _ALONG, 0.5 + reach * np.cos(angle), 0.5 + reach * np.sin(angle)]
    return Tube(points * side, 5.3 + 1.8 * _wave(rng))


def _bundle(side: int, rng: np.random.Generator) -> list[Tube]:
    tubes = []
    for place, radius in enumerate(rng.permutation(np.linspace(3.5, 8, 9))):
        y, x = 0.22 + 0.28 * np.array(divmod(place, 3))
        points = np.c_[0.06 + 0.88 * _ALONG, y + 0.09 * _wave(rng), x + 0.09 * _wave(rng)]
        tubes.append(Tube(points * side, radius * (1 + 0.25 * _wave(rng))))
    return tubes


def _wave(rng: np.random.Generator) -> np.ndarray:
    """A sine along a tube, of one or two periods."""
    return np.sin(2 * np.pi * (rng.uniform(1, 2) * _ALONG + rng.random()))
