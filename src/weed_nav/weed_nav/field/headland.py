"""Turns from the end of one pass into the next."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from weed_core.geometry import Floats, Pose2, placed, resample
from weed_core.grid import BLOCKED, STRADDLED, Grid
from weed_core.robot import Body

LEAST_RADIUS_M = 0.25
ABOUT_TURN_RADIUS_M = 0.45  # Into the very pass that the robot has left.
EDGE_MARGIN_M = 0.1  # The robot does not drive a turn exactly.


def _trace(*arcs: tuple[float, float]) -> Floats:
    """Return the (x, y, yaw) along some (length, curvature), from the origin."""
    poses = [Pose2()]
    for length_m, curvature in arcs:
        start = poses[-1]
        poses += [start.driven(1, curvature, at) for at in np.linspace(0, length_m, math.ceil(length_m / 0.05) + 1)[1:]]
    return np.array(poses)


def shapes(shift_m: float, body: Body) -> Iterator[Floats]:
    """Yield the poses of ways to end up `shift_m` to the left and facing back, the gentlest first."""
    width_m, side = abs(shift_m), math.copysign(1, shift_m)
    least_m = max(body.min_turn_radius_m * 1.1, min(LEAST_RADIUS_M, width_m / 2) or ABOUT_TURN_RADIUS_M)
    if least_m > width_m / 2:  # Swing out first, in the shape of a bulb.
        swing_rad = math.acos((width_m + 2 * least_m) / (4 * least_m))
        for way in (side,) if shift_m else (1, -1):
            out = swing_rad * least_m, -way / least_m
            yield _trace(out, ((math.pi + 2 * swing_rad) * least_m, way / least_m), out)
        return
    for radius_m in np.linspace(min(width_m / 2, max(least_m, 1.0)), least_m, 3):
        quarter = math.pi / 2 * radius_m, side / radius_m
        yield _trace(quarter, (max(width_m - 2 * radius_m, 0), 0), quarter)


def depth_m(shift_m: float, body: Body) -> float:
    """How far ahead of its start the gentlest turn reaches."""
    return float(placed(next(shapes(shift_m, body)), body.corners())[:, 0].max()) + 2 * EDGE_MARGIN_M


def plan_turn(
    starts: list[Pose2], shift_m: float, body: Body, grid: Grid, field: shapely.Polygon | None
) -> Floats | None:
    """Return the path of the first turn from one of `starts` that fits the field, the obstacles and the crop."""
    inner = field.buffer(-EDGE_MARGIN_M) if field else None
    for start in starts:
        for poses in shapes(shift_m, body):
            swept_m = start.apply(placed(poses, body.outline(grid.resolution_m)))
            wheels_m = start.apply(placed(poses, body.wheel_outline(grid.resolution_m)))
            clear = not (grid.at(swept_m) == BLOCKED).any() and not (grid.at(wheels_m) == STRADDLED).any()
            if clear and (inner is None or shapely.contains_xy(inner, *swept_m.T).all()):
                return resample(start.apply(poses[:, :2]), 0.05)
    return None
