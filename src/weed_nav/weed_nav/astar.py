"""Optimal paths on a cost grid: 8 neighbours, no cut corners."""

import heapq
import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from weed_core.errors import InputError
from weed_core.geometry import arc_lengths
from weed_core.grid import BLOCKED

COST_PER_DOUBLING = 25.0  # A step into a cell costs its length times 1 + cost / 25.
_SQRT2 = math.sqrt(2)
_MOVES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])


class NoPathError(Exception):
    """No path joins the start to the goal."""


@dataclass(frozen=True)
class GridPath:
    """`points` are the N×2 (x, y) cells from start to goal, and `length` is their distance in cells."""

    points: NDArray[np.int64]
    length: float


class GridPlanner:
    """Plans on `costs[y, x]`: 0 is free, up to 99 is risky, and 100 or more is blocked."""

    def __init__(self, costs: ArrayLike) -> None:
        values = np.asarray(costs)
        if values.ndim != 2 or values.dtype != np.uint8:
            raise InputError(f"costs must be a 2D uint8 array, not {values.ndim}D {values.dtype}.")
        self._costs = np.pad(values, 1, constant_values=BLOCKED)  # The border spares the search its bounds checks.

    def plan(self, start: tuple[int, int], goal: tuple[int, int]) -> GridPath:
        """Return the cheapest path between two (x, y) cells, or raise NoPathError."""
        height, width = self._costs.shape
        ends = []
        for name, (x, y) in (("start", start), ("goal", goal)):
            if not (0 <= x < width - 2 and 0 <= y < height - 2):
                raise InputError(f"The {name} ({x}, {y}) is outside the {width - 2}×{height - 2} grid.")
            if self._costs[int(y) + 1, int(x) + 1] >= BLOCKED:
                raise NoPathError(f"The {name} ({x}, {y}) is blocked.")
            ends.append((int(y) + 1) * width + int(x) + 1)
        cells = _search(self._costs.ravel(), width, *ends)
        if not len(cells):
            raise NoPathError("Obstacles cut the goal off from the start.")
        points = np.column_stack([cells % width, cells // width]) - 1
        return GridPath(points, float(arc_lengths(points)[-1]))


@njit(cache=True)
def _search(costs: NDArray[np.uint8], width: int, start: int, goal: int) -> NDArray[np.int64]:
    spent = np.full(len(costs), np.inf)
    came_by = np.zeros(len(costs), np.uint8)
    closed = np.zeros(len(costs), np.bool_)
    goal_y, goal_x = divmod(goal, width)
    spent[start] = 0.0
    frontier = [(0.0, start)]
    while frontier and not closed[goal]:
        cell = heapq.heappop(frontier)[1]
        if closed[cell]:
            continue
        closed[cell] = True
        y, x = divmod(cell, width)
        for move in range(8):
            dx, dy = _MOVES[move, 0], _MOVES[move, 1]
            other = cell + dy * width + dx
            if closed[other] or max(costs[other], costs[cell + dx], costs[cell + dy * width]) >= BLOCKED:
                continue
            total = spent[cell] + (1.0 if move < 4 else _SQRT2) * (1 + costs[other] / COST_PER_DOUBLING)
            if total < spent[other]:
                spent[other], came_by[other] = total, move
                across, along = abs(x + dx - goal_x), abs(y + dy - goal_y)
                # The tiny excess breaks ties towards the goal.
                remaining = (max(across, along) + (_SQRT2 - 1) * min(across, along)) * (1 + 1e-10)
                heapq.heappush(frontier, (total + remaining, other))
    if not closed[goal]:
        return np.empty(0, np.int64)
    cells = [goal]
    while cells[-1] != start:
        move = came_by[cells[-1]]
        cells.append(cells[-1] - _MOVES[move, 1] * width - _MOVES[move, 0])
    return np.array(cells[::-1])


@njit(cache=True)
def straighten(costs: NDArray[np.uint8], points: NDArray[np.int64]) -> NDArray[np.int64]:
    """Keep only the corners of a path that a straight line cannot skip at no higher cost."""
    spent = np.zeros(len(points))
    for index in range(1, len(points)):
        spent[index] = spent[index - 1] + _line_cost(costs, points[index - 1], points[index])
    kept = [0]
    while kept[-1] < len(points) - 1:
        here, there = kept[-1], len(points) - 1
        while there > here + 1 and _line_cost(costs, points[here], points[there]) > spent[there] - spent[here] + 1e-6:
            there -= max(1, (there - here) // 12)
        kept.append(there)
    return points[np.array(kept)]


@njit(cache=True)
def _line_cost(costs: NDArray[np.uint8], start: NDArray[np.int64], end: NDArray[np.int64]) -> float:
    dx, dy = end[0] - start[0], end[1] - start[1]
    steps, total = max(abs(dx), abs(dy)), 0.0
    x, y = start[0], start[1]
    for step in range(1, steps + 1):
        next_x, next_y = round(start[0] + dx * step / steps), round(start[1] + dy * step / steps)
        if max(costs[next_y, next_x], costs[y, next_x], costs[next_y, x]) >= BLOCKED:
            return math.inf
        x, y = next_x, next_y
        total += 1 + costs[y, x] / COST_PER_DOUBLING
    return total * math.hypot(dx, dy) / steps
