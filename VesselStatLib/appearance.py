"""How results look, in pictures, in files and in Slicer. It imports nothing, so any layer can use it."""

Colour = tuple[float, float, float]  # red, green and blue, 0 to 1

SEGMENT_NAME = "Vessels"
SEGMENT_COLOUR: Colour = (216 / 255, 101 / 255, 79 / 255)  # Slicer's own for an artery
# Slicer's serialised form: context ~ category ~ type ~ modifier ~ anatomic context ~ region ~ modifier.
# "Blood vessel", not "Artery": no method tells arteries from veins.
SEGMENT_TERMINOLOGY = (
    "Segmentation category and type - DICOM master list"
    "~SCT^85756007^Tissue"
    "~SCT^59820001^Blood vessel"
    "~^^"
    "~Anatomic codes - DICOM master list"
    "~^^"
    "~^^"
)
# Slicer's conversion to a surface, by surface nets with their own light smoothing. Its default shrinks a
# one-voxel branch to nothing, and no smoothing at all breaks an oblique one into beads.
SURFACE_PARAMETERS = {"Conversion method": "1", "SurfaceNets smoothing": "1", "Smoothing factor": "0.2"}

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
HISTOGRAM_COLOUR: Colour = (0.75, 0.75, 0.75)
TOTAL_COLOUR: Colour = (0.0, 0.0, 0.0)
THRESHOLD_COLOUR: Colour = (204 / 255, 121 / 255, 167 / 255)
VESSEL_COLOUR: Colour = (213 / 255, 94 / 255, 0.0)
BACKGROUND_COLOURS: tuple[Colour, ...] = (
    (0.0, 114 / 255, 178 / 255),
    (86 / 255, 180 / 255, 233 / 255),
    (0.0, 158 / 255, 115 / 255),
    (230 / 255, 159 / 255, 0.0),
)


def component_colours(count: int) -> list[Colour]:
    """A colour for each of a fit's components. The last is the vessel class."""
    backgrounds = [BACKGROUND_COLOURS[index % len(BACKGROUND_COLOURS)] for index in range(count - 1)]
    return [*backgrounds, VESSEL_COLOUR][:count]
