"""Passes over a lawn, parallel to the robot's heading at the start. They are fixed on the earth, and do not drift."""

import math

import numpy as np
import shapely

from weed_core.geometry import Pose2, heading
from weed_core.gnss import Georeference
from weed_core.robot import Body
from weed_nav.field import headland
from weed_nav.field.passes import END_IN_SIGHT_M, SIDES, Ahead, straight
from weed_nav.field.view import FieldView, room_ahead_m
from weed_nav.settings import Coverage

SETTLING_M = 2.5  # The robot drives this far before the fixes give a heading that is good enough.
EDGE_MARGIN_M = 0.2


class Stripes:
    def __init__(self, settings: Coverage, body: Body) -> None:
        self.swath_m = settings.stripe_m
        self._body = body
        self._turn_depth_m = headland.depth_m(settings.stripe_m, body)
        self._start: Pose2 | None = None
        self._first_on_earth: Pose2 | None = None
        self._index = 0

    def enter(self, start: Pose2, index: int) -> None:
        self._index = index

    def has_work_at(self, place: Pose2, view: FieldView) -> bool:
        return True

    def ahead(self, pose: Pose2, view: FieldView) -> Ahead | None:
        start = self._start = self._start or pose
        boundary = view.boundary()
        is_settling = self._first_on_earth is None and math.dist(pose.xy, start.xy) < SETTLING_M
        if is_settling or not (view.fence and boundary):
            return Ahead(straight(start @ Pose2(start.to_local(pose.xy)[0])))

        centre = self._beside(pose, start, view.fence.earth)
        room_m = room_ahead_m(boundary, centre) - self._turn_depth_m
        inner = boundary.buffer(-self._body.reach_m - EDGE_MARGIN_M)
        others_m = centre.apply(np.outer(SIDES, [0, self.swath_m]))
        has_work = shapely.contains_xy(inner, *others_m.T) & ~view.is_covered(others_m)
        end_m = room_m - self._body.reach_m if room_m < END_IN_SIGHT_M else None
        return Ahead(straight(centre), end_m, tuple(np.compress(has_work, SIDES).tolist()))

    def _beside(self, pose: Pose2, start: Pose2, earth: Georeference) -> Pose2:
        """Return the place on this stripe that is level with the robot, facing its way."""
        if self._first_on_earth is None:
            origin_m, onward_m = earth.to_plane(start.apply([[0, 0], [1, 0]]))
            self._first_on_earth = Pose2.at(origin_m, heading(origin_m, onward_m))
        first = self._first_on_earth
        along_m = first.to_local(earth.to_plane(pose.xy)[0])[0]
        aside_m = self._index * self.swath_m
        here_m, onward_m = earth.to_odom(first.apply([[along_m, aside_m], [along_m + 1, aside_m]]))
        yaw = heading(here_m, onward_m)
        return Pose2.at(here_m, yaw if math.cos(yaw - pose.yaw) > 0 else yaw + math.pi)
