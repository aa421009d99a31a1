"""The speed at which to pass places from which someone could step into the way unseen: corners, and bends."""

import math

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2
from weed_core.grid import BLOCKED, UNKNOWN, Grid
from weed_core.robot import Body, Velocity
from weed_nav.control.crowd import BRISK_MPS
from weed_nav.routing.route import PATH_SPACING_M

RAYS = 144
HALF_FAN_RAD = 0.75 * math.pi  # Someone behind a corner that the robot has just passed can still reach it.
RANGE_M = 5.0
DEPTH_M = 0.7  # Between two neighbouring rays, a step in range this deep leaves room to hide.
WIDTH_M = 0.9  # Nobody stays hidden behind anything narrower.
LONG_M = 1.5  # A shelf that is seen from its end looks narrow, and is not.
SHADOW_M = 1.5  # How far behind an obstacle's face hidden ground is looked for,
HIDING_M = 0.4  # and how much of it a person needs.
SHADOW_RAYS = 8
EDGE_M = 0.3  # A wall that runs off the grid has no corner there.
GAP_M = 0.35
REACTION_S = 0.4  # From someone's showing until a command answers their track.
LEAST_BEND_RAD = 0.3
LEAST_BEND_ROOM_M = 0.4  # Whoever comes into view in a bend is at least this much farther off than the gap.


@njit(cache=True)
def _cast(
    cells: NDArray[np.int8], x: float, y: float, bearings: Floats, farthest: float, shadow: float
) -> tuple[Floats, Floats]:
    """Return how many cells each ray travels until it meets a blocked one, and how many unseen ones lie behind that."""
    ranges = np.full(len(bearings), farthest)
    unseen = np.zeros(len(bearings))
    for ray, bearing in enumerate(bearings):
        cos, sin = math.cos(bearing), math.sin(bearing)
        beyond = UNKNOWN  # Off the grid, the ground is taken to be as the last that lay behind the obstacle.
        for step in range(int(farthest + shadow)):
            column, row = int(x + step * cos), int(y + step * sin)
            is_inside = 0 <= column < cells.shape[1] and 0 <= row < cells.shape[0]
            value = cells[row, column] if is_inside else beyond
            if step > ranges[ray] and value != BLOCKED:
                beyond = value
            if value == BLOCKED and step < ranges[ray]:
                ranges[ray] = step
            elif value == UNKNOWN and ranges[ray] < step <= ranges[ray] + shadow:
                unseen[ray] += 1
    return ranges, unseen


def _lengths_m(grid: Grid, points_m: Floats) -> Floats:
    """Return the length of the obstacle at each point, or 0 where there is none."""
    blocked = cv2.dilate((grid.cells == BLOCKED).view(np.uint8), np.ones((3, 3), np.uint8))
    _, ids, boxes, _ = cv2.connectedComponentsWithStats(blocked)
    lengths_m: Floats = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) * grid.resolution_m
    lengths_m[0] = 0
    columns, rows = (points_m / grid.resolution_m).astype(int).clip(0, np.array(ids.shape[::-1]) - 1).T
    return lengths_m[ids[rows, columns]]


def blind_corners(grid: Grid, pose: Pose2) -> Floats:
    """Return those that hide ground which nobody has seen. They and `pose` are in the frame of the grid."""
    side_m = grid.resolution_m
    bearings = pose.yaw + np.linspace(-HALF_FAN_RAD, HALF_FAN_RAD, RAYS)
    ranges, unseen = _cast(grid.cells, pose.x / side_m, pose.y / side_m, bearings, RANGE_M / side_m, SHADOW_M / side_m)
    ranges_m = ranges * side_m
    hides = unseen * side_m >= HIDING_M
    ends_m = pose.xy + ranges_m[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
    is_on_long = _lengths_m(grid, ends_m) > LONG_M

    corners = []
    steps = np.flatnonzero(np.abs(np.diff(ranges_m)) > DEPTH_M) + 1
    for face in np.split(np.arange(RAYS), steps):
        first, last = face[0], face[-1]
        if math.dist(ends_m[first], ends_m[last]) <= WIDTH_M and not is_on_long[face].any():
            continue
        if first > 0 and ranges_m[first] < ranges_m[first - 1] and hides[face[:SHADOW_RAYS]].any():
            corners.append(first)
        if last < RAYS - 1 and ranges_m[last] < ranges_m[last + 1] and hides[face[-SHADOW_RAYS:]].any():
            corners.append(last)
    corners_m = ends_m[corners]
    size_m = np.array(grid.cells.shape[::-1]) * side_m
    return corners_m[((corners_m > EDGE_M) & (corners_m < size_m - EDGE_M)).all(axis=1)]


def corner_speed_mps(corners_m: Floats, path: Floats, body: Body) -> float:
    """Return the speed from which the robot would stand before someone who steps out at any corner came too close.

    It may stop short of where they would cross its evenly spaced path, or before they could get there.
    A corner that it has passed counts too, since they may be beside the robot, out of view.
    """
    if not len(corners_m):
        return math.inf
    _, right_m, front_m, left_m = body.polygon.bounds
    apart_m = np.linalg.norm(corners_m[:, None] - path, axis=2)

    room_m = np.maximum(apart_m.argmin(axis=1) * PATH_SPACING_M - front_m - GAP_M, 0)
    walk_s = (apart_m.min(axis=1) - max(left_m, -right_m) - GAP_M) / BRISK_MPS
    in_time_mps = body.max_accel_mps2 * (walk_s - _reaction_s(body))
    return float(np.maximum(_stopping_within_mps(room_m, body), in_time_mps).min())


def bend_speed_mps(path: Floats, pose: Pose2, last: Velocity, body: Body, half_view_rad: float) -> float:
    """Return the speed from which the robot would stand before its path, or the arc that it is on, has bent too far.

    Someone who is about to cross the way shows at `walker_rad` from it, so the rest of the view may go to a bend.
    """
    walker_rad = math.atan2(BRISK_MPS, body.max_speed_mps)
    spare_rad = max(half_view_rad - walker_rad, LEAST_BEND_RAD)
    steps_m = np.diff(pose.to_local(path), axis=0)
    bends = np.flatnonzero(np.abs(np.arctan2(steps_m[:, 1], steps_m[:, 0])) > spare_rad)
    along_path_m = bends[0] * PATH_SPACING_M + LEAST_BEND_ROOM_M if len(bends) else math.inf
    along_arc_m = spare_rad * abs(last.speed_mps / last.turn_radps) if last.turn_radps else math.inf
    return float(_stopping_within_mps(np.array(min(along_path_m, max(along_arc_m, LEAST_BEND_ROOM_M))), body))


def _reaction_s(body: Body) -> float:
    return REACTION_S + body.command_delay_s


def _stopping_within_mps(room_m: Floats, body: Body) -> Floats:
    brake_mps2 = body.max_accel_mps2
    reaction_s = _reaction_s(body)
    speeds_mps: Floats = brake_mps2 * (np.sqrt(reaction_s**2 + 2 * room_m / brake_mps2) - reaction_s)
    return speeds_mps
