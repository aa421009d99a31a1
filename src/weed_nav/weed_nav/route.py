"""The global route: the camera's grid and the map become costs, and A* crosses them."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2, resample
from weed_core.grid import BLOCKED, FREE, UNKNOWN, Grid, risk
from weed_core.robot import Body
from weed_nav.astar import GridPlanner, NoPathError, straighten
from weed_nav.settings import Planning

PATH_SPACING_M = 0.05
MAP_BLOCKED_FROM = 65  # The threshold of Nav2's map server.
_SMOOTHING_M = 0.2
_LOYALTY_COST, _LOYALTY_M = 3, 0.5  # Leaving the last route costs a little, so that two equal ones do not alternate.


def window(grid: Grid, low_m: Floats, high_m: Floats) -> Grid:
    """Return the cells between two corners, unknown where `grid` does not reach."""
    low, high = grid.to_cells(np.array([low_m, high_m]))
    move = np.array([[1.0, 0, -low[0]], [0, 1, -low[1]]])
    size = (high - low + 1).tolist()
    cells = cv2.warpAffine(grid.cells.view(np.uint8), move, size, flags=cv2.INTER_NEAREST, borderValue=UNKNOWN % 256)
    return Grid(cells.view(np.int8), grid.resolution_m, grid.origin @ Pose2(*low * grid.resolution_m), grid.stamp_s)


def _sample(source: Grid, marked: NDArray[np.bool_], target: Grid) -> NDArray[np.bool_]:
    """Return the cells of `target` that touch a marked cell of `source`, however thin it is."""
    reach = math.ceil(target.resolution_m / source.resolution_m - 1e-6) | 1
    thick = cv2.dilate(marked.view(np.uint8) * np.uint8(255), np.ones((reach, reach), np.uint8))
    target_from_source = np.linalg.solve(target.world_from_cell(), source.world_from_cell())
    return cv2.warpAffine(thick, target_from_source[:2], target.cells.shape[::-1], flags=cv2.INTER_LINEAR) > 32


def with_map(grid: Grid, known_map: Grid | None) -> Grid:
    """Add the map's obstacles. The map never makes ground count as seen."""
    if known_map is None:
        return grid
    cells = np.where(_sample(known_map, known_map.cells >= MAP_BLOCKED_FROM, grid), np.int8(BLOCKED), grid.cells)
    return Grid(cells, grid.resolution_m, grid.origin, grid.stamp_s)


def _extent(grid: Grid) -> Floats:
    height, width = grid.cells.shape
    return grid.to_world(np.array([[0, 0], [width, 0], [0, height], [width, height]]))


def _smooth(corners: Floats) -> Floats:
    points = resample(corners, PATH_SPACING_M)
    reach = min(len(points) - 1, round(3 * _SMOOTHING_M / PATH_SPACING_M))
    kernel = cv2.getGaussianKernel(2 * reach + 1, reach / 3).ravel()
    padded = np.pad(points, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")  # Keeps both ends in place.
    return resample(np.column_stack([np.convolve(axis, kernel, "valid") for axis in padded.T]), PATH_SPACING_M)


class Router:
    def __init__(self, settings: Planning, body: Body) -> None:
        self.settings = settings
        self._half_width_m = min(body.width_m, body.length_m) / 2 + settings.margin_m

    def route(self, grid: Grid, known_map: Grid | None, start_m: Floats, goal_m: Floats, previous: Floats) -> Floats:
        """Return points from the start to the goal, or raise NoPathError. Everything is in the odometry frame."""
        # A rim of unknown ground round all that is known leaves a way round the outside.
        rim_m = self._half_width_m + 4 * grid.resolution_m
        corners = np.vstack([_extent(known) for known in (grid, known_map) if known] + [start_m])
        low_m, high_m = corners.min(0) - rim_m, corners.max(0) + rim_m
        canvas = with_map(window(grid, low_m, high_m), known_map)
        # For a goal beyond the rim, aim at the point where the straight line to it leaves.
        offset = goal_m - start_m
        room = np.where(offset > 0, high_m - start_m, start_m - low_m) - grid.resolution_m
        share = (room / np.maximum(np.abs(offset), room)).min()
        start, goal = canvas.to_cells(np.array([start_m, start_m + share * offset]))

        costs = self._costs(canvas, known_map, start, previous)
        end = self._nearest_open(costs, goal, canvas.resolution_m)
        cells = GridPlanner(costs).plan(tuple(start), tuple(end)).points
        points = canvas.to_world(straighten(costs, cells))
        return _smooth(np.vstack([start_m, points[1:-1], goal_m if share == 1 and (end == goal).all() else points[-1]]))

    def _costs(self, canvas: Grid, known_map: Grid | None, start: NDArray, previous: Floats) -> NDArray[np.uint8]:
        clearance_m = canvas.clearance_m()
        unknown = canvas.cells == UNKNOWN
        if known_map:
            unknown &= ~_sample(known_map, known_map.cells == FREE, canvas)
        extra = np.full(unknown.shape, _LOYALTY_COST if len(previous) else 0, np.uint8)
        line = canvas.to_cells(previous[::5]).astype(np.int32)
        cv2.polylines(extra, [line], False, 0, round(2 * _LOYALTY_M / canvas.resolution_m))
        extra += unknown.view(np.uint8) * np.uint8(self.settings.unknown_cost)
        costs = np.minimum(risk(clearance_m, self.settings.risk_zone_m) + extra, BLOCKED - 1)
        too_close = clearance_m < self._half_width_m
        # A robot that is already too close may leave by any cell nearby that is no closer.
        reach = math.ceil(self._half_width_m / canvas.resolution_m) + 1
        near = tuple(slice(max(index - reach, 0), index + reach + 1) for index in start[::-1])
        too_close[near] &= clearance_m[near] < clearance_m[start[1], start[0]]
        costs[too_close | (canvas.cells == BLOCKED)] = BLOCKED
        costs[start[1], start[0]] = FREE
        return costs

    def _nearest_open(self, costs: NDArray[np.uint8], goal: NDArray, resolution_m: float) -> NDArray[np.int64]:
        reach = int(self.settings.goal_tolerance_m / resolution_m / 2)
        low = np.maximum(goal - reach, 0)
        cells = np.argwhere(costs[low[1] : goal[1] + reach + 1, low[0] : goal[0] + reach + 1] < BLOCKED)[:, ::-1] + low
        if not len(cells):
            raise NoPathError("The goal lies in an obstacle, or too close to one for the robot to fit.")
        nearest: NDArray[np.int64] = cells[np.linalg.norm(cells - goal, axis=1).argmin()]
        return nearest
