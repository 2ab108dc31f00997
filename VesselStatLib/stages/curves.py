"""Many curves in one array, so that each step is done for all branches at once."""

import numpy as np

STEP_RANGE = 2.5  # samples are about 1 apart: a line whose step is off by more than this factor is no fit
BOX_PASSES = 3  # three boxes in a row are within a few per cent of a Gaussian


class Curves:
    """The layout of curves whose samples follow one another, `counts` for each."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts
        self.last = counts.cumsum() - 1
        self.first = self.last - counts + 1
        self.curve = np.repeat(np.arange(len(counts)), counts)  # of each sample
        self.samples = np.arange(len(self.curve))
        self.rank = self.samples - self.first[self.curve]  # from 0 on each curve

    def sample_at(self, curve: np.ndarray, place: np.ndarray) -> np.ndarray:
        """The sample of each `curve` that is nearest to the fractional rank `place`."""
        ranks = np.minimum(np.maximum(place + 0.5, 0).astype(np.intp), (self.counts - 1).take(curve))
        return self.first.take(curve) + ranks

    def arc_lengths(self, points: np.ndarray) -> np.ndarray:
        """How far along its curve each of `points` is."""
        run = np.r_[0, norm(np.diff(points, axis=0)).cumsum()]
        return run - run[self.first][self.curve]

    def resampled(self, points: np.ndarray, step: float) -> tuple["Curves", np.ndarray]:
        """Even samples at most `step` apart, ends included: their layout, and their fractional old index."""
        arcs = self.arc_lengths(points)
        lengths = arcs[self.last]
        even = Curves(np.maximum(np.ceil(lengths / step - 1e-6).astype(int), 1) + 1)
        starts = (lengths + step).cumsum() - lengths
        wanted = starts[even.curve] + even.rank * (lengths / (even.counts - 1))[even.curve]
        places = np.interp(wanted, starts[self.curve] + arcs, self.samples)
        return even, np.clip(places, self.first[even.curve], self.last[even.curve])

    def blur(self, rows: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        """Sum each of `rows` round each sample, within its curve, under a bell of SD `sigma` samples."""
        half = np.sqrt(np.maximum(sigma**2 * 3 / BOX_PASSES, 0.25))
        low = np.maximum(self.samples + 0.5 - half, self.first[self.curve])
        high = np.minimum(self.samples + 0.5 + half, self.last[self.curve] + 1 - 1e-9)
        below, above = low.astype(np.intp), high.astype(np.intp)
        for _ in range(BOX_PASSES):
            sums = rows.cumsum(axis=-1)
            window = sums.take(above, -1) - sums.take(below, -1)
            window += rows.take(below, -1) * (below + 1 - low) - rows.take(above, -1) * (above + 1 - high)
            rows = window / (2 * half)
        return rows

    def fit(
        self, curve: np.ndarray, place: np.ndarray, points: np.ndarray, sigma: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit a straight line, round each sample, to `points` at the fractional ranks `place` on `curve`.

        Returns the line's position at the sample, its change per sample, and whether there was one to fit.
        """
        bins, size = self.sample_at(curve, place), len(self.curve)
        terms = (None, place, place**2, *points.T, *(points.T * place))
        sums = self.blur(np.array([np.bincount(bins, term, size) for term in terms], float), sigma)
        means = sums[1:] / np.maximum(sums[0], 1e-3)
        position, product = np.split(means[2:], 2)
        spread = means[1] - means[0] ** 2
        fitted = (sums[0] > 1e-3) & (spread > 1e-2)
        slope = (product - position * means[0]) / np.where(fitted, spread, 1)
        fitted &= np.abs(np.log(norm(slope.T) + 1e-9)) < np.log(STEP_RANGE)
        return (position + slope * (self.rank - means[0])).T, slope.T, fitted


def interpolated(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The rows of `values` at fractional indices."""
    return np.stack([np.interp(places, np.arange(len(values)), column) for column in values.T], axis=1)


def unit(vectors: np.ndarray) -> np.ndarray:
    """`vectors` scaled to length 1; zero stays zero."""
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def norm(vectors: np.ndarray) -> np.ndarray:
    """Row by row; several times quicker than `np.linalg.norm` on short rows."""
    return np.sqrt(dot(vectors, vectors))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row by row."""
    return np.einsum("...i,...i->...", a, b)
