"""Grids become costs for a footprint, and A* crosses them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2, resample
from weed_core.grid import BLOCKED, FREE, STRADDLED, UNKNOWN, Grid, distances_m, risk
from weed_core.images import Pixels
from weed_core.robot import Body, Person
from weed_nav.routing.astar import GridPlanner, NoPathError
from weed_nav.routing.footprint import clearance_of
from weed_nav.routing.smoothing import relax, straighten, touching
from weed_nav.settings import Planning

PATH_SPACING_M = 0.05
MAP_BLOCKED_FROM = 65  # The threshold of Nav2's map server.
_LOYALTY_COST, _LOYALTY_M = 3, 0.5  # Leaving the last route costs a little, so that two equal ones do not alternate.
_ATTEMPTS = 3
_STANDING_MPS = 0.2
_NO_POINTS = np.empty((0, 2))


def points_in(length_m: float) -> int:
    """Return how many points of a path span that length."""
    return round(length_m / PATH_SPACING_M)


def window(grid: Grid, points_m: Floats, rim_m: float = 0.0) -> Grid:
    """Return the cells that span some points and a rim, unknown where `grid` does not reach."""
    cells, rim = grid.to_cells(points_m), math.ceil(rim_m / grid.resolution_m)
    low, high = cells.min(0) - rim, cells.max(0) + rim + 1
    result = np.full((high - low)[::-1], UNKNOWN, np.int8)
    (left, top), (right, bottom) = (bound.clip(0, grid.cells.shape[::-1]) for bound in (low, high))
    if right > left and bottom > top:
        result[top - low[1] : bottom - low[1], left - low[0] : right - low[0]] = grid.cells[top:bottom, left:right]
    return Grid(result, grid.resolution_m, grid.origin @ Pose2(*low * grid.resolution_m), grid.stamp_s)


def _sample(source: Grid, target: Grid, lowest: int, highest: int) -> NDArray[np.bool_]:
    """Return the cells of `target` that touch a cell of `source` with a value in a range, however thin it is."""
    source = window(source, target.extent(), target.resolution_m)
    reach = math.ceil(target.resolution_m / source.resolution_m - 1e-6) | 1
    thick = cv2.dilate(cv2.inRange(source.cells, lowest, highest), np.ones((reach, reach), np.uint8))
    target_from_source = np.linalg.solve(target.world_from_cell(), source.world_from_cell())
    return cv2.warpAffine(thick, target_from_source[:2], target.cells.shape[::-1], flags=cv2.INTER_LINEAR) > 32


def with_obstacles_of(grid: Grid, other: Grid | None, lowest: int = MAP_BLOCKED_FROM) -> Grid:
    """Add another grid's obstacles. It never makes ground count as seen."""
    if other is None:
        return grid
    cells = grid.cells.copy()
    np.putmask(cells, _sample(other, grid, lowest, 127), BLOCKED)
    return replace(grid, cells=cells)


class CostMap:
    """A grid's costs for one robot. It may be asked for many routes."""

    def __init__(self, settings: Planning, body: Body) -> None:
        self.settings, self.body = settings, body
        self.half_width_m = body.inner_radius_m + settings.margin_m
        self._planner = GridPlanner(np.ones((1, 1), np.uint8))

    def set_grid(self, grid: Grid, extra: Pixels, start_m: Floats | None = None) -> None:
        """`extra` is added to the risk. A robot at `start_m` that is too close may leave by any cell no closer."""
        blocked = grid.cells == BLOCKED
        self.grid, self._clearance_m = grid, distances_m(blocked, grid.resolution_m)
        costs = cv2.min(cv2.add(risk(self._clearance_m, self.settings.risk_zone_m), extra), BLOCKED - 1)
        too_close = self._clearance_m < self.half_width_m
        if start_m is not None:
            start, reach = grid.to_cells(start_m), math.ceil(self.half_width_m / grid.resolution_m) + 1
            near = tuple(slice(max(index - reach, 0), index + reach + 1) for index in start[::-1])
            too_close[near] &= self._clearance_m[near] < self._clearance_m[start[1], start[0]]
            blocked[start[1], start[0]] = False
        np.putmask(costs, too_close | blocked, BLOCKED)
        self._costs = costs
        self._planner.set_costs(costs)

    def route(self, start_m: Floats, goal_m: Floats, start_slack_m: float, goal_slack_m: float) -> Floats:
        """Return a smooth path, or raise NoPathError. Each end may move by its slack, to where the robot fits."""
        grid, ends = self.grid, []
        for name, point_m, slack_m in (("start", start_m, start_slack_m), ("goal", goal_m, goal_slack_m)):
            cell, reach = grid.to_cells(point_m), int(slack_m / grid.resolution_m)
            low, high = np.maximum(cell - reach, 0), np.maximum(cell + reach + 1, 0)
            cells = np.argwhere(self._costs[low[1] : high[1], low[0] : high[0]] < BLOCKED)[:, ::-1] + low
            if not len(cells):
                raise NoPathError(f"The {name} lies in an obstacle, or too close to one for the robot to fit.")
            ends.append(cells[np.linalg.norm(cells - cell, axis=1).argmin()])
        moved = [(end != grid.to_cells(point_m)).any() for end, point_m in zip(ends, (start_m, goal_m), strict=True)]
        field = clearance_of(self._clearance_m, grid.resolution_m, self.body.outline(grid.resolution_m))
        for attempt in range(_ATTEMPTS):
            corners = grid.to_world(straighten(self._costs, self._planner.plan(*map(tuple, ends)).points))
            corners = np.vstack([start_m, corners[0 if moved[0] else 1 : -1], corners[-1] if moved[1] else goal_m])
            path = resample(grid.origin.to_local(corners), PATH_SPACING_M)
            relax(field, path, self.settings.margin_m)
            # The search takes the robot to be its inner circle. Where its corners then touch, ask for more room.
            touched = touching(field, path) & (np.linalg.norm(path - path[0], axis=1) > self.body.reach_m)
            if attempt == _ATTEMPTS - 1 or not self._widen(path[touched]):
                break
        return resample(grid.origin.apply(path), PATH_SPACING_M)

    def _widen(self, points_m: Floats) -> bool:
        changed, side_m = False, self.grid.resolution_m
        reach = math.ceil(1.5 * self.body.reach_m / side_m)
        for x, y in (points_m / side_m).astype(int):
            near = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
            tight = (self._clearance_m[near] < self.body.reach_m + side_m) & (self._costs[near] < BLOCKED - 1)
            self._costs[near][tight], changed = BLOCKED - 1, changed or bool(tight.any())
        if changed:
            self._planner.set_costs(self._costs)
        return changed


def map_costs(settings: Planning, body: Body, known_map: Grid) -> CostMap:
    """A map's cells from 65 up are obstacles, and those below are risk."""
    cells, costs = known_map.cells, CostMap(settings, body)
    extra = cv2.LUT(
        cells.view(np.uint8), np.where(np.arange(256) < 128, np.arange(256), settings.unknown_cost).astype(np.uint8)
    )
    costs.set_grid(replace(known_map, cells=(cells >= MAP_BLOCKED_FROM).view(np.int8) * np.int8(BLOCKED)), extra)
    return costs


class Router:
    """Plans within the robot's own grid, so its time does not depend on the size of the map."""

    def __init__(self, settings: Planning, body: Body) -> None:
        self.settings, self._costs = settings, CostMap(settings, body)

    def route(
        self,
        grid: Grid,
        known_map: Grid | None,
        start_m: Floats,
        goal_m: Floats,
        previous: Floats = _NO_POINTS,
        slack_m: float = 0.0,
        people: Sequence[Person] = (),
    ) -> Floats:
        """Return points from the start to the goal, or raise NoPathError. Everything is in the odometry frame."""
        # A rim of unknown ground round all that is known leaves a way round the outside.
        rim_m = self._costs.half_width_m + self.settings.risk_zone_m + 4 * grid.resolution_m
        left, top, width, height = cv2.boundingRect((grid.cells != UNKNOWN).view(np.uint8))
        known_m = grid.to_world(np.array([[left, top], [left + width, top + height]])) if width else _NO_POINTS
        # For a goal beyond the grid, aim at the point where the straight line to it leaves.
        extent_m, offset = np.vstack([grid.extent(), start_m]), goal_m - start_m
        room = np.where(offset > 0, extent_m.max(0) - start_m, start_m - extent_m.min(0)) + rim_m
        goal_m = start_m + offset * (room / np.maximum(np.abs(offset), room)).min()
        spanned_m = np.vstack([extent_m if known_map else known_m, start_m, goal_m])
        canvas = with_obstacles_of(window(grid, spanned_m, 0.1 if known_map else rim_m), known_map)

        unknown = canvas.cells == UNKNOWN
        if known_map:
            unknown &= ~_sample(known_map, canvas, FREE, MAP_BLOCKED_FROM - 1)
        extra = np.full(unknown.shape, _LOYALTY_COST if len(previous) else 0, np.uint8)
        line = canvas.to_cells(previous[::5]).astype(np.int32)
        cv2.polylines(extra, [line], False, 0, round(2 * _LOYALTY_M / canvas.resolution_m))
        extra += unknown.view(np.uint8) * np.uint8(self.settings.unknown_cost)
        if self._costs.body.track_m:
            extra[canvas.cells == STRADDLED] = STRADDLED
        for person in people if self.settings.max_swerve_m >= self.settings.person_gap_m else ():
            if person.speed_mps < _STANDING_MPS:
                berth_m = person.radius_m + self.settings.person_gap_m + self._costs.half_width_m + 0.15
                centre = canvas.to_cells(person.position_m).tolist()
                cv2.circle(extra, centre, round(berth_m / canvas.resolution_m), BLOCKED - 1, -1)
        self._costs.set_grid(canvas, extra, start_m)
        return self._costs.route(start_m, goal_m, 0.0, max(slack_m, self.settings.goal_tolerance_m / 2))
