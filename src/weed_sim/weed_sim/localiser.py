"""What a scenario with a map gives the robot: that map, and a fix about as good as AMCL's or RTK's."""

import cv2
import numpy as np

from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED, Grid
from weed_sim.scenario import FRAME_PERIOD_S
from weed_sim.world.layout import Layout

MAP_RESOLUTION_M = 0.05
FIX_SPREAD = np.array([0.05, 0.05, 0.01])  # Metres, metres, radians.
FIX_MEMORY_S = 3.0


def draw_map(layout: Layout) -> Grid:
    """Return the map of the fixed obstacles, in the world frame."""
    outlines = [np.array(obstacle.shape.exterior.coords) for obstacle in layout.obstacles if obstacle.mapped]
    low, high = np.vstack(outlines).min(0), np.vstack(outlines).max(0)
    cells = np.zeros(np.ceil((high - low) / MAP_RESOLUTION_M).astype(int)[::-1], np.uint8)
    grid = Grid(cells.view(np.int8), MAP_RESOLUTION_M, Pose2(*low))
    for outline in outlines:
        cv2.fillPoly(cells, [grid.to_cells(outline).astype(np.int32)], BLOCKED)
    return grid


class NoisyFix:
    """The true pose plus an error that wanders."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._error = self._rng.normal(0, FIX_SPREAD)

    def __call__(self, true_pose: Pose2) -> Pose2:
        kept = np.exp(-FRAME_PERIOD_S / FIX_MEMORY_S)
        self._error = kept * self._error + np.sqrt(1 - kept**2) * self._rng.normal(0, FIX_SPREAD)
        return Pose2(*(true_pose + self._error).tolist())
