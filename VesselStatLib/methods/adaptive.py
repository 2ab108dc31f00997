"""The default method: find the axes of tubes, fit a mixture to their contrast, draw the wall by intensity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..progress import Progress, part
from ..results import Result
from ..scan import Scan
from ..settings import Settings
from ..stages import core_model, hounsfield, joins, wall
from ..stages.field import looks_inverted
from ..stages.islands import keep_supported
from ..stages.mixture import Mixture
from ..stages.pools import BLUR, add_pools
from ..stages.pyramid import Level, level_at
from ..stages.selection import Chosen, choose
from ..stages.stamps import stamps
from .survey import Survey, survey

SCORE_RANGE = 3.0  # the whole range of sensitivity moves the cut by this many doublings
WALL_RANGE = 0.24  # and the wall by this share of the contrast: under half a voxel
POOR_FIT = 0.4  # the fit error beyond which the cut is doubtful; scans that segment well stay near 0.2
CLOSE = 1.1  # the least distance between the two means in a scan that segments well: over a doubling
CLEAR = 3.0  # the score of vessels that are eight times the noise


@dataclass(frozen=True)
class Evidence:
    """The cores of a scan, their scores, and the mixture fitted to those."""

    shape: tuple[int, ...]
    cropped: bool  # whether the caller gave a region
    inverted: bool  # whether `dark` seems to be set the wrong way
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
        warnings = _doubts(self.mixture) if mask.any() else ()
        if self.inverted:
            warnings += (
                f"The vessels look {'bright' if settings.dark else 'dark'}: check the dark setting.",
            )
        return Result(
            mask, settings, self.mixture.as_fit(core_model.QUANTITY, cut), warnings, self.seen.notes
        )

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
            chosen, seen.volume, seen.spacing, lower, lambda done: progress(0.1 + 0.6 * done, "Drawing walls")
        )
        mask = votes > 0
        least = (
            (hounsfield.TISSUE, hounsfield.POOL) if seen.kind is hounsfield.Kind.CT else (-np.inf, -np.inf)
        )
        add_pools(mask, votes, chosen, self._coarse, (hounsfield.level(least[0]), hounsfield.level(least[1])))
        del votes
        progress(0.8, "Joining branches")
        joins.add_axes(mask, chosen)
        joins.add_bridges(mask, chosen)
        if seen.region is not None:
            mask &= seen.region
        voxels = np.hstack([cores.voxel[:, on] for cores, on, _ in chosen])
        keep_supported(mask, voxels, np.concatenate([own.support for own in chosen]), self.cropped)
        return mask

    @cached_property
    def _coarse(self) -> Level:
        return level_at(self.seen.volume, self.seen.spacing, BLUR * min(self.seen.spacing))

    def _placed(self, inside: np.ndarray) -> np.ndarray:
        """An array of the survey's box, in one of the scan's shape."""
        if inside.shape == self.shape:
            return inside
        whole = np.zeros(self.shape, inside.dtype)
        whole[self.seen.box] = inside
        return whole


def _doubts(mixture: Mixture) -> tuple[str, ...]:
    """Why a result is doubtful, if it is. Vessels far above any cut are right whatever the fit."""
    background, vessels = (term.distribution.mean for term in mixture.terms)
    if vessels > CLEAR:
        return ()
    if vessels - background < CLOSE:
        return ("The vessels hardly stand out from the noise: check the result.",)
    if mixture.error > POOR_FIT:
        return (f"The mixture fits poorly ({mixture.error:.0%} error): check the result.",)
    return ()


def analyse(scan: Scan, settings: Settings, progress: Progress) -> Evidence:
    """Filter `scan` and fit the mixture."""
    seen = survey(scan, settings, part(progress, 0, 0.95))
    progress(0.95, "Fitting the mixture")
    every = [cores for found in seen.cores for cores in found]
    least = core_model.least_noise(every)
    scores = [[cores.scores(least) for cores in found] for found in seen.cores]
    mixture = core_model.fit_scores(every, [score for group in scores for score in group])
    inverted = 1 in seen.volume.shape and looks_inverted(seen.volume)
    return Evidence(scan.values.shape, scan.region is not None, inverted, seen, scores, mixture)
