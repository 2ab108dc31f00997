"""Lu 2016's model of the filtered data: two exponentials and a Gaussian (eq. 3 to 10)."""

from dataclasses import replace

import numpy as np

from .clusters import Cluster, k_means, peaks
from .distributions import Exponential, Gaussian
from .mixture import Histogram, Mixture, Term, fit_mixture

LEVELS = 2**14  # the response is counted this finely, since a clean scan's background lies close to zero
FIT_BINS = 400  # EM needs that detail only near zero: its bins widen with the response
# Noise makes about a quarter of all voxels respond. Under this share, the background has no noise.
FLAT_SHARE = 0.05
FLAT_MEANS = (0.001, 0.005)  # of the strongest response: where the exponentials lie on a scan with noise
SEPARATION = 5.0  # the vessels' mean over the second exponential's: 20 or more on clear scans, 2 on noise
NAMES = ("Background (low)", "Background (middle)", "Vessels")


def starting_centroids(original: Histogram) -> np.ndarray:
    """The first three peaks of the original image's histogram if it has more, otherwise eq. 6."""
    found = peaks(original)
    return found[:3] if len(found) > 3 else extreme_centroids(original)


def extreme_centroids(histogram: Histogram) -> np.ndarray:
    """Eq. 6, in rising order."""
    return np.linspace(histogram.edges[0], histogram.edges[-1], 3)


def fit_response(fine: Histogram, zeros: int, centroids: np.ndarray) -> Mixture | None:
    """K-means and then EM; None if the response does not hold three clusters.

    Args:
        fine: The voxels that respond, in `LEVELS` equal bins.
        zeros: How many do not. They are background, and an exponential would collapse onto them.
        centroids: Where K-means starts.
    """
    histogram = fine.merged(np.unique(np.rint(np.linspace(0, 1, FIT_BINS + 1) ** 2 * LEVELS).astype(int)))
    clusters = k_means(histogram, centroids)
    if len(clusters) < 3:
        clusters = k_means(histogram, extreme_centroids(histogram))
    if len(clusters) < 3:
        return None
    # On clean data the paper's start leaves the second exponential on the vessels' rim. The other start
    # divides the lowest cluster between the exponentials; the fit that leaves more to the Gaussian is kept.
    low, middle, high = clusters
    halves = (low._replace(weight=low.weight / 2, mean=low.mean * factor) for factor in (0.5, 1.5))
    upper = Cluster(middle.weight + high.weight, (middle.mean + high.mean) / 2, middle.sd + high.sd)
    fits = [fit_mixture(histogram, _terms(*start)) for start in (clusters, (*halves, upper))]
    mixture = min(fits, key=Mixture.threshold)
    if is_separated(mixture) or fine.counts.sum() > FLAT_SHARE * (zeros + fine.counts.sum()):
        return mixture
    # With no noise to model, both exponentials have taken vessel. They are held where noise would be.
    faint = (low._replace(mean=share * fine.edges[-1]) for share in FLAT_MEANS)
    *background, vessels = _terms(next(faint), next(faint), upper)
    return fit_mixture(histogram, [*(replace(term, fixed=True) for term in background), vessels])


def is_separated(mixture: Mixture) -> bool:
    """Whether the vessel class lies well above both classes of background."""
    *background, vessels = (term.distribution.mean for term in mixture.terms)
    return vessels > SEPARATION * max(background)


def _terms(low: Cluster, middle: Cluster, high: Cluster) -> list[Term]:
    """Eq. 7."""
    return [
        Term(NAMES[0], low.weight, Exponential(1 / low.mean)),
        Term(NAMES[1], middle.weight, Exponential(1 / middle.mean)),
        Term(NAMES[2], high.weight, Gaussian(high.mean, high.sd)),
    ]
