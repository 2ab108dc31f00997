"""From parsed options to what the library takes."""

from argparse import Namespace
from dataclasses import replace

from ..errors import VesselStatError
from ..files.points import from_ras
from ..job import Request
from ..settings import PARAMETERS, Settings
from .parser import option_of
from .terminal import warn


def settings_from(options: Namespace) -> Settings:
    """The defaults, then the settings file, then the options that were given."""
    settings = Settings()
    if file := getattr(options, "settings", None):
        try:
            settings = Settings.from_json(file.read_bytes())
        except VesselStatError as error:
            raise VesselStatError(f"{file}: {error}") from error
    given = {name: getattr(options, name) for name in PARAMETERS if name in options}
    settings = replace(settings, **given)
    for name in given:
        if settings.method not in PARAMETERS[name].methods:
            warn(f"{option_of(name)} has no effect on the method {settings.method}.")
    return settings


def request_from(options: Namespace) -> Request:
    """The options that `segment` and `batch` share."""
    if options.label and not options.mask:
        raise VesselStatError("--label chooses a part of --mask, which was not given")
    return Request(
        settings=settings_from(options),
        frame=options.frame,
        channel=options.channel,
        spacing=spacing_from(options),
        mask=options.mask,
        label=options.label,
        points=(*map(tuple, options.point), *map(from_ras, options.point_ras)),
        point_list=options.points,
    )


def spacing_from(options: Namespace) -> tuple[float, ...] | None:
    """`--spacing`, turned to the array's order of axes."""
    if options.spacing and len(options.spacing) not in (2, 3):
        raise VesselStatError("--spacing takes three numbers (x, y, z), or two for a 2D image")
    return tuple(options.spacing[::-1]) if options.spacing else None
