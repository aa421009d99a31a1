"""The occupancy grid that the mapper makes and the planner reads."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2

UNKNOWN, FREE, BLOCKED = -1, 0, 100


@dataclass(frozen=True)
class Grid:
    """`cells[y, x]` is -1 unknown, 0 free, 1–99 risky or 100 blocked. `origin` is the corner of cell (0, 0)."""

    cells: NDArray[np.int8]
    resolution_m: float
    origin: Pose2
    stamp_s: float = 0.0

    def world_from_cell(self) -> Floats:
        """Return the 3×3 matrix that takes (column, row, 1) to that cell's centre."""
        side = self.resolution_m
        return self.origin.affine() @ np.array([[side, 0, side / 2], [0, side, side / 2], [0, 0, 1]])

    def to_world(self, cells: NDArray) -> Floats:
        return self.origin.apply((cells + 0.5) * self.resolution_m)

    def to_cells(self, points: Floats) -> NDArray[np.int64]:
        return np.floor(self.origin.inverse().apply(points) / self.resolution_m).astype(np.int64)

    def at(self, points: Floats) -> NDArray[np.int8]:
        """Return the value under each of N points; outside the grid, that is unknown."""
        cells = self.to_cells(points)
        inside = ((cells >= 0) & (cells < self.cells.shape[::-1])).all(1)
        values = np.full(len(points), UNKNOWN, np.int8)
        values[inside] = self.cells[cells[inside, 1], cells[inside, 0]]
        return values

    def clearance_m(self) -> NDArray[np.float32]:
        """Return the distance from each cell's centre to the centre of the nearest blocked cell."""
        cells = cv2.distanceTransform((self.cells != BLOCKED).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        return np.minimum(cells, np.float32(1e6)) * np.float32(self.resolution_m)


def risk(clearance_m: NDArray[np.float32], zone_m: float) -> NDArray[np.uint8]:
    """Return 99 next to an obstacle, falling to 0 at the edge of the risk zone."""
    closeness = np.maximum(1 - clearance_m / np.float32(zone_m), 0)
    return (closeness * closeness * 99 + 0.5).astype(np.uint8)
