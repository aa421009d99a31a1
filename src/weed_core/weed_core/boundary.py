"""A field's boundary, from GeoJSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from weed_core.earth import Plane
from weed_core.errors import InputError
from weed_core.files import read_bytes

MAX_BYTES = 16 << 20
MAX_SPAN_M, NEAR_M = 20_000.0, 1000.0
_SWAPPED = "has latitude and longitude swapped. GeoJSON gives longitude first"


def _polygons(node: Any) -> Iterator[Any]:
    kind = str(node["type"]).lower()
    if kind in ("polygon", "multipolygon", "linestring"):
        yield from {"polygon": [node["coordinates"]], "linestring": [[node["coordinates"]]]}.get(
            kind, node["coordinates"]
        )
    for child in [*node.get("features", []), *node.get("geometries", []), *filter(None, [node.get("geometry")])]:
        yield from _polygons(child)


class Boundary:
    """`shape` is in the metres of `plane`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            found = list(_polygons(json.loads(read_bytes(path, MAX_BYTES))))
            rings = [np.array(ring, float)[:, :2].reshape(len(ring), 2) for polygon in found for ring in polygon]
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is not GeoJSON with a polygon: {error}.") from error
        if len(found) != 1 or not rings:
            raise InputError(f"{path} must hold one polygon, and holds {len(found)}.")
        if not all(np.isfinite(ring).all() for ring in rings):
            raise InputError(f"The boundary in {path} has a coordinate that is not a number.")
        if any(len(ring) < 4 or (ring[0] != ring[-1]).any() for ring in rings):
            raise InputError(f"The boundary in {path} is open. Give three or more corners, and end on the first.")
        longitude, latitude = np.abs(np.vstack(rings)).max(0)
        if not (longitude <= 180 and latitude <= 90):
            cause = _SWAPPED if longitude <= 90 and latitude <= 180 else "is not in degrees. Export it as WGS 84"
            raise InputError(f"The boundary in {path} {cause}.")
        self.plane = Plane(*rings[0][0].tolist())
        outer, *holes = map(self.plane.to_metres, rings)
        if not np.abs(outer).max() < MAX_SPAN_M:
            raise InputError(f"The boundary in {path} is over {MAX_SPAN_M / 1000:g} km across. Is it in degrees?")
        self.shape = shapely.Polygon(outer, holes)
        if not self.shape.is_valid or self.shape.area < 1:
            raise InputError(f"The boundary in {path} crosses itself, or encloses nothing.")

    def require_near(self, longitude: float, latitude: float) -> None:
        """Check the boundary against where the robot is."""
        here_m, swapped_m = (
            self.shape.distance(shapely.Point(self.plane.to_metres(np.array(degrees))[0]))
            if abs(degrees[1]) <= 90
            else np.inf
            for degrees in ((longitude, latitude), (latitude, longitude))
        )
        if not here_m < NEAR_M:
            cause = _SWAPPED if swapped_m < 5 * NEAR_M else f"lies {here_m / 1000:.0f} km from the robot"
            raise InputError(f"The boundary in {self.path} {cause}.")
