"""Lu 2016: the vesselness filter, a mixture fitted to its response, and a Markov random field."""

from dataclasses import dataclass, replace

import numpy as np

from ..progress import Progress, part
from ..results import Result
from ..scan import Scan
from ..settings import Settings
from ..stages.calibre import automatic_diameters
from ..stages.counting import count_voxels, intensity_histogram, value_range
from ..stages.frangi import vesselness
from ..stages.mixture import Histogram, Mixture
from ..stages.mrf import contested, estimate_strength, icm
from ..stages.response_model import LEVELS, fit_response, is_separated, starting_centroids

SIGMA_PER_DIAMETER = 0.2  # a tube responds most at 0.35, but there the response spills past its wall
SENSITIVITY_RANGE = 10.0  # sensitivity moves the threshold by at most this factor, either way
MOST_GROWTH = 5.0  # and multiplies the voxels that pass it by at most this: further down lies only noise
CHART_BINS = 256
POOR_FIT = 0.25  # of the histogram misplaced
QUANTITY = "Vesselness (grey levels)"


@dataclass(frozen=True)
class FilteredScan:
    """The evidence: the filter's response and its model."""

    filtered: np.ndarray
    region: np.ndarray | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    mixture: Mixture | None = None
    gain: float = 1.0  # from the response to the mixture's grey levels
    threshold: float = np.inf  # of eq. 11, in grey levels
    boosts: tuple[float, ...] = (1, 1, 1)  # what multiplies the response at sensitivity 0, 0.5 and 1
    strength: float = 0.0

    def cut(self, settings: Settings, progress: Progress) -> Result:
        if self.mixture is None:
            return Result(self.above(np.inf), settings, None, self.warnings, self.notes)
        # The whole response is scaled, so that the MRF's likelihoods move with the threshold.
        boost = float(np.exp(np.interp(settings.sensitivity, (0, 0.5, 1), np.log(self.boosts))))
        mask = self.above(self.threshold / boost)
        candidates = contested(mask, self.strength, -self.mixture.prior_log_odds)
        if self.region is not None:
            candidates = candidates[self.region.flat[candidates]]
        odds = self.mixture.log_odds(self.filtered.take(candidates) * np.float64(self.gain * boost))
        log_ratio = (odds - self.mixture.prior_log_odds).astype(np.float32)  # eq. 16 and 17 have no weights
        mask = icm(mask, candidates, log_ratio, self.strength, settings.mrf_iterations, progress)
        fit = self.mixture.as_fit(QUANTITY, self.threshold / boost)
        return Result(mask, settings, fit, self.warnings, self.notes)

    def above(self, threshold: float) -> np.ndarray:
        """The voxels of the region whose response, in grey levels, is over `threshold`."""
        mask = self.filtered > threshold / self.gain
        return mask if self.region is None else np.logical_and(mask, self.region, out=mask)

    def response(self) -> np.ndarray:
        return self.filtered


def analyse(scan: Scan, settings: Settings, progress: Progress) -> FilteredScan:
    """Filter the scan and fit the mixture."""
    diameters = settings.diameters or automatic_diameters(scan, settings.dark, part(progress, 0, 0.1))
    filtered = vesselness(
        scan.values,
        scan.spacing,
        SIGMA_PER_DIAMETER * np.geomspace(*diameters[::-1], settings.scales),
        dark=settings.dark,
        alpha=settings.alpha,
        beta=settings.beta,
        c=settings.c,
        mask=scan.region,
        progress=part(progress, 0.1, 0.9),
    )
    filtered.flags.writeable = False
    progress(0.9, "Fitting the mixture")
    notes = ("Looked for vessels {:.3g} to {:.3g} mm wide.".format(*diameters),)
    low, high = value_range(scan.values, scan.region)
    strongest = value_range(filtered, scan.region)[1]
    if low == high or strongest == 0:
        return FilteredScan(filtered, scan.region, ("Nothing in the scan is shaped like a vessel.",), notes)

    # The response is rescaled to the original's range, so that the original's peaks can start K-means.
    centroids = starting_centroids(intensity_histogram(scan.values, scan.region, low, high, settings.dark))
    counts = count_voxels(filtered, scan.region, LEVELS, 0, strongest)
    fine = Histogram(np.linspace(0, high - low, LEVELS + 1), counts[1:])
    mixture = fit_response(fine, counts[0], centroids)
    if mixture is None:
        failure = "The fit failed: the filter's response takes too few values to form three classes."
        return FilteredScan(filtered, scan.region, (failure,), notes)

    threshold = mixture.threshold()
    mixture = replace(mixture, histogram=fine.merged(np.arange(0, LEVELS + 1, LEVELS // CHART_BINS)))
    warnings, gain = _doubts(mixture, threshold), (high - low) / strongest
    evidence = FilteredScan(
        filtered, scan.region, warnings, notes, mixture, gain, threshold, _boosts(fine, threshold)
    )
    if settings.mrf_strength is not None or threshold == np.inf:
        return replace(evidence, strength=settings.mrf_strength or 0.0)
    strength = estimate_strength(evidence.above(threshold))
    return replace(
        evidence, strength=strength, notes=(*notes, f"Estimated an MRF strength of {strength:.2f}.")
    )


def _boosts(histogram: Histogram, threshold: float) -> tuple[float, ...]:
    """From keeping the clearest vessels, which stops half-way to the strongest response, to the faintest."""
    if not 0 < threshold < np.inf:
        return (1, 1, 1)
    edges = histogram.edges
    above = histogram.counts.sum() - np.r_[0, histogram.counts.cumsum()]
    lowest = np.interp(-MOST_GROWTH * np.interp(threshold, edges, above), -above, edges)
    ends = (threshold + edges[-1]) / 2, threshold, min(lowest, threshold)
    return tuple(threshold / np.clip(ends, threshold / SENSITIVITY_RANGE, threshold * SENSITIVITY_RANGE))


def _doubts(mixture: Mixture, threshold: float) -> tuple[str, ...]:
    """What is wrong with the fit, in words."""
    if threshold == np.inf:
        return ("The fit found no vessel class: at every level of response, background is the likelier.",)
    faults = {
        f"The fit failed to settle in {mixture.iterations} iterations.": not mixture.converged,
        f"The fit is poor: it misplaces {mixture.error:.0%} of the histogram.": mixture.error > POOR_FIT,
        "The fit barely tells vessels from background.": not is_separated(mixture),
    }
    return tuple(message for message, found in faults.items() if found)
