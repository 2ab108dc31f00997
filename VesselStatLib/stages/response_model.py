"""Lu 2016's model of the filtered data: two exponentials and a Gaussian (eq. 3 to 10)."""

import numpy as np

from .. import parallel
from .clusters import Cluster, k_means, peaks
from .distributions import Exponential, Gaussian
from .mixture import Histogram, Mixture, Term, fit_mixture

LEVELS = 2**14  # the response is counted this finely, since a clean scan's background lies close to zero
FIT_BINS = 400  # EM needs that detail only near zero: its bins widen with the response
INTENSITY_BINS = 256  # of the original image's histogram, in which the peaks are sought
NAMES = ("Background (low)", "Background (middle)", "Vessels")


def count_voxels(
    values: np.ndarray, region: np.ndarray | None, bins: int, low: float, high: float
) -> np.ndarray:
    """How many voxels of `region` equal `low`, then how many are in each of `bins` bins up to `high`."""

    def count(slab: slice) -> np.ndarray:
        inside = values[slab].ravel() if region is None else values[slab][region[slab]]
        steps = np.subtract(inside, low, dtype=np.result_type(values.dtype, np.float32))
        steps *= bins / (high - low)
        return np.bincount(np.minimum(np.ceil(steps), bins).astype(np.intp), minlength=bins + 1)

    return np.sum(parallel.each(count, parallel.slabs(values.shape, 2)), axis=0)


def starting_centroids(original: Histogram) -> np.ndarray:
    """The first three peaks of the original image's histogram if it has more, otherwise eq. 6."""
    found = peaks(original)
    return found[:3] if len(found) > 3 else extreme_centroids(original)


def extreme_centroids(histogram: Histogram) -> np.ndarray:
    """Eq. 6, in rising order."""
    return np.linspace(histogram.edges[0], histogram.edges[-1], 3)


def fit_response(fine: Histogram, centroids: np.ndarray) -> Mixture | None:
    """K-means and then EM on the histogram of the response; None if it does not hold three clusters."""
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
    return min(fits, key=Mixture.threshold)


def _terms(low: Cluster, middle: Cluster, high: Cluster) -> list[Term]:
    """Eq. 7."""
    return [
        Term(NAMES[0], low.weight, Exponential(1 / low.mean)),
        Term(NAMES[1], middle.weight, Exponential(1 / middle.mean)),
        Term(NAMES[2], high.weight, Gaussian(high.mean, high.sd)),
    ]
