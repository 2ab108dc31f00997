"""Grow a vessel tree that feeds a cloud of points, by halving the cloud at each fork."""

from collections.abc import Iterator

import numpy as np

from .shapes import Tube

FORK_EXPONENT = 2.4  # the daughters' radii to this power add up to the parent's; arteries measure 2 to 3
ADVANCE = 0.55  # a branch runs this share of the way to the middle of what it feeds, then forks
MEANDER = 0.07  # sideways swing, as a share of a branch's length: tortuosity near 1.1
CHORD = 4  # tip radii: pieces of a curve this short look smooth


def trunk_radius(tips: int, tip_radius: float) -> float:
    """The radius of a vessel that feeds `tips` end branches."""
    return tip_radius * tips ** (1 / FORK_EXPONENT)


def grow(
    start: np.ndarray,
    heading: np.ndarray,
    targets: np.ndarray,
    tip_radius: float,
    rng: np.random.Generator,
    parent_radius: float = np.inf,
) -> Iterator[Tube]:
    """The branches, trunk first, of a tree that leaves `start` along `heading` and ends at each target."""
    middle = targets.mean(axis=0)
    end = middle if len(targets) == 1 else start + ADVANCE * (middle - start)
    points = _curve(start, heading, end, CHORD * tip_radius, rng)
    radius = trunk_radius(len(targets), tip_radius)
    radii = np.linspace(min(parent_radius, 1.15 * radius), radius, len(points))
    yield Tube(points, radii)
    if len(targets) > 1:
        heading = _unit(points[-1] - points[-2])
        spread = targets - middle
        spread -= 0.7 * np.outer(spread @ heading, heading)  # so that daughters part sideways
        order = np.argsort(spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1])
        cut = int(np.clip(round(len(targets) * rng.uniform(0.3, 0.7)), 1, len(targets) - 1))
        for share in (targets[order[:cut]], targets[order[cut:]]):
            turned = _unit(0.6 * heading + _unit(share.mean(axis=0) - end))
            yield from grow(end, turned, share, tip_radius, rng, radius)


def _curve(
    start: np.ndarray, heading: np.ndarray, end: np.ndarray, chord: float, rng: np.random.Generator
) -> np.ndarray:
    """A quadratic Bézier curve that leaves `start` along `heading`, with a random S-bend added."""
    length = float(np.linalg.norm(end - start))
    t = np.linspace(0, 1, int(np.clip(length / chord, 2, 14)) + 1)[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * (start + 0.4 * length * heading) + t**2 * end
    swing = np.sin(np.pi * t * (2, 3)) @ rng.normal(0, MEANDER * length, (2, len(start)))
    along = _unit(end - start)
    return curve + np.sin(np.pi * t) * (swing - np.outer(swing @ along, along)) * 0.7


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)
