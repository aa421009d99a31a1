"""The occupancy grid that the mapper makes and the planner reads."""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2

UNKNOWN, FREE, BLOCKED = -1, 0, 100
STRADDLED = 99  # For a robot that straddles its crop, this is a crop: only the wheels must avoid it.
CROP_FROM_PERCENT = 45  # On the topic `crops`, a cell holds crop if it was seen as that this often.
MAX_SIDE = 12_000


class JobCell(IntEnum):
    """The values of the topic `overview`."""

    NOTHING = 0
    COVERED = 1
    TREATED = 2
    UNTREATED = 3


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
        return np.floor(self.origin.to_local(points) / self.resolution_m).astype(np.int64)

    def extent(self) -> Floats:
        """Return the four corners."""
        height, width = self.cells.shape
        return self.origin.apply(np.array([[0, 0], [width, 0], [width, height], [0, height]]) * self.resolution_m)

    def at(self, points: Floats) -> NDArray[np.int8]:
        """Return the value under each of N points; outside the grid, that is unknown."""
        cells = self.to_cells(points)
        inside = ((cells >= 0) & (cells < self.cells.shape[::-1])).all(1)
        values = np.full(len(points), UNKNOWN, np.int8)
        values[inside] = self.cells[cells[inside, 1], cells[inside, 0]]
        return values

    def clearance_m(self) -> NDArray[np.float32]:
        """Return the distance from each cell's centre to the centre of the nearest blocked cell."""
        return distances_m(self.cells == BLOCKED, self.resolution_m)


def distances_m(marked: NDArray[np.bool_], resolution_m: float) -> NDArray[np.float32]:
    """Return the distance from each cell's centre to the centre of the nearest marked cell, up to 1 km."""
    cells: NDArray[np.float32] = cv2.distanceTransform((~marked).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    np.minimum(cells, np.float32(1e3 / resolution_m), out=cells)
    cells *= np.float32(resolution_m)
    return cells


def risk(clearance_m: NDArray[np.float32], zone_m: float) -> NDArray[np.uint8]:
    """Return 99 next to an obstacle, falling to 0 at the edge of the risk zone."""
    closeness = np.maximum(1 - np.arange(256) / 255, 0)
    steps = cv2.convertScaleAbs(clearance_m, alpha=255 / zone_m)
    costs: NDArray[np.uint8] = cv2.LUT(steps, (closeness * closeness * 99 + 0.5).astype(np.uint8))
    return costs


def risk_cells(blocked: NDArray[np.bool_], resolution_m: float, zone_m: float) -> NDArray[np.int8]:
    """Return the cells of a grid with a risk zone round what is blocked."""
    cells, rim = np.zeros(blocked.shape, np.uint8), int(zone_m / resolution_m) + 1
    left, top, width, height = cv2.boundingRect(blocked.view(np.uint8))
    near = np.s_[max(top - rim, 0) : top + height + rim, max(left - rim, 0) : left + width + rim]
    cells[near] = risk(distances_m(blocked[near], resolution_m), zone_m) + blocked[near]
    return cells.view(np.int8)
