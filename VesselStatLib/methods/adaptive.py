"""The default method: find the axes of tubes, fit a mixture to their contrast, draw the wall by intensity."""

from dataclasses import dataclass

import numpy as np

from ..progress import Progress, part
from ..results import Result
from ..scan import Scan
from ..settings import Settings
from ..stages import core_model, hounsfield, joins, wall
from ..stages.islands import keep_supported
from ..stages.mixture import Mixture
from ..stages.pools import add_pools
from ..stages.selection import Chosen, choose
from ..stages.stamps import stamps
from .survey import DIAMETER, Survey, survey

SCORE_RANGE = 3.0  # the whole range of sensitivity moves the cut by this many doublings
WALL_RANGE = 0.24  # and the wall by this share of the contrast: under half a voxel
POOR_FIT = 0.3  # the fit error beyond which the cut is doubtful; scans that segment well stay under 0.25


@dataclass(frozen=True)
class Evidence:
    """The cores of a scan, their scores, and the mixture fitted to those."""

    shape: tuple[int, ...]
    cropped: bool  # whether the caller gave a region
    seen: Survey
    scores: list[list[np.ndarray]]  # laid out as `seen.cores`
    mixture: Mixture | None

    def cut(self, settings: Settings, progress: Progress) -> Result:
        if self.mixture is None:
            return Result(np.zeros(self.shape, bool), settings, notes=self.seen.notes)
        more = settings.sensitivity - 0.5
        cut, faint = (score - SCORE_RANGE * more for score in core_model.cuts(self.mixture))
        progress(0, "Choosing vessels")
        chosen = self.chosen(cut, faint)
        mask = self._placed(self._drawn(chosen, WALL_RANGE * more, progress))
        notes = self.seen.notes
        warnings: tuple[str, ...] = ()
        sigmas = [
            cores.sigma for cores, on, _ in chosen if mask[self.seen.box][tuple(cores.voxel[:, on])].any()
        ]
        if sigmas:
            notes = (f"The widest vessel is about {DIAMETER * max(sigmas):.2g} mm across.", *notes)
            if self.mixture.error > POOR_FIT:
                warnings = (f"The mixture fits poorly ({self.mixture.error:.0%} error): check the result.",)
        return Result(mask, settings, self.mixture.as_fit(core_model.QUANTITY, cut), warnings, notes)

    def chosen(self, cut: float, faint: float) -> list[Chosen]:
        groups = zip(self.seen.cores, self.scores, strict=True)
        return [own for found, scores in groups for own in choose(found, scores, cut, faint)]

    def response(self) -> np.ndarray:
        """Each core's contrast over noise, fading with distance as its level's blur does."""
        response = np.zeros(self.seen.volume.shape, np.float32)
        for found, scores in zip(self.seen.cores, self.scores, strict=True):
            for cores, score in zip(found, scores, strict=True):
                shown = np.flatnonzero(cores.usable & np.isfinite(cores.doubt) & (score > -1))
                for some, (at,), weights in stamps(cores, shown, [response]):
                    np.maximum.at(response.ravel(), at.ravel(), (2 ** score[some, None] * weights).ravel())
        return self._placed(response)

    def _drawn(self, chosen: list[Chosen], lower: float, progress: Progress) -> np.ndarray:
        seen = self.seen
        if not chosen:
            return np.zeros(seen.volume.shape, bool)
        votes = wall.votes(
            chosen, seen.volume, lower, lambda done: progress(0.1 + 0.6 * done, "Drawing walls")
        )
        mask = votes > 0
        least = (
            (hounsfield.TISSUE, hounsfield.POOL) if seen.kind is hounsfield.Kind.CT else (-np.inf, -np.inf)
        )
        add_pools(mask, votes, chosen, seen.spacing, (hounsfield.level(least[0]), hounsfield.level(least[1])))
        del votes
        progress(0.8, "Joining branches")
        joins.add_axes(mask, chosen)
        joins.add_bridges(mask, chosen)
        if seen.region is not None:
            mask &= seen.region
        voxels = np.hstack([cores.voxel[:, on] for cores, on, _ in chosen])
        keep_supported(mask, voxels, np.concatenate([own.support for own in chosen]), self.cropped)
        return mask

    def _placed(self, inside: np.ndarray) -> np.ndarray:
        """An array of the survey's box, in one of the scan's shape."""
        if inside.shape == self.shape:
            return inside
        whole = np.zeros(self.shape, inside.dtype)
        whole[self.seen.box] = inside
        return whole


def analyse(scan: Scan, settings: Settings, progress: Progress) -> Evidence:
    """Filter `scan` and fit the mixture."""
    seen = survey(scan, settings, part(progress, 0, 0.95))
    progress(0.95, "Fitting the mixture")
    every = [cores for found in seen.cores for cores in found]
    least = core_model.least_noise(every)
    scores = [[cores.scores(least) for cores in found] for found in seen.cores]
    mixture = core_model.fit_scores(every, [score for group in scores for score in group])
    return Evidence(scan.values.shape, scan.region is not None, seen, scores, mixture)
