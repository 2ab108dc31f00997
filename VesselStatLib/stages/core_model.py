"""The mixture that tells vessel cores from the ridges that noise and texture make."""

import numpy as np

from .distributions import Gaussian
from .mixture import Histogram, Mixture, Term, fit_mixture

QUANTITY = "Tube contrast (log₂ of contrast over noise)"
LIMITS, BINS = (-3.0, 8.0), 110
SHORT, LONG = 4, 10  # cells: chains under the first are mostly noise, and over the second mostly vessels
FEW = 30  # points: fewer say nothing of a distribution
NOISE = Gaussian(-0.5, 0.5)  # what white noise gives in 3D; used when a scan has none
WIDEST_NOISE = 0.8
LEAST_VESSEL_SD = 1.0
LEAST_CUT, MOST_CUT = 1.7, 2.0
FREE = False


FLOOR = 0.01


def least_noise(found) -> float:
    contrasts = np.concatenate([[], *(cores.ridges.contrast[cores.length > LONG] for cores in found)])
    return FLOOR * float(np.quantile(contrasts, 0.9)) if len(contrasts) else 0.0


def fit_scores(found, each) -> Mixture | None:
    """Fit a Gaussian for the background and one for the vessels."""
    scores = np.concatenate([[], *(score[cores.usable] for cores, score in zip(found, each, strict=True))])
    lengths = np.concatenate([[], *(cores.length[cores.usable] for cores in found)])
    if not (scores > LIMITS[0]).any():
        return None
    short, long = scores[lengths < SHORT], scores[(lengths > LONG) & np.isfinite(lengths)]
    noise = _robust(short) if len(short) >= FEW else NOISE
    noise = Gaussian(noise.mean, min(noise.sd, WIDEST_NOISE))
    vessels = _robust(long) if len(long) else Gaussian(noise.mean + 3, 1)
    vessels = Gaussian(max(vessels.mean, noise.mean + 2 * noise.sd), max(vessels.sd, LEAST_VESSEL_SD))
    histogram = Histogram.of(np.clip(scores, None, LIMITS[1]), BINS, LIMITS)
    return fit_mixture(
        histogram, [Term("Background", 0.5, noise, True), Term("Vessels", 0.5, vessels, not FREE)]
    )


def cut_of(mixture: Mixture) -> float:
    noise = mixture.terms[0].distribution
    return float(min(max(mixture.threshold(), noise.mean + LEAST_CUT * noise.sd), MOST_CUT))


def _robust(values: np.ndarray) -> Gaussian:
    lower, middle, upper = np.quantile(values, (0.25, 0.5, 0.75))
    return Gaussian(float(middle), max(float(upper - lower) / 1.349, 0.2))
