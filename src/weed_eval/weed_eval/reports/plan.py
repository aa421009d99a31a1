"""Plans on map files, and draws the result."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weed_core import images
from weed_core.config import Config
from weed_core.errors import InputError
from weed_core.geometry import Pose2, arc_lengths
from weed_core.grid import BLOCKED, Grid
from weed_core.robot import Body
from weed_eval.reports.strip import GRID_LEGEND, grid_colours
from weed_nav.routing import maps
from weed_nav.routing.astar import GridPlanner, NoPathError
from weed_nav.routing.route import map_costs, with_obstacles_of
from weed_nav.settings import Planning

Point = tuple[float, float]


class PlanSettings(Config):
    body: Body = Body()
    planning: Planning = Planning()


def plan_file(
    path: Path,
    ends: tuple[Point, Point] | None,
    scenarios: Path | None,
    keepout: Path | None,
    settings: PlanSettings,
    picture: Path | None,
) -> list[dict[str, Any]]:
    """On a Nav2 map, plan in metres for the robot's footprint. On a Moving AI map, plan in cells for a point."""
    metric = path.suffix.lower() in (".yaml", ".yml")
    if (scenarios and metric) or (keepout and not metric):
        raise InputError("--scen is for Moving AI maps, and --keepout for Nav2 maps.")
    if metric:
        grid = with_obstacles_of(maps.read_nav2_map(path), maps.read_nav2_map(keepout) if keepout else None)
    else:
        grid = Grid(maps.read_moving_ai_map(path).view(np.int8), 1.0, Pose2(-0.5, -0.5))
    size = grid.cells.shape[1], len(grid.cells)
    problems = [problem[:2] for problem in maps.read_scenarios(scenarios, size)] if scenarios else [ends]
    for name, point in zip(("start", "goal"), ends or (), strict=False):
        if (
            not (np.abs(point) < 1e9).all()
            or not ((cell := grid.to_cells(np.array(point))) >= 0).all()
            or (cell >= size).any()
        ):
            (left, bottom), (right, top) = grid.extent().min(0), grid.extent().max(0)
            raise InputError(
                f"The {name} {point} is off the map, which spans x {left:g} to {right:g} and y {bottom:g} to {top:g}."
            )
        if not metric and any(value % 1 for value in point):
            raise InputError(f"The {name} {point} must be whole numbers of cells on a Moving AI map.")
    planner = map_costs(settings.planning, settings.body, grid) if metric else GridPlanner(grid.cells.view(np.uint8))
    paths: list[dict[str, Any]] = []
    for start, goal in filter(None, problems):
        try:
            if isinstance(planner, GridPlanner):
                found = planner.plan((int(start[0]), int(start[1])), (int(goal[0]), int(goal[1])))
                paths.append({"length": found.length, "points": found.points})
            else:
                points = planner.route(np.array(start), np.array(goal), 0.0, 0.0)
                paths.append({"length": float(arc_lengths(points)[-1]), "points": points.round(4)})
        except NoPathError as error:
            paths.append({"length": None, "points": np.empty((0, 2)), "error": str(error)})
    if picture:
        images.write_image(picture, _draw(grid, [found["points"] for found in paths], north_up=metric))
    return paths


def _draw(grid: Grid, paths: list[np.ndarray], north_up: bool) -> images.Pixels:
    zoom = max(1, 1000 // max(grid.cells.shape))
    cells = np.minimum(grid.cells, BLOCKED).repeat(zoom, 0).repeat(zoom, 1)
    picture, thickness = images.colourise(cells.view(np.uint8), grid_colours()), math.ceil(max(cells.shape) / 600)
    for points in filter(len, paths[-50:]):
        pixels = (grid.origin.to_local(points) / grid.resolution_m * zoom).astype(np.int32)
        cv2.polylines(picture, [pixels], False, GRID_LEGEND["A* plan"], thickness, cv2.LINE_AA)
        for end, colour in ((0, "next 3 s"), (-1, "person")):
            cv2.circle(picture, pixels[end].tolist(), 3 * thickness, GRID_LEGEND[colour], -1, cv2.LINE_AA)
    return np.ascontiguousarray(picture[::-1] if north_up else picture)
