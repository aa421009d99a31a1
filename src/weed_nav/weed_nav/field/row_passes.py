"""Passes along crop rows: where they begin and end, and whether more rows lie beside them."""

import math

import numpy as np
import shapely

from weed_core.geometry import Floats, Pose2
from weed_core.grid import CROP_FROM_PERCENT
from weed_core.robot import Body
from weed_nav.field.passes import END_IN_SIGHT_M, SIDES, Ahead, straight
from weed_nav.field.rows import LEAST_AREA_M2, Crops, RowTracker, crops_near
from weed_nav.field.view import FieldView, room_ahead_m
from weed_nav.settings import Coverage

MAX_HEADLAND_M = 6.0  # With a boundary farther off than this, a gap is not the end.
MAX_BLIND_M = 8.0
LIKE_SPACING = 0.2
SPACING_GAIN = 0.03  # A frame.
MAX_ANGLE_RAD = 0.5  # The robot takes on only rows that it faces along.
STRAY_PERCENT = 3  # Of the crop's cells, which may lie before the rows begin.
ENTERED_M = 0.5
EXPECTED_ROWS_M = 2.0  # After a turn, the rows are taken to reach at least this far.
NEIGHBOURING_PASSES = 1.5  # From the middle of this pass to the far side of the next.
LAST_PLANT_M2 = LEAST_AREA_M2 / 4
WORK_M2 = 2 * LEAST_AREA_M2
WORK_SOUGHT_M = -1.0, 2.0
AROUND_GAP_M = 0.5


class RowPasses:
    def __init__(self, settings: Coverage, body: Body) -> None:
        self.swath_m = 0.0
        self._settings = settings
        self._body = body
        self._tracker: RowTracker | None = None
        self._last_plant_m = np.zeros(2)
        self._is_entering = True

    def enter(self, start: Pose2, index: int) -> None:
        assert self._tracker is not None
        self._tracker.line = straight(start)
        self._last_plant_m = start.apply([EXPECTED_ROWS_M, 0])
        self._is_entering = True

    def has_work_at(self, place: Pose2, view: FieldView) -> bool:
        if view.crops is None:
            return False
        step_m = view.crops.resolution_m
        around_m = np.mgrid[-AROUND_GAP_M:AROUND_GAP_M:step_m, -self.swath_m / 2 : self.swath_m / 2 : step_m]
        return bool((view.crops.at(place.apply(around_m.reshape(2, -1).T)) >= CROP_FROM_PERCENT).any())

    def ahead(self, pose: Pose2, view: FieldView) -> Ahead | None:
        if view.crops is None:
            return None
        crops = crops_near(view.crops, pose)
        angle_rad, offset_m = view.rows.seen_from(pose) if view.rows else (math.inf, 0.0)
        faces_rows = abs(angle_rad) < MAX_ANGLE_RAD and len(crops.points_m) > 0
        if self._tracker is None and view.rows and faces_rows:
            self._begin(pose, view.rows.spacing_m)
        if (tracker := self._tracker) is None:
            return None
        if view.rows and not self._settings.row_spacing_m:
            self._refine_spacing(tracker, view.rows.spacing_m)
        self.swath_m = tracker.rows_a_pass * tracker.spacing_m
        if self._is_entering and faces_rows:
            self._line_up(tracker, crops, pose, angle_rad, offset_m)

        passes_off = tracker.update(crops, pose) / tracker.rows_a_pass
        boundary = view.boundary()
        # The neighbours' rows count too: a gap in ours is not the end while they go on, and the turn must clear them.
        last_m = self._last_plant_ahead_m(crops.only(np.abs(passes_off) <= NEIGHBOURING_PASSES), pose)
        end_m = self._end_m(last_m, tracker.seen_ahead_m(view.crops, pose), pose, boundary)
        sides = [side for side in SIDES if _has_work(crops, side * passes_off, pose, view, boundary)]
        return Ahead(tracker.line, end_m, tuple(sides))

    def _begin(self, pose: Pose2, seen_spacing_m: float) -> None:
        spacing_m = self._settings.row_spacing_m or seen_spacing_m
        self._tracker = RowTracker(spacing_m, round(self._body.track_m / spacing_m), straight(pose))
        self._last_plant_m = pose.xy

    @staticmethod
    def _refine_spacing(tracker: RowTracker, seen_m: float) -> None:
        """The first look, from the headland, is the poorest."""
        if abs(seen_m / tracker.spacing_m - 1) < LIKE_SPACING:
            tracker.spacing_m += SPACING_GAIN * (seen_m - tracker.spacing_m)

    def _line_up(self, tracker: RowTracker, crops: Crops, pose: Pose2, angle_rad: float, offset_m: float) -> None:
        """Until the robot is among the rows, a turn's error may be more than following them can mend."""
        first_m = max(float(np.percentile(crops.points_m[:, 0], STRAY_PERCENT)), 0.0)
        expected_m = tracker.line[np.abs(pose.to_local(tracker.line)[:, 0] - first_m).argmin()]
        tracker.snap(pose, angle_rad, offset_m, expected_m)
        self._is_entering = first_m > ENTERED_M

    def _last_plant_ahead_m(self, crops: Crops, pose: Pose2) -> float:
        """Where none is in view, that is where it last was."""
        farthest_first = np.argsort(-crops.points_m[:, 0])
        are_enough = np.cumsum(crops.areas_m2[farthest_first]) > LAST_PLANT_M2
        if are_enough.any():
            last_m = crops.points_m[farthest_first[are_enough.argmax()], 0]
        else:
            last_m = pose.to_local(self._last_plant_m)[0]
        self._last_plant_m = pose.apply([last_m, 0])
        return float(last_m)

    def _end_m(self, last_m: float, seen_m: float, pose: Pose2, boundary: shapely.Geometry | None) -> float | None:
        has_gap = seen_m - last_m > self._settings.max_gap_m
        if boundary is None:
            return last_m if has_gap else None
        room_m = room_ahead_m(boundary, pose)
        if has_gap and (room_m - last_m < MAX_HEADLAND_M or last_m < -MAX_BLIND_M):
            return last_m
        return min(last_m, room_m) if room_m < END_IN_SIGHT_M else None  # The rows may run up to the edge.


def _has_work(
    crops: Crops, passes_off: Floats, pose: Pose2, view: FieldView, boundary: shapely.Geometry | None
) -> bool:
    """Look at the rows of the next pass on the side on which `passes_off` is positive."""
    along_m = crops.points_m[:, 0]
    is_beside = (along_m > WORK_SOUGHT_M[0]) & (along_m < WORK_SOUGHT_M[1])
    theirs = crops.only(is_beside & (passes_off > 0.5) & (passes_off <= NEIGHBOURING_PASSES))
    points_m = pose.apply(theirs.points_m)
    is_wanted = ~view.is_covered(points_m)
    if boundary is not None:
        is_wanted &= shapely.contains_xy(boundary, *points_m.T)
    return bool(theirs.areas_m2[is_wanted].sum() > WORK_M2)
