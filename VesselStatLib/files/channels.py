"""Telling a grey picture that was saved as RGB from a colour one."""

import numpy as np

GREY_TOLERANCE = 3  # levels of 255: lossy compression leaves this much colour in a grey picture


def grey_of(values: np.ndarray, *, alpha: bool = False) -> np.ndarray | None:
    """The one image in a `(..., channel)` array, or None if its channels differ.

    A fourth channel that is constant is transparency. With `alpha`, so is any second or fourth.
    """
    channels = values.shape[-1]
    if channels in (2, 4) and (alpha or (channels == 4 and np.ptp(values[..., -1]) == 0)):
        channels -= 1
    tolerance = GREY_TOLERANCE if channels == 3 and values.dtype == np.uint8 else 0
    first = values[..., 0]
    for other in (values[..., index] for index in range(1, channels)):
        if (np.maximum(first, other) - np.minimum(first, other) > tolerance).any():
            return None
    return first
