"""The rows are the labels: green in a row is crop, green between two is weed, and what is in doubt says so."""

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.images import Pixels
from weed_data.labels.partial import PLANT, SOIL_OR_CROP, UNJUDGED
from weed_perception.rows.photo import PhotoRows
from weed_perception.rows.vegetation import PLANT_FROM, above_soil

FIELD = "soil-or-crop-or-weed"
ROUGH_LABELS = ("soil", "crop", "weed", "obstacle", "person", PLANT, SOIL_OR_CROP, FIELD, UNJUDGED)
SOIL_UP_TO = 0.035  # Greenness above the soil's.
# As shares of the spacing.
LEAST_HALF_WIDTH = 0.13
WEED_MARGIN = 0.12
CROP_RIM = np.ones((9, 9), np.uint8)
ROOTED_SHARE = 0.5  # A patch with this much of it in a row grows there, with the leaves that hang out.
# Far off or from the side, a tall crop hides the ground between its rows, and what shows there is no weed.
CANOPY_SHARE = 0.45  # Of the gaps nearby that is green.
CANOPY_WINDOW = 0.12  # Of the photo's sides.
NEAR_SHARE = 0.45  # The part of the photo's height, and the slant of a gap in it, in which no crop could hide it.
MOST_SLANT = 0.5


def rough_label(rgb: Pixels, rows: PhotoRows | None) -> Pixels:
    """Return ids in ROUGH_LABELS."""
    green = above_soil(rgb)
    is_plant = green > PLANT_FROM
    not_soil = (green > SOIL_UP_TO) | (cv2.dilate(is_plant.view(np.uint8), np.ones((3, 3))) > 0)
    label = not_soil * np.uint8(ROUGH_LABELS.index(FIELD))
    label[is_plant] = ROUGH_LABELS.index(PLANT)
    if rows is None:
        return label

    off_row = rows.off_row()
    half_width = max(rows.traces.half_width, LEAST_HALF_WIDTH)
    in_row = off_row < half_width
    # A faint leaf in a row must not be lost, and soil that passes for crop there does no harm.
    label[in_row & (cv2.dilate(not_soil.view(np.uint8), CROP_RIM) > 0)] = ROUGH_LABELS.index(SOIL_OR_CROP)
    label[in_row & not_soil] = ROUGH_LABELS.index("crop")
    between = off_row > half_width + WEED_MARGIN
    is_weed = between & is_plant & ~_rooted(is_plant, in_row)
    label[is_weed & (_is_seen_from_above(rows) | _shows_soil(is_plant, between))] = ROUGH_LABELS.index("weed")
    label[: rows.first_line] = ROUGH_LABELS.index(UNJUDGED)
    return label


def _is_seen_from_above(rows: PhotoRows) -> NDArray[np.bool_]:
    """Mark the near ground where the rows run nearly up the photo."""
    width, height = rows.size
    lines = np.arange(round((1 - NEAR_SHARE) * height), height)
    columns_px = rows.columns_px(lines)
    slants = (columns_px[:, -1] - columns_px[:, 0]) / len(lines)
    marks = np.zeros((height, width), bool)
    for line, own_px in zip(lines, columns_px.T, strict=True):
        marks[line] = np.abs(np.interp(np.arange(width), own_px, slants)) < MOST_SLANT
    return marks


def _shows_soil(is_plant: NDArray[np.bool_], between: NDArray[np.bool_]) -> NDArray[np.bool_]:
    window = [round(CANOPY_WINDOW * side) for side in between.shape[::-1]]
    green, gaps = (cv2.blur(marks.astype(np.float32), window) for marks in (between & is_plant, between))
    shows: NDArray[np.bool_] = green < CANOPY_SHARE * gaps
    return shows


def _rooted(is_plant: NDArray[np.bool_], in_row: NDArray[np.bool_]) -> NDArray[np.bool_]:
    count, patches = cv2.connectedComponents(is_plant.view(np.uint8))
    areas = np.bincount(patches.ravel(), minlength=count)
    rooted: NDArray[np.bool_] = (np.bincount(patches[in_row], minlength=count) > ROOTED_SHARE * areas)[patches]
    return rooted
