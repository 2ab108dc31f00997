"""The default method: find the axes of tubes, fit a mixture to their contrast, and draw the wall by intensity."""

from dataclasses import dataclass

import numpy as np

from ..progress import Progress, part
from ..results import Result
from ..scan import Scan
from ..settings import Settings
from ..stages import core_model, wall
from ..stages.mixture import Mixture
from ..stages.pieces import keep_supported
from ..stages.selection import choose
from .survey import Survey, survey

PIECE = 25
SHIFT = 0


@dataclass(frozen=True)
class Evidence:
    shape: tuple[int, ...]
    survey: Survey
    scores: list[np.ndarray]
    mixture: Mixture | None

    def cut(self, settings: Settings, progress: Progress) -> Result:
        mask, seen = np.zeros(self.shape, bool), self.survey
        if self.mixture is None:
            return Result(mask, settings, notes=seen.notes)
        cut = core_model.cut_of(self.mixture) + SHIFT - 3 * (settings.sensitivity - 0.5)
        fit = self.mixture.as_fit(core_model.QUANTITY, cut)
        chosen = choose(seen.cores, self.scores, cut)
        if chosen:
            found = wall.votes(chosen, seen.volume, 0.2 * (settings.sensitivity - 0.5)) > 0
            wall.join(found, chosen)
            if seen.region is not None:
                found &= seen.region
            at = np.concatenate([np.ravel_multi_index(c.cores.voxel[:, c.on], found.shape) for c in chosen])
            keep_supported(found, at, np.concatenate([c.support for c in chosen]), PIECE)
            mask[seen.box] = found
        return Result(mask, settings, fit, notes=seen.notes)

    def response(self):
        return None


def analyse(scan: Scan, settings: Settings, progress: Progress) -> Evidence:
    seen = survey(scan, settings, part(progress, 0, 0.95))
    least = core_model.least_noise(seen.cores)
    scores = [cores.scores(least) for cores in seen.cores]
    return Evidence(scan.values.shape, seen, scores, core_model.fit_scores(seen.cores, scores))
