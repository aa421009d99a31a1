"""What a pass across the field follows: the crop rows, or a straight stripe."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import shapely

from weed_core.fence import Fence
from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.robot import Body
from weed_core.rows import Rows
from weed_nav.field import headland
from weed_nav.field.rows import LEAST_AREA_M2, RowTracker, crops_near, straight
from weed_nav.settings import Coverage

MAX_HEADLAND_M = 6.0  # With a boundary farther off than this, a gap is not the end.
MAX_BLIND_M = 8.0
LIKE_SPACING = 0.2
SPACING_GAIN = 0.03  # A frame.
MAX_ANGLE_RAD = 0.5  # The robot takes on only rows that it faces along.


@dataclass
class FieldView:
    """What a field mission knows beyond the grid."""

    crops: Grid | None = None
    rows: Rows | None = None
    covered: Grid | None = None
    fence: Fence | None = None
    doubt: str = ""  # Why the robot waits for a better position.

    def boundary(self) -> shapely.Polygon | None:
        """Return it in the odometry frame, once that can be done."""
        fence = self.fence
        return shapely.transform(fence.shape, fence.earth.to_odom) if fence and fence.earth.ready else None

    def is_covered(self, points_m: Floats) -> np.ndarray:
        return self.covered.at(points_m) > 0 if self.covered else np.zeros(len(points_m), bool)


@dataclass(frozen=True)
class Ahead:
    """A pass's centre line in the odometry frame, how far ahead its work ends, if that is in sight, and whether there
    is work in the next pass to the (right, left).
    """

    line: Floats
    end_m: float | None
    beside: tuple[bool, bool]


class Passes(Protocol):
    swath_m: float

    def ahead(self, pose: Pose2, view: FieldView) -> Ahead | None:
        """Return None while there is nothing to follow."""

    def enter(self, start: Pose2, index: int) -> None:
        """Begin the pass that starts about there, `index` swaths to the left of the first."""


def room_ahead_m(boundary: shapely.Polygon, pose: Pose2) -> float:
    ray = shapely.LineString(pose.apply([[0.0, 0.0], [1e5, 0.0]]))
    return float(shapely.Point(pose.xy).distance(ray.difference(boundary)))


class RowPasses:
    def __init__(self, settings: Coverage, body: Body) -> None:
        self.settings, self.body, self.swath_m = settings, body, 0.0
        self._tracker: RowTracker | None = None
        self._last_m, self._entering = np.zeros(2), False

    def enter(self, start: Pose2, index: int) -> None:
        assert self._tracker is not None
        self._tracker.line, self._last_m = straight(start), start.apply([2.0, 0])
        self._entering = True

    def _refine_spacing(self, tracker: RowTracker, seen_m: float) -> None:
        """The first look, from the headland, is the poorest."""
        if abs(seen_m / tracker.spacing_m - 1) < LIKE_SPACING:
            tracker.spacing_m += SPACING_GAIN * (seen_m - tracker.spacing_m)
            self.swath_m = max(tracker.rows, 1) * tracker.spacing_m

    def ahead(self, pose: Pose2, view: FieldView) -> Ahead | None:
        if view.crops is None:
            return None
        crops = crops_near(view.crops, pose)
        angle_rad, offset_m = view.rows.seen_from(pose) if view.rows else (math.inf, 0.0)
        faces_rows = abs(angle_rad) < MAX_ANGLE_RAD and len(crops.points_m) > 0
        if self._tracker is None:
            if not (view.rows and faces_rows):
                return None
            spacing_m = self.settings.row_spacing_m or view.rows.spacing_m
            rows = round(self.body.track_m / spacing_m)
            self._tracker = RowTracker(spacing_m, rows, straight(pose))
            self.swath_m = max(rows, 1) * spacing_m
            self._last_m = pose.xy
            self._entering = True
        tracker = self._tracker
        if view.rows and not self.settings.row_spacing_m:
            self._refine_spacing(tracker, view.rows.spacing_m)
        # Until the robot is among the rows, a turn's error may be more than following them can mend.
        if self._entering and faces_rows:
            first_m = max(float(np.percentile(crops.points_m[:, 0], 3)), 0.0)
            expected_m = tracker.line[np.abs(pose.to_local(tracker.line)[:, 0] - first_m).argmin()]
            tracker.snap(pose, angle_rad, offset_m, expected_m)
            self._entering = first_m > 0.5
        along_m, rows_off = tracker.update(crops, pose)
        per_pass = max(tracker.rows, 1)
        # The neighbours' rows count too: a gap in ours is not the end while they go on, and the turn must clear them.
        near = np.abs(rows_off) <= 1.5 * per_pass
        order = np.argsort(-along_m[near])
        enough = np.cumsum(crops.areas_m2[near][order]) > LEAST_AREA_M2 / 4
        last_m = max(
            pose.to_local(self._last_m)[0] if not enough.any() else -math.inf,
            along_m[near][order][enough].max(initial=-math.inf),
        )
        self._last_m = pose.apply([last_m, 0])
        ended, boundary = tracker.seen_ahead_m(view.crops, pose) - last_m > self.settings.max_gap_m, view.boundary()
        if boundary:
            room_m = room_ahead_m(boundary, pose)
            ended = ended and (room_m - last_m < MAX_HEADLAND_M or last_m < -MAX_BLIND_M)
            if room_m < 3.0 and not ended:  # The rows run up to the edge.
                ended, last_m = True, min(last_m, room_m)
        beside = []
        for side in (-1, 1):
            theirs = near & (side * rows_off > per_pass / 2) & (np.abs(along_m - 0.5) < 1.5)
            points_m = pose.apply(crops.points_m[theirs])
            wanted = ~view.is_covered(points_m) & (shapely.contains_xy(boundary, *points_m.T) if boundary else True)
            beside.append(bool(crops.areas_m2[theirs][wanted].sum() > 2 * LEAST_AREA_M2))
        return Ahead(tracker.line, last_m if ended else None, (beside[0], beside[1]))


class Stripes:
    """Parallel to the robot's heading at the start. They are fixed on the earth, so they do not drift."""

    def __init__(self, settings: Coverage, body: Body) -> None:
        self.body, self.swath_m = body, settings.stripe_m
        self._start: Pose2 | None = None
        self._first: Pose2 | None = None
        self._index, self._depth_m = 0, headland.depth_m(settings.stripe_m, body)

    def enter(self, start: Pose2, index: int) -> None:
        self._index = index

    def ahead(self, pose: Pose2, view: FieldView) -> Ahead | None:
        self._start = self._start or pose
        boundary = view.boundary()
        if not (view.fence and boundary) or (self._first is None and math.dist(pose.xy, self._start.xy) < 2.5):
            return Ahead(straight(self._start @ Pose2(self._start.to_local(pose.xy)[0])), None, (False, False))
        earth = view.fence.earth
        if self._first is None:
            origin, onward = earth.to_plane(self._start.apply([[0, 0], [1, 0]]))
            self._first = Pose2.at(origin, math.atan2(*(onward - origin)[::-1]))
        along_m = self._first.to_local(earth.to_plane(pose.xy)[0])[0]
        here, onward = earth.to_odom(
            self._first.apply(np.array([[0, 1], [1, 1]]) * [1, self._index * self.swath_m] + [along_m, 0])
        )
        yaw = math.atan2(*(onward - here)[::-1])
        centre = Pose2.at(here, yaw if math.cos(yaw - pose.yaw) > 0 else yaw + math.pi)
        room_m, inner = room_ahead_m(boundary, centre) - self._depth_m, boundary.buffer(-self.body.reach_m - 0.2)
        others_m = centre.apply([[0, -self.swath_m], [0, self.swath_m]])
        right, left = shapely.contains_xy(inner, *others_m.T) & ~view.is_covered(others_m)
        return Ahead(straight(centre), room_m - self.body.reach_m if room_m < 3 else None, (bool(right), bool(left)))
