"""The fitted curves over the histogram, alone or under the projections."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..appearance import HISTOGRAM_COLOUR, THRESHOLD_COLOUR, TOTAL_COLOUR, component_colours
from ..results import Fit, Result
from .views import View

NO_FIT = "There was nothing to fit."
_WIDTH, _CHART_HEIGHT, _DPI = 11, 3.4, 110  # inches, and pixels an inch
_DASHES = ("--", "-.", ":")  # for the background curves, so that colour is not the only cue
_SIDE_PLACES = (
    (0.01, 0.5, "left", "center"),
    (0.99, 0.5, "right", "center"),
    (0.5, 0.99, "center", "top"),
    (0.5, 0.01, "center", "bottom"),
)


def fit_figure(fit: Fit) -> Figure:
    """The chart alone."""
    figure = Figure((_WIDTH * 0.9, _CHART_HEIGHT), _DPI)
    draw_fit(figure.add_axes((0.115, 0.15, 0.63, 0.82)), fit)
    return figure


def save_overview(views: Sequence[View], result: Result, path: Path) -> None:
    """Save the projections with the result on them, over the chart. A 2D image is also shown bare."""
    panels = [(view, True) for view in views]
    if len(views) == 1:
        panels.insert(0, (views[0], False))
    margin, warning_lines = 0.35, [fill(warning, 130) for warning in result.warnings]
    inches_per_mm = min(
        (_WIDTH - 0.2 * (len(panels) + 1)) / sum(view.size[0] for view, _ in panels),
        _WIDTH / 2 / max(view.size[1] for view in views),
    )
    row = inches_per_mm * max(view.size[1] for view in views)
    foot = 0.2 * sum(text.count("\n") + 1 for text in warning_lines)
    height = foot + _CHART_HEIGHT + row + 2 * margin
    figure = Figure((_WIDTH, height), _DPI)

    def axes_at(left: float, bottom: float, across: float, up: float) -> Axes:
        return figure.add_axes((left / _WIDTH, bottom / height, across / _WIDTH, up / height))

    gap = (_WIDTH - inches_per_mm * sum(view.size[0] for view, _ in panels)) / (len(panels) + 1)
    left = gap
    for view, overlay in panels:
        across, up = (inches_per_mm * length for length in view.size)
        axes = axes_at(left, height - margin - up, across, up)
        _draw_view(axes, view, inches_per_mm * _DPI, overlay)
        left += across + gap
    chart = axes_at(1.15, foot + 0.55, _WIDTH - 3.75, _CHART_HEIGHT - 0.55)
    if result.fit is None:
        chart.set_axis_off()
        chart.text(0.55, 0.5, NO_FIT, ha="center")
    else:
        draw_fit(chart, result.fit)
    figure.text(0.8 / _WIDTH, 0.05 / height, "\n".join(warning_lines), va="bottom", parse_math=False)
    figure.savefig(path)


def draw_fit(axes: Axes, fit: Fit) -> None:
    """The histogram, each component, their sum and the threshold, on a log axis."""
    floor = 0.5  # under a count of one
    counts = np.maximum(fit.counts, floor)
    axes.fill_between(fit.centres, counts, floor, step="mid", color=HISTOGRAM_COLOUR, lw=0, label="Histogram")
    colours = component_colours(len(fit.components))
    for index, (component, colour) in enumerate(zip(fit.components, colours, strict=True)):
        dash = "-" if component is fit.components[-1] else _DASHES[index % len(_DASHES)]
        axes.plot(fit.centres, component.curve, dash, color=colour, lw=2.5, label=component.name)
    if len(fit.components) > 1:
        axes.plot(fit.centres, fit.total, color=TOTAL_COLOUR, lw=0.7, label="Sum")
    if np.isfinite(fit.threshold):
        axes.axvline(fit.threshold, color=THRESHOLD_COLOUR, lw=2, label=f"Threshold, {fit.threshold:.3g}")
    else:
        axes.plot([], [], " ", label="No threshold: nothing passes")
    axes.set_ylim(floor, 2 * max(counts.max(initial=1), 1))
    axes.set(yscale="log", xlabel=fit.quantity, ylabel="Count")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.margins(x=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _draw_view(axes: Axes, view: View, scale: float, overlay: bool) -> None:
    pixels = np.asarray(view.picture(scale, overlay=overlay).convert("RGBA"))
    axes.imshow(pixels, aspect="auto", interpolation="none")
    axes.set_axis_off()
    axes.set_title(f"{view.title} with the result" if overlay else view.title, fontsize=10, y=1)
    for side, (x, y, across, up) in zip(view.sides, _SIDE_PLACES, strict=False):
        backing = {"color": "black", "alpha": 0.6, "pad": 1, "lw": 0}
        axes.text(x, y, side, color="white", ha=across, va=up, transform=axes.transAxes, bbox=backing)
