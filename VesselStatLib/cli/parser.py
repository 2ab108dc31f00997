"""Every command's arguments. The options that shape a result come from `settings.PARAMETERS`."""

import math
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..failures import one_line
from ..settings import METHODS, PARAMETERS, Settings

AUTOMATIC = "auto"
_INPUT = "NIfTI, NRRD, MHA, PNG, TIFF, or a DICOM file or folder"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"vesselstat: error: {one_line(message)} (see {self.prog} --help)\n")


def build_parser() -> ArgumentParser:
    """The parser. `command` in its result names a module of this package."""
    parser = _Parser(
        prog="vesselstat",
        description="Segment and measure the vessels in angiograms.",
        epilog="Research software, not a medical device. Try `vesselstat demo` first.",
    )
    parser.add_argument("--version", action="version", version=f"vesselstat {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, usage, declare in (
        ("segment", "segment the vessels of one scan", "INPUT -o OUTPUT", _segment),
        ("batch", "segment and measure many scans", "INPUT... -o DIR", _batch),
        ("measure", "measure the branches of a vessel mask", "MASK [-o TABLE.csv]", _measure),
        ("evaluate", "score a result against a reference", "RESULT REFERENCE", _evaluate),
        ("benchmark", "score every method on a folder of cases", "FOLDER", _benchmark),
        ("demo", "segment a built-in phantom", "[-o DIR]", _demo),
    ):
        described = f"{summary.capitalize()}."
        declare(
            commands.add_parser(
                name, help=summary, description=described, usage=f"%(prog)s {usage} [options]"
            )
        )
    return parser


def option_of(setting: str) -> str:
    """The option that sets a field of `Settings`."""
    return f"--{setting.replace('_', '-')}"


def _segment(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help=f"The scan: {_INPUT}.")
    formats = ".seg.nrrd (a segment for Slicer), .nrrd, .nii.gz, .nii, .mha, .png or .tif"
    add("-o", "--output", type=Path, required=True, help=f"The mask to write: {formats}.")
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="Draw the MIPs with the result, and the fit: .png, .svg or .pdf.",
    )
    add(
        "--report",
        type=Path,
        metavar="FILE.html",
        help="Write a page with the MIPs, the fit and measurements.",
    )
    _job_options(parser)


def _batch(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", type=Path, nargs="+", metavar="INPUT", help="Files, DICOM folders, and folders of either.")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="Where results go. Run again to resume.",
    )
    add(
        "-j",
        "--jobs",
        type=_count,
        metavar="N",
        help="The most scans at once. Default: one a core, within memory.",
    )
    add("--plot", action="store_true", help="Also draw each scan's MIPs and fit, in DIR/plots.")
    add("--report", action="store_true", help="Also write each scan's report, in DIR/reports.")
    _job_options(parser)
    parser.epilog = "In --mask and --points, {folder} and {name} stand for each scan's folder and name."


def _measure(parser: ArgumentParser) -> None:
    parser.add_argument("mask", type=Path, metavar="MASK", help="The vessels: every voxel above zero.")
    parser.add_argument("-o", "--output", type=Path, metavar="TABLE.csv", help="Write one row a branch.")
    _label(parser, "MASK")
    _spacing(parser)


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="The mask to score.")
    parser.add_argument("reference", type=Path, metavar="REFERENCE", help="The true vessels.")
    parser.add_argument("--mask", type=Path, metavar="FILE", help="Score only inside this mask.")
    _label(parser, "REFERENCE")
    _spacing(parser)


def _benchmark(parser: ArgumentParser) -> None:
    layout = "One subfolder a case, with image.nii.gz and label.nii.gz."
    parser.add_argument("folder", type=Path, metavar="FOLDER", help=layout)


def _demo(parser: ArgumentParser) -> None:
    folder = Path("vesselstat-demo")
    parser.add_argument(
        "-o", "--output", type=Path, default=folder, metavar="DIR", help=f"Default: {folder}."
    )
    _setting(parser, "method")


def _job_options(parser: ArgumentParser) -> None:
    general = parser.add_argument_group("what to find")
    general.add_argument(
        "--settings", type=Path, metavar="FILE", help="Settings saved in Slicer. Options override them."
    )
    where = parser.add_argument_group("where to look")
    where.add_argument(
        "--mask", type=Path, metavar="FILE", help="Look only inside this mask. It may be on another grid."
    )
    _label(where, "--mask")
    point: dict[str, Any] = {"type": float, "nargs": 3, "action": "append", "default": []}
    keep = "Keep only the vessels connected to this point, in LPS mm as DICOM and ITK give it. Repeatable."
    where.add_argument("--point", metavar=("L", "P", "S"), help=keep, **point)
    where.add_argument(
        "--point-ras", metavar=("R", "A", "S"), help="The same in RAS mm, as Slicer shows it.", **point
    )
    where.add_argument(
        "--points", type=Path, metavar="FILE.mrk.json", help="The same for a Slicer point list."
    )
    reading = parser.add_argument_group("what to read")
    reading.add_argument(
        "--series", help="The DICOM series with this number, or these words in its description."
    )
    reading.add_argument(
        "--frame",
        type=_frame,
        metavar="N|min|max",
        help="One frame of a time series, from 1, or the extreme of all.",
    )
    reading.add_argument(
        "--channel", type=_count, metavar="N", help="One channel of a colour image: 1 red, 2 green, 3 blue."
    )
    _spacing(reading)
    groups = {method: parser.add_argument_group(f"only for --method {method}") for method in METHODS[1:]}
    for name, parameter in PARAMETERS.items():
        _setting(groups.get(parameter.methods[0], general), name)


def _setting(group: Any, name: str) -> None:
    """Add one setting. Unless it is given, it is absent from the result, and so overrides nothing."""
    parameter, default = PARAMETERS[name], getattr(Settings, name)
    form: dict[str, Any]
    limits = ""
    if parameter.kind == "bool":
        form = {"action": BooleanOptionalAction}
    elif parameter.kind == "choice":
        form, limits = {"choices": parameter.choices}, f" Default: {default}."
    elif parameter.kind == "range":
        form, limits = {"type": float, "nargs": 2, "metavar": ("MIN", "MAX")}, f" In {parameter.unit}."
    else:
        number = int if parameter.kind == "int" else float
        form = {"type": _or_automatic(number) if default is None else number, "metavar": "N"}
        reach = f"{parameter.minimum:g} to {number(parameter.maximum):.10g} {parameter.unit}".rstrip()
        limits = f" {reach}; default {AUTOMATIC if default is None else default}."
    group.add_argument(
        option_of(name), default=SUPPRESS, help=(parameter.help + limits).replace("%", "%%"), **form
    )


def _label(group: Any, of: str) -> None:
    group.add_argument("--label", metavar="NAME|N", help=f"Use only this segment or label value of {of}.")


def _spacing(group: Any) -> None:
    described = "The voxel size along x, y and (in 3D) z, in place of the file's."
    group.add_argument("--spacing", type=_length, nargs="+", metavar="MM", help=described)


def _or_automatic(number: Callable[[str], float]) -> Callable[[str], float | None]:
    def value(text: str) -> float | None:
        return None if text == AUTOMATIC else number(text)

    return value


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _frame(text: str) -> int | str:
    return text if text in ("min", "max") else _count(text)


def _length(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"must be a number above 0, not {text!r}")
