"""Whether a motion takes part of the robot onto cells that it must keep off."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
import shapely

from weed_core.geometry import Floats, Pose2, placed
from weed_core.grid import Grid

DEEPER_M = 1e-3


class Contact(Enum):
    CLEAR = auto()
    LEAVING = auto()  # It touches such cells now, and meets no others on the way.
    ENTERING = auto()


def contact(grid: Grid, value: int, outline_m: Floats, now: Pose2, poses: Sequence[Pose2], onward: Pose2) -> Contact:
    """Follow points round a part of the robot through `poses`. Beyond the grid, all is unknown.

    A slow motion stays within its cells whichever way it goes, so `onward`, a cell farther on, tells whether it leaves.
    """
    if not len(outline_m):
        return Contact.CLEAR
    touched_now = _touched(grid, value, now.apply(outline_m))
    touched_later = _touched(grid, value, placed(poses, outline_m))
    if not touched_now:
        return Contact.ENTERING if touched_later else Contact.CLEAR
    return (
        Contact.LEAVING
        if touched_later | _touched(grid, value, onward.apply(outline_m)) <= touched_now
        else Contact.ENTERING
    )


def presses_on(grid: Grid, value: int, footprint: shapely.Polygon, now: Pose2, later: Pose2) -> bool:
    """Say whether any cell that the footprint touches now lies deeper in it later."""
    reach_m = shapely.minimum_bounding_radius(footprint) * 2
    reach_cells = int(reach_m / grid.resolution_m) + 2
    low, high = (np.maximum(grid.to_cells(now.xy) + side * reach_cells, 0) for side in (-1, 1))
    cells = np.argwhere(grid.cells[low[1] : high[1], low[0] : high[0]] == value)[:, ::-1] + low
    depths_now_m, depths_later_m = (_depths_m(footprint, pose.to_local(grid.to_world(cells))) for pose in (now, later))
    touching = depths_now_m > -grid.resolution_m / np.sqrt(2)
    return bool((depths_later_m[touching] > depths_now_m[touching] + DEEPER_M).any())


def _touched(grid: Grid, value: int, points_m: Floats) -> set[tuple[int, ...]]:
    touching_m = points_m[grid.at(points_m) == value]
    return set(map(tuple, grid.to_cells(touching_m).tolist())) if len(touching_m) else set()


def _depths_m(footprint: shapely.Polygon, points_m: Floats) -> Floats:
    """Return how far inside each point lies. Outside, that is negative."""
    distances_m: Floats = shapely.distance(footprint.exterior, shapely.points(points_m))
    return np.where(shapely.contains_xy(footprint, *points_m.T), distances_m, -distances_m)
