"""One field, in metres."""

import json
from collections.abc import Sequence

import numpy as np
import shapely

from weed_core.boundary import geojson
from weed_core.boundary.areas import Area, Zone
from weed_core.earth import Plane
from weed_core.errors import InputError

MAX_SPAN_M = 20_000.0
MAX_BUFFER_M = 1000.0
NEAR_M = 1000.0
SWAPPED_NEAR_M = 5000.0
LEAST_AREA_M2 = 1.0
LEAST_KEPT_SHARE = 0.5  # Smaller polygons that take more of a field than this are not its ponds.
SWAPPED = "has latitude and longitude swapped. GeoJSON gives longitude first"


def check_areas(areas: Sequence[Area], source: str) -> None:
    rings = [ring for area in areas for ring in area.rings]
    if not rings:
        raise InputError(f"{source} holds no polygon.")
    if not all(np.isfinite(ring).all() for ring in rings):
        raise InputError(f"The boundary in {source} has a coordinate that is not a number.")
    if any(len(ring) < 4 or (ring[0] != ring[-1]).any() for ring in rings):
        raise InputError(f"The boundary in {source} is open. Give three or more corners, and end on the first.")
    longitude, latitude = np.abs(np.vstack(rings)).max(axis=0)
    if not (longitude <= 180 and latitude <= 90):
        cause = SWAPPED if longitude <= 90 and latitude <= 180 else "is not in degrees. Export it as WGS 84"
        raise InputError(f"The boundary in {source} {cause}.")
    if not all(shapely.Polygon(area.rings[0], area.rings[1:]).is_valid for area in areas):
        raise InputError(f"The boundary in {source} crosses itself, or encloses nothing.")
    if not all(0 <= area.buffer_m <= MAX_BUFFER_M for area in areas):
        raise InputError(f"A zone's buffer_m in {source} must be from 0 to {MAX_BUFFER_M:g}.")


class Boundary:
    """The first of `areas` is the field. Any other that is no zone, such as a pond, is kept out of.

    `shape` is where the robot may drive, and `spray_shape` where it may spray, both in the metres of `plane`.
    """

    def __init__(self, areas: Sequence[Area], source: str) -> None:
        check_areas(areas, source)
        self.areas = list(areas)
        self.name = areas[0].name
        self._source = source
        self.plane = Plane(*areas[0].rings[0][0].tolist())
        field, *others = map(self._in_metres, areas)
        if not np.abs(field.bounds).max() < MAX_SPAN_M:
            raise InputError(f"The boundary in {source} is over {MAX_SPAN_M / 1000:g} km across. Is it in degrees?")
        if field.area < LEAST_AREA_M2:
            raise InputError(f"The boundary in {source} crosses itself, or encloses nothing.")

        def union_of(*zones: Zone | None) -> shapely.Geometry:
            return shapely.union_all(
                [shape for shape, area in zip(others, areas[1:], strict=True) if area.zone in zones]
            )

        if others and field.difference(union_of(None)).area <= LEAST_KEPT_SHARE * field.area:
            raise InputError(f"{source} holds {len(areas)} polygons. Keep one field, and what must be avoided in it.")
        self.shape = field.difference(union_of(None, Zone.NO_GO)) if others else field
        self.spray_shape = self.shape.difference(union_of(Zone.NO_SPRAY)) if others else field
        if self.shape.area < LEAST_AREA_M2:
            raise InputError(f"The no-go zones in {source} leave nothing of the field.")

    def as_text(self) -> str:
        """Return it as GeoJSON."""
        return json.dumps(geojson.write_areas(self.areas))

    def require_near(self, longitude: float, latitude: float) -> None:
        """Check the boundary against where the robot is."""
        distance_m = self._distance_m(longitude, latitude)
        if not distance_m < NEAR_M:
            is_swapped = abs(longitude) <= 90 and self._distance_m(latitude, longitude) < SWAPPED_NEAR_M
            cause = SWAPPED if is_swapped else f"lies {distance_m / 1000:.0f} km from the robot"
            raise InputError(f"The boundary in {self._source} {cause}.")

    def _distance_m(self, longitude: float, latitude: float) -> float:
        return float(self.shape.distance(shapely.Point(self.plane.to_metres(np.array([longitude, latitude]))[0])))

    def _in_metres(self, area: Area) -> shapely.Polygon:
        outer, *holes = map(self.plane.to_metres, area.rings)
        polygon = shapely.Polygon(outer, holes)
        return polygon.buffer(area.buffer_m) if area.buffer_m else polygon
