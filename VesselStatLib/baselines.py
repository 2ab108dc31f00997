"""Thresholds on intensity alone, for the benchmark to compare the methods with.

The two mixtures are their authors' models as Lu 2016 describes them, fitted by this library's EM and cut by
MAP. They are not those authors' whole methods.
"""

from collections.abc import Callable

import numpy as np

from .scan import Scan
from .stages.clusters import Cluster, k_means
from .stages.counting import intensity_histogram, value_range
from .stages.distributions import Gaussian, Rayleigh, Uniform
from .stages.mixture import Histogram, Term, fit_mixture
from .stages.otsu import otsu

MOST_VESSEL_SHARE = 0.1  # EM starts from Otsu's upper class, unless that is larger and so must be tissue
VESSEL_SHARE = 0.02  # it then starts from this share of the brightest voxels, as in the paper's phantoms


def global_otsu(histogram: Histogram) -> float:
    """Otsu's threshold."""
    return float(histogram.edges[otsu(histogram.counts[None], histogram.centres)[0] + 1])


def wilson_noble(histogram: Histogram) -> float:
    """The cut of two Gaussians for the background and a uniform distribution for the vessels."""
    *background, vessels = _first_guess(histogram, 2)
    uniform = Term("Vessels", vessels.weight, Uniform(histogram.edges[0], histogram.edges[-1]))
    return fit_mixture(histogram, [*map(_gaussian, background), uniform]).threshold()


def zhou(histogram: Histogram) -> float:
    """The cut of a Rayleigh and two Gaussians for the background, and a Gaussian for the vessels."""
    darkest, *others = _first_guess(histogram, 3)
    air = Term("Air", darkest.weight, Rayleigh(darkest.mean / Rayleigh(1).mean))
    return fit_mixture(histogram, [air, *map(_gaussian, others)]).threshold()


BASELINES: dict[str, Callable[[Histogram], float]] = {
    "Global Otsu": global_otsu,
    "Wilson-Noble mixture": wilson_noble,
    "Zhou mixture": zhou,
}


def segment_by(baseline: Callable[[Histogram], float], scan: Scan, dark: bool = False) -> np.ndarray:
    """The voxels of the scan's region that pass the threshold which `baseline` finds in their histogram."""
    low, high = value_range(scan.values, scan.region)
    if low == high:
        return np.zeros(scan.values.shape, bool)
    threshold = baseline(intensity_histogram(scan.values, scan.region, low, high, dark))
    mask = scan.values < high - threshold if dark else scan.values > low + threshold
    return mask if scan.region is None else mask & scan.region


def _first_guess(histogram: Histogram, classes: int) -> list[Cluster]:
    """The brightest voxels as the last cluster, after `classes` that K-means finds in the rest."""
    counts, total = histogram.counts, histogram.counts.sum()
    share = counts[histogram.centres > global_otsu(histogram)].sum() / total
    share = share if share < MOST_VESSEL_SHARE else VESSEL_SHARE
    rest = np.diff(np.minimum(counts.cumsum(), (1 - share) * total), prepend=0)
    start = np.linspace(histogram.centres[0], histogram.centres[rest > 0][-1], classes)
    vessels = k_means(Histogram(histogram.edges, counts - rest), [0])[0]
    return [*k_means(Histogram(histogram.edges, rest), start), vessels._replace(weight=share)]


def _gaussian(cluster: Cluster) -> Term:
    return Term("Gaussian", cluster.weight, Gaussian(cluster.mean, cluster.sd))
