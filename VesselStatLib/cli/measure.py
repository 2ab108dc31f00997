"""`vesselstat measure`."""

from argparse import Namespace

from ..errors import VesselStatError
from ..files.atomic import check_outputs, replacing
from ..files.images import NO_VOXEL_SIZE, Volume, open_image
from ..files.masks import mask_notes, read_labels
from ..measuring import measured, save_branches
from ..tables import tree_columns
from .choices import spacing_from
from .terminal import progress_bar, say, say_columns, warn


def run(options: Namespace) -> None:
    """Print the totals of a vessel tree, and write its branches."""
    source = open_image(options.mask)
    grid = source.grid.with_spacing(spacing_from(options))
    if options.output:
        check_outputs([options.output], source.files)
        if options.output.suffix.lower() != ".csv":
            raise VesselStatError(f"{options.output} needs the extension .csv")
    with progress_bar() as progress:
        progress(0, "Reading")
        tree, tree_grid = measured(Volume(read_labels(source, options.label).array, grid), progress)
    warn(*mask_notes(source, options.label))
    if not grid.placed and not options.spacing:
        warn(NO_VOXEL_SIZE)
    if not tree.volume:
        warn("The mask is empty.")
    if options.output:
        with replacing(options.output) as staged:
            save_branches(tree, tree_grid, staged)
    say_columns(tree_columns(tree), tree)
    if options.output:
        say(f"Wrote {options.output}")
