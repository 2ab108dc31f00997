"""Chang 2019: the Otsu ensemble on the axial, coronal and sagittal MIPs, lifted back into the volume."""

from dataclasses import dataclass, replace

import numpy as np

from ..orientation import DEFAULT_ORIENTATION, plane_across
from ..progress import Progress, part
from ..results import Fit, Projection, Result
from ..scan import Scan
from ..settings import Settings
from ..stages.ensemble import Ensemble, vote
from ..stages.mixture import Histogram
from ..stages.projection import Rays, half_heights

CHART_BINS = 100


@dataclass(frozen=True)
class _View:
    """One projection's way of looking at a scan: the same in the patient however the array is laid out."""

    plane: str
    order: tuple[int, ...]  # the scan's axes that are the image's rows, its columns and its depth
    flips: tuple[int, ...]  # which of the image's axes run against the scan's

    @classmethod
    def of(cls, plane: str, orientation: str) -> "_View":
        planes = [plane_across(letter) for letter in orientation]
        wanted = sorted(DEFAULT_ORIENTATION, key=lambda letter: plane_across(letter) == plane)
        order = tuple(planes.index(plane_across(letter)) for letter in wanted)
        return cls(plane, order, tuple(axis for axis in (0, 1) if wanted[axis] not in orientation))

    def turned(self, volume: np.ndarray) -> np.ndarray:
        """A view of one of the scan's arrays, with the rays along the last axis."""
        return np.flip(volume.transpose(self.order), self.flips)

    def restored(self, image: np.ndarray) -> np.ndarray:
        """A copy of a projected image, laid out as the scan's own `max(axis)` is."""
        image = np.flip(image, self.flips)
        return (image.T if self.order[0] > self.order[1] else image).copy()


@dataclass(frozen=True)
class _Voted:
    view: _View
    rays: Rays
    image: np.ndarray
    ensemble: Ensemble
    walls: np.ndarray  # for each pixel, the level down to which its ray is vessel


@dataclass(frozen=True)
class Votes:
    """The evidence: each projection's votes."""

    shape: tuple[int, ...]
    projections: tuple[_Voted, ...]

    def cut(self, settings: Settings, progress: Progress) -> Result:
        mask, projections, ensembles = np.zeros(self.shape, bool), {}, {}
        for done, voted in enumerate(self.projections):
            progress(done / len(self.projections), "Placing the vessels in depth")
            view, ensemble = voted.view, replace(voted.ensemble, sensitivity=settings.sensitivity)
            voted.rays.lift(ensemble.mask, voted.walls, view.turned(mask))
            images = map(view.restored, (voted.image, ensemble.votes, ensemble.mask))
            projections[view.plane], ensembles[view.plane] = Projection(view.order[-1], *images), ensemble
        notes = ("The mask holds only the vessels that show in one of the three projections.",)
        return Result(mask, settings, _fit(ensembles), (), notes if len(projections) > 1 else (), projections)

    def response(self) -> None:
        return None


def analyse(scan: Scan, settings: Settings, progress: Progress) -> Votes:
    """Project the scan and let the windows vote. A single slice is its own, and only, projection."""
    shape = scan.values.shape
    views = [_View.of(plane_across(letter), scan.orientation) for letter in DEFAULT_ORIENTATION]
    views = [view for view in views if shape[view.order[-1]] == 1] or views
    projections = []
    for done, view in enumerate(views):
        progress(done / len(views), "Projecting")
        rays = Rays(
            view.turned(scan.values), None if scan.region is None else view.turned(scan.region), settings.dark
        )
        image, region = rays.project()
        bright = rays.bright(image)
        ensemble = vote(bright, region, settings, part(progress, done / len(views), (done + 1) / len(views)))
        # One background for every sensitivity, so that a higher one only ever adds voxels.
        walls = half_heights(bright, region & ~replace(ensemble, sensitivity=1.0).mask)
        projections.append(_Voted(view, rays, image, ensemble, walls))
    return Votes(shape, tuple(projections))


def _fit(ensembles: dict[str, Ensemble]) -> Fit:
    """The histogram that was cut. Under a p-tile each projection has its own cut: the first is shown."""
    plane, first = next(iter(ensembles.items()))
    if first.ptile is None:
        shares = np.concatenate([each.score[each.region] for each in ensembles.values()])
        quantity, histogram = "Share of votes", Histogram.of(shares, CHART_BINS, (0, 1))
    else:
        counts = np.bincount(first.votes[first.region], minlength=2)
        quantity, histogram = (
            f"Votes ({plane} projection)",
            Histogram(np.arange(len(counts) + 1) - 0.5, counts),
        )
    return Fit(quantity, histogram.centres, histogram.counts, first.threshold)
