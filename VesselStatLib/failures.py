"""Any exception as one line for a user."""

from .errors import VesselStatError


def one_line(text: str) -> str:
    """`text` with line breaks and terminal controls, which a file's name can hold, made visible."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def cause_of(error: Exception) -> str:
    """What went wrong."""
    if isinstance(error, VesselStatError):
        return one_line(str(error))
    if isinstance(error, MemoryError):
        return "not enough memory: crop the scan or close other programs"
    if isinstance(error, OSError) and error.strerror:
        return one_line(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    return one_line(f"unexpected {type(error).__name__}: {error}")
