"""`vesselstat evaluate`."""

from argparse import Namespace

from ..errors import VesselStatError
from ..files.images import Volume, open_image
from ..files.masks import mask_notes, on_one_grid, read_labels, read_mask, squared
from ..stages.metrics import evaluate
from ..tables import SCORE_COLUMNS
from .choices import spacing_from
from .terminal import say_columns, warn


def run(options: Namespace) -> None:
    """Print how well one mask agrees with another."""
    source = open_image(options.reference)
    result, reference = read_labels(open_image(options.result)), read_labels(source, options.label)
    *masks, grid = on_one_grid(result, reference, options.result)
    if options.mask:
        masks.append(read_mask(options.mask, grid))
        if not masks[-1].any():
            raise VesselStatError(f"{options.mask} is empty: it must mark where to score")
    grid = grid.with_spacing(spacing_from(options))
    result, reference, *region = (squared(Volume(mask, grid)) for mask in masks)
    warn(*mask_notes(source, options.label))
    scores = evaluate(result.array, reference.array, result.spacing, mask=region[0].array if region else None)
    say_columns(SCORE_COLUMNS, scores)
