"""The report on one scan. It is made from arrays, so no header can reach it."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from io import BytesIO

import numpy as np

from ..figures.views import View, views_of
from ..results import Fit, Result
from ..settings import PARAMETERS, Settings
from ..tables import BRANCH_COLUMNS, tree_columns
from ..vessel_tree import Tree
from .markup import Html, page, shown, table, tag

VIEW_PIXELS = 720  # along the longest side of any view
LISTED_BRANCHES = 500  # the longest ones: a page of many thousands is slow, and the CSV file has them all


def render_report(
    array: np.ndarray,
    spacing: Sequence[float],
    result: Result,
    *,
    orientation: str | None = None,
    tree: Tree | None = None,
    name: str = "",
    region: np.ndarray | None = None,
) -> str:
    """One self-contained page: the projections with the result, the fit, the measurements and the settings.

    Args:
        orientation: As `segment` takes it. Without it, the patient's sides are not marked.
        tree: What `measure` returned for the result.
        name: For the title. Give a file's name, never a field of its header.
        region: The mask that was searched. The projections then show only that.
    """
    views = views_of(
        array, spacing, result.mask, dark=result.settings.dark, orientation=orientation, region=region
    )
    return page(
        f"Vessels of {name}" if name else "Vessels",
        tag("p", size_in_words(array.shape, spacing), class_="quiet"),
        *(tag("p", warning, class_="warning") for warning in result.warnings),
        tag("h2", "Result"),
        *_views(views),
        tag("ul", *(tag("li", note) for note in result.notes)),
        tag("h2", "Fit"),
        *_fit(result.fit),
        tag("h2", "Measurements"),
        *_measurements(tree),
        tag("h2", "Settings"),
        settings_table(result.settings),
    )


def size_in_words(shape: Sequence[int], spacing: Sequence[float]) -> str:
    """Such as "512 × 512 × 90 voxels of 0.5 × 0.5 × 1 mm"."""
    axes = [axis for axis in reversed(range(len(shape))) if shape[axis] > 1]
    counts = " × ".join(str(shape[axis]) for axis in axes)
    steps = " × ".join(f"{spacing[axis]:.3g}" for axis in axes)
    return f"{counts} {'voxels' if len(axes) == 3 else 'pixels'} of {steps} mm"


def settings_table(settings: Settings) -> Html:
    """The settings that the chosen method reads."""

    def words(value: object, unit: str) -> str:
        if value is None or isinstance(value, bool):
            return {None: "automatic", True: "yes", False: "no"}[value]
        return f"{' to '.join(map(str, value)) if isinstance(value, tuple) else value} {unit}".rstrip()

    rows = (
        (PARAMETERS[n].label, words(value, PARAMETERS[n].unit)) for n, value in settings.in_effect().items()
    )
    return table(("Setting", "Value"), rows)


def _views(views: Sequence[View]) -> list[Html]:
    scale = VIEW_PIXELS / max(max(view.size) for view in views)
    figures = []
    for view in views:
        bare, overlaid = (view.picture(scale, overlay=overlay) for overlay in (False, True))
        frame = tag(
            "div",
            _image(partial(bare.save, compress_level=3), view.title),
            _image(
                partial(overlaid.save, compress_level=3), f"{view.title} with the result", class_="result"
            ),
            *(tag("b", side) for side in view.sides),
            class_="frame",
        )
        shape = f"--width: {bare.width}; --aspect: {bare.width / bare.height:.3f}"
        figures.append(tag("figure", tag("figcaption", view.title), frame, style=shape))
    return [
        tag("input", type="checkbox", id="overlay", checked=""),
        tag("label", " Show the result", for_="overlay"),
        tag("div", *figures, class_="views"),
    ]


def _fit(fit: Fit | None) -> list[Html]:
    from ..figures.chart import NO_FIT, fit_figure

    if fit is None:
        return [tag("p", NO_FIT)]
    chart = _image(fit_figure(fit).savefig, f"Histogram of {fit.quantity}, with the fit and the threshold")
    if not fit.components:
        return [chart]
    rows = (
        (c.name, c.kind, c.weight, ", ".join(f"{key} {shown(value)}" for key, value in c.parameters.items()))
        for c in fit.components
    )
    return [
        chart,
        table(("Component", "Distribution", "Weight", "Parameters"), rows),
        tag(
            "p",
            f"The fit misplaces {100 * fit.error:.1f} % of the histogram, after {fit.iterations} iterations.",
        ),
    ]


def _measurements(tree: Tree | None) -> list[Html]:
    if tree is None:
        return [tag("p", "The vessels were not measured.")]
    columns = tree_columns(tree)
    totals = table([column.heading for column in columns], [[column.of(tree) for column in columns]])
    if not tree.branches:
        return [totals]
    longest = sorted(tree.branches, key=lambda branch: -branch.length)[:LISTED_BRANCHES]
    which = "Each branch" if len(longest) == len(tree.branches) else f"The {len(longest)} longest branches"
    rows = ([column.of(branch) for column in BRANCH_COLUMNS] for branch in longest)
    branches = table([column.heading for column in BRANCH_COLUMNS], rows)
    return [totals, tag("details", tag("summary", f"{which}, longest first"), branches)]


def _image(save: Callable[..., object], description: str, **attributes: str) -> Html:
    png = BytesIO()
    save(png, format="png")
    return tag(
        "img",
        src=f"data:image/png;base64,{b64encode(png.getvalue()).decode()}",
        alt=description,
        **attributes,
    )
