"""What a scenario may give the robot: a map, a boundary, and a fix about as good as AMCL's or RTK's."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from shapely import Polygon

from weed_core.earth import Plane
from weed_core.files import write_json
from weed_core.geometry import Floats, Pose2
from weed_core.grid import BLOCKED, Grid
from weed_sim.world.layout import Layout

MAP_RESOLUTION_M = 0.05
FIX_SPREAD = np.array([0.05, 0.05, 0.01])  # Metres, metres, radians.
RTK_SPREAD_M = 0.01
FIX_MEMORY_S = 3.0
ORIGIN = 5.66, 51.99  # The longitude and latitude of the world frame, whose x is east.


def draw_map(layout: Layout) -> Grid:
    """Return the map of the fixed obstacles, in the world frame."""
    outlines = [np.array(obstacle.shape.exterior.coords) for obstacle in layout.obstacles if obstacle.mapped]
    low, high = np.vstack(outlines).min(0), np.vstack(outlines).max(0)
    cells = np.zeros(np.ceil((high - low) / MAP_RESOLUTION_M).astype(int)[::-1], np.uint8)
    grid = Grid(cells.view(np.int8), MAP_RESOLUTION_M, Pose2(*low))
    for outline in outlines:
        cv2.fillPoly(cells, [grid.to_cells(outline).astype(np.int32)], BLOCKED)
    return grid


class Wander:
    """An error that wanders, with a step every `period_s`."""

    def __init__(self, seed: int, spread: ArrayLike, period_s: float) -> None:
        self._rng = np.random.default_rng(seed)
        self._spread = np.asarray(spread)
        self._kept = np.exp(-period_s / FIX_MEMORY_S)
        self._error = self._rng.normal(0, self._spread)

    def __call__(self) -> Floats:
        self._error = self._kept * self._error + np.sqrt(1 - self._kept**2) * self._rng.normal(0, self._spread)
        return self._error


def write_boundary(path: Path, boundary: Polygon) -> None:
    ring = Plane(*ORIGIN).to_degrees(np.array(boundary.exterior.coords))
    write_json(path, {"type": "Polygon", "coordinates": [ring.tolist()]})
