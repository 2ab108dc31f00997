"""The Otsu ensemble of Chang 2019 (doi 10.1049/htl.2018.5031) on one 2D image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..errors import VesselStatError
from ..progress import Progress, part, silent
from ..scan import Scan
from ..settings import Settings
from .branches import branches_of, thin_detail
from .otsu import grey_levels, otsu
from .windows import coherence, count_above, coverage, histograms, random_windows

MINORITY = 0.35  # vessels fill less of a window than this; Otsu cuts noise or a ramp near 0.5
OWN_CLEARANCE = 4.0  # class means apart, in SDs of the window's background; noise gives 2.6 and a ramp 3.5
TYPICAL_CLEARANCE = 3.0  # the same in the median window's SDs: an unusually smooth corner holds no vessel
FEWEST_PIXELS = 100  # in a smaller window, noise passes those tests by chance
COHERENCE = 0.15  # the least correlation of neighbouring pixels: a one-pixel line gives 0.25, and specks 0
CHANCE = 4.0  # standard errors by which it must also exceed 0, which matters in a small window
FEWEST_ABOVE = 5  # pixels in the upper class: fewer can lie side by side by chance
WIDEST_VESSEL = 1 / 8  # of the image's shorter side; anything wider is tissue
_TISSUE_SAMPLES = 128  # along the longer side: enough to find the level of something that wide
SHARE_CUT = 0.01  # low, because only the few windows that miss every bright vessel can see a faint one
BRANCH_SHARE = 0.5  # in the second round nothing bright is left to hide a vessel, so it needs a majority
BRANCH_WINDOWS = 250  # or a quarter of all. Enough for a majority: even a corner is in about fifteen
STRICTEST_CUT = 0.6  # of the highest share, at sensitivity 0
LOOSEST_CUT = 0.004  # at sensitivity 1: about two votes
LOOSEST_CLEARANCE = 2.0  # at sensitivity 1, each window cuts only this many SDs above its background
PTILE_RANGE = 4.0  # sensitivity 0 and 1 divide and multiply the odds of being vessel by this


@dataclass(frozen=True)
class Ensemble:
    """The votes of the windows, and the mask that follows from them. Arrays have the image's shape."""

    windows: np.ndarray  # a row (top, bottom, left, right) each, as slice bounds
    region: np.ndarray
    ptile: float | None
    sensitivity: float
    _levels: np.ndarray
    _voters: np.ndarray  # the windows that do not abstain
    _thresholds: np.ndarray  # theirs, as levels: a row for sensitivity up to 0.5, and one for 1
    _votes: np.ndarray  # at sensitivity up to 0.5

    @cached_property
    def coverage(self) -> np.ndarray:
        """How many windows hold each pixel; 0 outside the region."""
        return coverage(self.region.shape, self.windows) * self.region

    @cached_property
    def votes(self) -> np.ndarray:
        """How many windows call each pixel vessel."""
        if self.sensitivity <= 0.5:
            return self._votes
        own, loosest = self._thresholds
        lowered = own - np.rint((2 * self.sensitivity - 1) * (own - loosest)).astype(int)
        return np.maximum(count_above(self._levels, self._voters, lowered), self._votes)

    @cached_property
    def score(self) -> np.ndarray:
        """What is cut: the count of votes given a p-tile, otherwise their share, a lone vote being chance."""
        if self.ptile is not None:
            return self.votes
        return self.votes * (self.votes > 1) / np.maximum(self.coverage, 1)

    @cached_property
    def threshold(self) -> float:
        """The score above which a pixel is vessel."""
        if self.ptile is None:
            cuts = max(STRICTEST_CUT * self.score.max(), SHARE_CUT), SHARE_CUT, LOOSEST_CUT
            return float(np.exp(np.interp(self.sensitivity, (0, 0.5, 1), np.log(cuts))))
        ptile = self.ptile / (self.ptile + (1 - self.ptile) * PTILE_RANGE ** (2 * self.sensitivity - 1))
        at_most = np.bincount(self.votes[self.region]).cumsum()
        return float(np.searchsorted(at_most, ptile * at_most[-1]))

    @cached_property
    def mask(self) -> np.ndarray:
        return self.score > self.threshold


def otsu_ensemble(
    image: ArrayLike,
    *,
    ptile: float | None = None,
    windows: int = Settings.windows,
    seed: int = Settings.seed,
    sensitivity: float = Settings.sensitivity,
    dark: bool = False,
    mask: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Ensemble:
    """Segment a 2D angiogram by the votes of Otsu thresholds in random windows.

    Args:
        image: A 2D grey image, such as a MIP. It is not changed.
        ptile: The share of pixels that are background. Given, this is the paper's method: every window
            votes, and the cut is that percentile of the votes. Otherwise windows that hold no vessel
            abstain, the cut is on the share of votes, and a second round looks for faint branches.
        windows: How many windows are drawn.
        seed: The same seed draws the same windows.
        sensitivity: From 0 to 1. 0.5 is the method's own cut, and higher finds more.
        dark: Vessels are darker than their surroundings.
        mask: Where to look; non-zero inside, with the image's shape.
        progress: Called with the fraction done and the stage. Raise `Cancelled` from it to stop.

    Example:
        >>> otsu_ensemble(volume.max(axis=0), ptile=0.97).mask  # doctest: +SKIP
    """
    if np.ndim(image) != 2:
        raise VesselStatError(
            f"the image must be 2D, not of shape {np.shape(image)}: use segment for a volume"
        )
    settings = Settings(ptile=ptile, windows=windows, seed=seed, sensitivity=sensitivity, dark=dark)
    scan = Scan.checked(image, (1, 1), mask)
    values = scan.values[0].astype(float) * (-1 if settings.dark else 1)
    region = np.ones(values.shape, bool) if scan.region is None else scan.region[0]
    return vote(values, region, settings, progress or silent)


def vote(image: np.ndarray, region: np.ndarray, settings: Settings, progress: Progress) -> Ensemble:
    """The ensemble on a checked image with bright vessels. Windows are drawn in the box round `region`."""
    if not region.any():
        raise VesselStatError("the mask holds no finite value")
    rows, columns = np.flatnonzero(region.any(axis=1)), np.flatnonzero(region.any(axis=0))
    box = int(np.ptp(rows)) + 1, int(np.ptp(columns)) + 1
    windows = random_windows(box, settings.windows, settings.seed)
    windows += np.repeat([rows[0], columns[0]], 2)
    if settings.ptile is not None:
        return _round(image, region, windows, settings, progress)
    first = _round(image, region, windows, settings, part(progress, 0, 0.6))
    # A bright vessel sets the threshold of every window that holds it. So vote again, without those found.
    found, counted = replace(first, sensitivity=0.5).mask, first._levels > 0
    if not found.any() or not (rest := counted & ~found).any():
        return first
    fewer = windows[: max(len(windows) // 4, BRANCH_WINDOWS)]
    second = _round(thin_detail(image, counted), rest, fewer, settings, part(progress, 0.6, 1))
    second = replace(second, sensitivity=0.5)
    branches = branches_of(found, second.score > BRANCH_SHARE)
    return replace(first, _votes=np.maximum(first._votes, second.votes * branches))


def _round(
    image: np.ndarray, region: np.ndarray, windows: np.ndarray, settings: Settings, progress: Progress
) -> Ensemble:
    inside, values = grey_levels(image[region])
    # A flat floor under something too large to be vessels is padding, as round a skull-stripped brain.
    padded = settings.ptile is None and np.count_nonzero(inside) > MINORITY * inside.size
    # Level 0 is kept for the pixels that take no part.
    levels = np.zeros(image.shape, np.min_scalar_type(len(values)))
    levels[region], values = (inside, values[1:]) if padded else (inside + 1, values)

    splits, classes, done = [], [], 0
    for counts in histograms(levels, len(values) + 1, windows):
        progress(done / len(windows), "Voting")
        done += len(counts)
        splits.append(otsu(counts[:, 1:], values))
        if settings.ptile is None:
            classes.append(_class_moments(counts[:, 1:], values - values[0], splits[-1]))
    own = np.concatenate(splits) + 1
    loosest, voting = own, np.ones(len(windows), bool)
    if settings.ptile is None:
        voting, noise_top = _judged(np.concatenate(classes, axis=-1))
        correlation, pairs = coherence(np.r_[0, values - values[0]][levels], levels > 0, windows)
        voting &= correlation > np.maximum(COHERENCE, CHANCE / np.sqrt(pairs))
        # A window that cuts below the level of tissue is telling the body from the air round it.
        voting &= own >= np.searchsorted(values, _tissue_level(image, region), side="right")
        loosest = np.clip(np.searchsorted(values - values[0], noise_top, side="right"), 1, own)
    voters, thresholds = windows[voting], np.array([own, loosest])[:, voting]
    votes = count_above(levels, voters, thresholds[0])
    return Ensemble(windows, region, settings.ptile, settings.sensitivity, levels, voters, thresholds, votes)


def _tissue_level(image: np.ndarray, region: np.ndarray) -> float:
    """The level that more than a minority of the image still reaches once its vessels are taken away."""
    step = max(max(image.shape) // _TISSUE_SAMPLES, 1)
    small = np.where(region[::step, ::step], image[::step, ::step], image.min())
    opened = ndimage.grey_opening(small, max(int(WIDEST_VESSEL * min(small.shape)), 3))
    return float(np.quantile(opened, 1 - MINORITY))


def _class_moments(counts: np.ndarray, values: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """The count, sum and sum of squares of each window's two classes, as `[class, moment, window]`."""
    powers = np.array([np.ones_like(values), values, values * values])
    lower = powers @ (counts * (np.arange(len(values)) <= splits[:, None])).T.astype(float)
    return np.array([lower, powers @ counts.T.astype(float) - lower])


def _judged(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which windows have an upper class that is a clear minority; and where each one's background ends."""
    below, above = moments[:, 0]
    (background, squares), (vessel, _) = moments[:, 1:] / np.maximum(moments[:, :1], 1)
    spread = np.sqrt(np.maximum(squares - background**2, 0))
    split = (above > 0) & (below + above >= FEWEST_PIXELS)
    typical = np.median(spread[split]) if split.any() else 0
    clear = vessel - background > np.maximum(OWN_CLEARANCE * spread, TYPICAL_CLEARANCE * typical)
    minority = (above >= FEWEST_ABOVE) & (above < MINORITY * (below + above))
    return split & clear & minority, background + LOOSEST_CLEARANCE * spread
