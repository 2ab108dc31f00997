"""The `vesselstat` command. Only the module of the command that runs is imported, so `--help` is instant."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from ..failures import cause_of
from .parser import build_parser

INTERRUPTED = 130  # as shells report Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):  # a pipe on Windows cannot encode every name
            stream.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    earlier = signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # so that a scheduler's stop cleans up
    try:
        return import_module(f"{__name__}.{options.command}").run(options) or 0
    except KeyboardInterrupt:
        print("vesselstat: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("VESSELSTAT_DEBUG"):
            raise
        print(f"vesselstat: error: {cause_of(error)}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, earlier)
