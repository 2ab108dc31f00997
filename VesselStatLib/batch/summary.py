"""A batch's table, and its page of thumbnails."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from ..files.atomic import replacing
from ..job import Outcome
from ..report.markup import Html, page, shown, tag
from ..report.scan_page import settings_table
from ..settings import Settings
from ..tables import TREE_COLUMNS, tree_columns, write_csv
from .records import DOUBTFUL, FAILED, OK, Row

SUMMARY, INDEX = "summary.csv", "index.html"
PENDING = "pending"  # the run was stopped first
FIT_COLUMNS = ("fit_error", "fit_iterations", "fit_threshold", "fit_vessel_weight", "fit_components")
COLUMNS = (
    *("input", "output", "status", "cause", "warnings"),
    *(column.key for column in TREE_COLUMNS),
    "method",
    *FIT_COLUMNS,
    "notes",
)
_VERDICTS = {FAILED: "Failed", DOUBTFUL: "Doubtful", PENDING: "Not done yet", OK: ""}  # in the page's order
_LINKS = {"reports": "report", "plots": "plot", "branches": "branches"}


def row_of(outcome: Outcome) -> Row:
    """The cells that a finished scan fills."""
    result, fit, tree = outcome.result, outcome.result.fit, outcome.tree
    row: Row = {
        "status": DOUBTFUL if result.warnings else OK,
        "warnings": " ".join(result.warnings),
        "method": result.settings.method,
        "notes": " ".join(result.notes),
    }
    if tree:
        row |= {
            column.key: float(column.of(tree)) if column.unit else int(column.of(tree))
            for column in tree_columns(tree)
        }
    if fit:
        row["fit_threshold"] = float(fit.threshold)
    if fit and fit.components:
        described = (
            f"{c.kind}({', '.join(f'{k}={v:.4g}' for k, v in {'weight': c.weight, **c.parameters}.items())})"
            for c in fit.components
        )
        row["fit_error"], row["fit_iterations"] = float(fit.error), int(fit.iterations)
        row["fit_vessel_weight"], row["fit_components"] = (
            float(fit.components[-1].weight),
            " + ".join(described),
        )
    return row


def write_summary(folder: Path, rows: Sequence[Row], settings: Settings) -> None:
    """Replace the table and the page."""
    with replacing(folder / SUMMARY) as staged, staged.open("w", newline="", encoding="utf-8-sig") as file:
        write_csv(file, COLUMNS, ([row.get(column) for column in COLUMNS] for row in rows))
    counts = Counter(row["status"] for row in rows)
    totals = ", ".join(f"{counts[status]} {status}" for status in _VERDICTS if counts[status])
    worst_first = sorted(rows, key=lambda row: list(_VERDICTS).index(row["status"]))
    index = page(
        "Batch results",
        tag(
            "p",
            f"{totals}. Those that need a look come first. All figures: ",
            tag("a", SUMMARY, href=SUMMARY),
        ),
        tag("div", *map(_card, worst_first), class_="scans"),
        tag("h2", "Settings"),
        settings_table(settings),
    )
    with replacing(folder / INDEX) as staged:
        staged.write_text(index, "utf-8", "replace")


def _card(row: Row) -> Html:
    files = {path.partition("/")[0]: quote(path, errors="replace") for path in row.get("written", ())}
    lines = [tag("p", tag("b", row["input"]))]
    if verdict := _VERDICTS[row["status"]]:
        lines.append(tag("p", tag("b", f"{verdict}. "), row.get("cause") or row.get("warnings", "")))
    if not files:
        return tag("figure", tag("figcaption", *lines), class_=row["status"])
    figures = [f"{c.title} {shown(row[c.key])} {c.unit}".rstrip() for c in TREE_COLUMNS[:4] if c.key in row]
    links = [tag("a", row["output"], href=files[row["output"]])]
    for subfolder, text in _LINKS.items():
        links += [Html(" · "), tag("a", text, href=files[subfolder])] if subfolder in files else []
    lines += [tag("p", " · ".join(figures), class_="quiet"), tag("p", *links)]
    picture = tag("img", src=files["thumbnails"], alt="Projections with the result", loading="lazy")
    return tag(
        "figure", tag("a", picture, href=files["thumbnails"]), tag("figcaption", *lines), class_=row["status"]
    )
