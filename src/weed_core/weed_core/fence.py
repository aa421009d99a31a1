"""Whether something is surely inside a field's boundary, however uncertain the robot's position is."""

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.boundary import Boundary
from weed_core.geometry import Floats
from weed_core.gnss import SIGMAS_IN_ERROR, Georeference


class Fence:
    """`shape` is where the robot may drive, or else spray, in the metres of the plane that `earth` must have."""

    def __init__(self, boundary: Boundary, earth: Georeference, for_spray: bool = False) -> None:
        plane = earth.plane
        assert plane is not None
        self.earth = earth
        self.shape = shapely.transform(
            boundary.spray_shape if for_spray else boundary.shape,
            lambda points_m: plane.to_metres(boundary.plane.to_degrees(points_m)),
        )
        self._edge = self.shape.boundary
        shapely.prepare([self.shape, self._edge])

    def holds(self, points_m: Floats, margin_m: float = 0.0) -> NDArray[np.bool_]:
        """Say of each point in the odometry frame whether it is inside, by the position's error and a margin."""
        if not self.earth.ready:
            return np.zeros(len(points_m), bool)
        return self._inside(self.earth.to_plane(points_m), self.earth.error_m + margin_m)

    def holds_antenna(self) -> bool:
        """This is all that can be known before the robot has moved, and so has a heading."""
        fix = self.earth.newest
        if not (fix and self.earth.plane and self.earth.is_live):
            return False
        antenna_m = self.earth.plane.to_metres(np.array([fix.longitude, fix.latitude]))
        return bool(self._inside(antenna_m, SIGMAS_IN_ERROR * fix.sigma_m)[0])

    def _inside(self, plane_m: Floats, margin_m: float) -> NDArray[np.bool_]:
        points = shapely.points(plane_m)
        is_near_edge = shapely.dwithin(self._edge, points, margin_m)
        inside: NDArray[np.bool_] = shapely.contains(self.shape, points) & ~is_near_edge
        return inside
