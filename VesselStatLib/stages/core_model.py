"""The mixture that tells vessel cores from the ridges that noise and texture make.

Contrast alone often gives one broad hump. Length tells its two parts apart without looking at contrast:
the points of short chains give the background's Gaussian, those of long chains the vessels', and EM then
finds how much there is of each.
"""

from collections.abc import Sequence

import numpy as np

from .cores import Cores
from .distributions import Gaussian
from .mixture import Histogram, Mixture, Term, fit_mixture

QUANTITY = "Tube score (log2 of contrast over noise)"
LIMITS, BINS = (-3.0, 8.0), 110  # from an eighth of the noise, in tenths of a doubling
SHORT, LONG = 6, 10  # cells: chains under the first are mostly noise, and over the second mostly vessels
FEW = 30  # points: fewer say nothing of a distribution
WHITE_NOISE = Gaussian(-0.5, 0.5)  # the scores of white noise in 3D, for a scan that has too few of its own
NOISE_SD = (0.2, 0.62)  # short chains that spread wider than this include stubs of vessels
LEAST_VESSEL_SD = 1.0  # partial volume alone spreads the contrast of a tree over a doubling each way
LEAST_CUT = 2.0  # SD above the background's mean, however few background points there are
FAINT_CUT = 0.8  # SD above the background's mean, for a long faint branch of a vessel
MOST_CUT = 2.0  # four times the noise is never noise: a scan with none has only vessels in its short chains
NOISE_FLOOR = 0.01  # of the clear vessels' contrast: the noise of a scan whose background was set to zero


def least_noise(found: Sequence[Cores]) -> float:
    """The noise to assume at any level that shows less."""
    contrasts = np.concatenate([[], *(cores.ridges.contrast[cores.length > LONG] for cores in found)])
    return NOISE_FLOOR * float(np.quantile(contrasts, 0.9)) if len(contrasts) else 0.0


def fit_scores(found: Sequence[Cores], scores: Sequence[np.ndarray]) -> Mixture | None:
    """The mixture of a background and a vessel Gaussian; None if there is nothing to fit."""
    score = np.concatenate([[], *(own[cores.usable] for cores, own in zip(found, scores, strict=True))])
    length = np.concatenate([[], *(cores.length[cores.usable] for cores in found)])
    histogram = Histogram.of(np.minimum(score, LIMITS[1]), BINS, LIMITS)
    if not histogram.counts.any():
        return None
    short, long = score[length < SHORT], score[(length > LONG) & np.isfinite(length)]
    noise = _upper_half(short) if len(short) >= FEW else WHITE_NOISE
    noise = Gaussian(noise.mean, float(np.clip(noise.sd, *NOISE_SD)))
    vessels = _upper_half(long if len(long) else score)
    vessels = Gaussian(max(vessels.mean, noise.mean + LEAST_CUT * noise.sd), max(vessels.sd, LEAST_VESSEL_SD))
    terms = [Term("Background", 0.5, noise, fixed=True), Term("Vessels", 0.5, vessels, fixed=True)]
    return fit_mixture(histogram, terms)


def cuts(mixture: Mixture) -> tuple[float, float]:
    """The score from which a point is vessel (the MAP cut, within limits), and that for a faint branch."""
    noise = mixture.terms[0].distribution
    assert isinstance(noise, Gaussian)
    cut = min(max(mixture.threshold(), noise.mean + LEAST_CUT * noise.sd), MOST_CUT)
    return cut, min(noise.mean + FAINT_CUT * noise.sd, cut)


def _upper_half(values: np.ndarray) -> Gaussian:
    """The Gaussian that matches the upper half of `values`: a logarithm stretches the lower."""
    middle, upper = np.quantile(values, (0.5, 0.84))
    return Gaussian(float(middle), float(upper - middle))
