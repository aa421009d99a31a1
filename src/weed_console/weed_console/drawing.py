"""The map on the page, in metres east and north."""

import base64
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import shapely

from weed_console.link import News
from weed_core.boundary import Boundary
from weed_core.earth import Plane
from weed_core.geometry import Floats
from weed_core.grid import Grid, JobCell

SIMPLER_BY_M = 0.05
MARGIN_SHARE = 0.06
LEAST_SPAN_M = 6.0
COLOURS = {  # Blue, green, red and opacity.
    JobCell.NOTHING: (0, 0, 0, 0),
    JobCell.COVERED: (150, 215, 150, 255),
    JobCell.TREATED: (200, 80, 0, 255),
    JobCell.UNTREATED: (30, 30, 215, 255),
}

type Origin = tuple[float, float]


def draw_map(news: News, outline: Sequence[Origin]) -> dict[str, Any]:
    """It is on the earth if anything is known there, and else in the odometry frame."""
    progress = news.progress
    fix = news.live_fix
    boundary = news.job.boundary if news.job else None
    origin: Origin | None = tuple(progress.origin) if progress and len(progress.origin) else None
    shows_job = progress is not None and (origin is not None or not (boundary or outline))
    origin = origin or (boundary.plane.origin if boundary else outline[0] if outline else None)

    robot = list(progress.pose) if shows_job and len(progress.pose) else None
    if robot is None and origin and fix:
        robot = _plane(origin).to_metres(np.array([fix.longitude, fix.latitude]))[0].tolist()
    field, no_spray = _rings(boundary, origin) if boundary and origin else ([], [])
    outline_m = _plane(origin).to_metres(np.array(outline)).round(2).tolist() if outline and origin else []
    overview, corners_m = _overview(news.overview) if shows_job and news.overview else (None, [])
    shown_m = [*(point for ring in field for point in ring), *outline_m, *corners_m, *([robot[:2]] if robot else [])]
    return {
        "box": _box(np.array(shown_m)) if shown_m else None,
        "field": field,
        "no_spray": no_spray,
        "outline": outline_m,
        "overview": overview,
        "robot": robot,
    }


@lru_cache(maxsize=2)
def _plane(origin: Origin) -> Plane:
    return Plane(*origin)


@lru_cache(maxsize=1)
def _rings(boundary: Boundary, origin: Origin) -> tuple[list[Any], list[Any]]:
    def rings(shape: shapely.Geometry) -> list[Any]:
        lines = shapely.get_rings(shapely.get_parts(shape.simplify(SIMPLER_BY_M)))
        degrees = (boundary.plane.to_degrees(shapely.get_coordinates(line)) for line in lines)
        return [_plane(origin).to_metres(ring).round(2).tolist() for ring in degrees]

    return rings(boundary.shape), rings(boundary.shape.difference(boundary.spray_shape))


def _overview(grid: Grid) -> tuple[dict[str, Any], list[list[float]]]:
    """Return it as a picture, and the corners of the part that shows anything."""
    cells = grid.cells.view(np.uint8)
    picture = np.array([COLOURS[cell] for cell in JobCell], np.uint8)[cells]
    uri = f"data:image/png;base64,{base64.b64encode(cv2.imencode('.png', picture)[1].tobytes()).decode()}"
    left, top, width, height = cv2.boundingRect(cells)
    corners_m = grid.to_world(np.array([[left, top], [left + width, top + height]])).tolist()
    return {"uri": uri, "x": grid.origin.x, "y": grid.origin.y, "side": len(cells) * grid.resolution_m}, corners_m


def _box(points_m: Floats) -> list[float]:
    """Return the left, bottom, width and height."""
    middle_m = (points_m.min(axis=0) + points_m.max(axis=0)) / 2
    size_m = np.maximum(np.ptp(points_m, axis=0), LEAST_SPAN_M) * (1 + 2 * MARGIN_SHARE)
    return [*(middle_m - size_m / 2).tolist(), *size_m.tolist()]
