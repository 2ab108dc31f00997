"""The exceptions that callers are meant to catch."""


class VesselStatError(ValueError):
    """A problem that the user can act on. The message is one line and names the cause."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the call that it belongs to."""
