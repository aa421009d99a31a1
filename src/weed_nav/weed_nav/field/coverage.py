"""The field mission: one pass after another, with a turn between them, until none is left."""

import math
from dataclasses import dataclass

import numpy as np

from weed_core.geometry import Floats, Pose2, arc_lengths, heading, nearest_index, placed, resample
from weed_core.robot import Body
from weed_nav.control.follow_path import until_return
from weed_nav.control.tasks import NO_POINTS, WAIT, Guidance, Observation, Status, TaskError
from weed_nav.field import headland
from weed_nav.field.passes import Ahead, Passes
from weed_nav.field.row_passes import RowPasses
from weed_nav.field.schedule import Schedule
from weed_nav.field.stripes import Stripes
from weed_nav.field.view import FieldView
from weed_nav.routing.route import PATH_SPACING_M, points_in
from weed_nav.settings import Coverage

SEARCH_S = 5.0
NO_ROWS = "No crop rows are in view. Start within 2 m of them, facing along them."

BLIND_START_M = 4.0
POSITION_PATIENCE_S = 30.0
REACTION_S = 0.3
LEAST_LOOK_MPS = 0.3  # So that a robot that has stopped for the boundary does not creep on.
OUTLINE_SPACING_M = 0.2

DECIDE_M = 1.2  # The next pass is chosen this far before the robot is clear of the rows.
LEAD_INS_M = (0.8, 0.5, 0.2)  # Beyond the length that clears the body, to settle on the next pass before its rows.
NEAREST_START_M = 0.1
LAST_STOP_M = 0.3
STOPPED_WITHIN_M = 0.15
RUN_OUT_M = 2.0  # A turn's path goes on this far along the next pass.
TURNED_WITHIN_M = 0.3
TURNED_WITHIN_RAD = 0.45
OVERRUN_M = 1.0
MOST_SLANT = 0.2


@dataclass
class _Turn:
    """`path` is what is left of the way to the turn, the turn itself and the run-out."""

    path: Floats
    length_m: float
    entry: Pose2
    next_pass: int


def _eased_in(line: Floats, pose: Pose2) -> Floats:
    """Lead a robot that is beside its line there at a shallow angle, or it would swing across it and back."""
    if len(line) < 2:
        return line
    nearest = min(nearest_index(line, pose.xy), len(line) - 2)
    on_line = Pose2.at(line[nearest], heading(line[nearest], line[nearest + 1]))
    aside_m = on_line.to_local(pose.xy)[1]
    ahead_m = np.maximum(on_line.to_local(line)[:, 0], 0)
    left_m = math.copysign(1, aside_m) * np.maximum(abs(aside_m) - MOST_SLANT * ahead_m, 0)
    eased: Floats = line + np.outer(left_m, [-math.sin(on_line.yaw), math.cos(on_line.yaw)])
    return eased


class CoverField:
    def __init__(self, settings: Coverage, body: Body, view: FieldView) -> None:
        if settings.pattern == "stripes" and view.fence is None:
            raise TaskError(Status.BAD_GOAL, "Stripes need coverage.boundary, to know where to turn.")
        self._settings = settings
        self._body = body
        self._view = view
        self._passes: Passes = (RowPasses if settings.pattern == "rows" else Stripes)(settings, body)
        self._schedule = Schedule()
        self._clearing_m = (body.reach_m - body.polygon.bounds[0]) / 2  # From the rows' end until the tail is out.
        self._turn: _Turn | None = None
        self._stop_m: Floats | None = None
        self._has_changed_pass = False
        self._searched_s = 0.0
        self._driven_m = 0.0
        self._doubted_s = 0.0

    def take_pass_change(self) -> bool:
        """Say, once, that the robot has turned and stands before the next pass."""
        has_changed = self._has_changed_pass
        self._has_changed_pass = False
        return has_changed

    def guide(self, seen: Observation, step_s: float) -> Guidance:
        moved_m = abs(seen.measured.speed_mps) * step_s
        self._driven_m += moved_m
        if self._must_wait_for_position(seen, step_s):
            return WAIT
        if guidance := self._turning(seen.pose):
            return guidance
        ahead = self._passes.ahead(seen.pose, self._view)
        if ahead is None:
            self._searched_s += step_s
            if self._searched_s > SEARCH_S:
                raise TaskError(Status.NO_ROWS, NO_ROWS)
            return WAIT
        self._look_round(seen.pose, ahead, moved_m)
        if self._stop_m is None and ahead.end_m is not None and ahead.end_m + self._clearing_m < DECIDE_M:
            self._plan_next(seen, ahead.line, ahead.end_m + self._clearing_m)
        return self._turning(seen.pose) or self._following(seen.pose, ahead.line)

    def _must_wait_for_position(self, seen: Observation, step_s: float) -> bool:
        doubt = self._view.doubt = self._doubt(seen)
        self._doubted_s = self._doubted_s + step_s if doubt else 0.0
        if self._doubted_s > POSITION_PATIENCE_S:
            raise TaskError(Status.NO_POSITION, doubt)
        return bool(doubt)

    def _doubt(self, seen: Observation) -> str:
        """Return why the robot cannot be sure to stop inside the boundary, if it cannot."""
        fence = self._view.fence
        body = self._body
        if fence is None:
            return ""
        if fence.earth.ready:
            speed_mps = max(seen.measured.speed_mps, LEAST_LOOK_MPS)
            stop_s = body.command_delay_s + REACTION_S + speed_mps / body.max_brake_mps2 / 2
            poses = [seen.pose, seen.pose.driven(speed_mps, seen.measured.turn_radps, stop_s)]
            is_sure = all(fence.holds(placed(poses, body.outline(OUTLINE_SPACING_M))))
        else:
            is_sure = fence.holds_antenna() and self._driven_m < BLIND_START_M
        cause = fence.earth.trouble or "It is at the boundary, or outside it."
        return "" if is_sure else f"The robot cannot be sure that it stays in the field. {cause}"

    def _look_round(self, pose: Pose2, ahead: Ahead, moved_m: float) -> None:
        for side in ahead.work_beside:
            self._schedule.saw_work(side, moved_m)
        if (gap := self._view.gap_behind(pose)) and self._passes.has_work_at(gap, self._view):
            self._schedule.saw_gap()

    def _following(self, pose: Pose2, line: Floats) -> Guidance:
        if self._stop_m is not None:
            left_m = pose.to_local(self._stop_m)[0]
            if left_m < STOPPED_WITHIN_M:
                return Guidance(NO_POINTS, 0.0, there=True)
            line = line[pose.to_local(line)[:, 0] < left_m]
        return Guidance(_eased_in(resample(line, PATH_SPACING_M), pose), math.inf, lane_mps=self._body.max_speed_mps)

    def _plan_next(self, seen: Observation, line: Floats, clear_m: float) -> None:
        """The robot is out of the rows `clear_m` ahead."""
        along_m = seen.pose.to_local(line)[:, 0]

        def on_line(distance_m: float) -> Pose2:
            at = int(np.searchsorted(along_m, max(distance_m, NEAREST_START_M)).clip(1, len(line) - 1))
            return Pose2.at(line[at], heading(line[at - 1], line[at]))

        index = self._schedule.next_pass()
        if index is None:
            self._stop_m = on_line(clear_m + LAST_STOP_M).xy
            return
        shift_m = self._schedule.swaths_to(index) * self._passes.swath_m
        starts = [on_line(clear_m + lead_m) for lead_m in LEAD_INS_M]
        turn_m = headland.plan_turn(starts, shift_m, self._body, seen.grid, self._view.boundary())
        if turn_m is None:
            need_m = self._clearing_m + LEAD_INS_M[-1] + headland.depth_m(shift_m, self._body)
            detail = f"No turn fits the headland. This robot needs {need_m:.1f} m past the rows."
            raise TaskError(Status.NO_HEADLAND, detail)
        start = min(starts, key=lambda start: math.dist(start.xy, turn_m[0]))
        entry = Pose2.at(turn_m[-1], start.yaw + math.pi)
        before_m = line[: nearest_index(line, start.xy)]
        path = resample(np.vstack([before_m, turn_m, entry.apply([RUN_OUT_M, 0])]), PATH_SPACING_M)
        self._turn = _Turn(path, arc_lengths(turn_m)[-1], entry, index)

    def _turning(self, pose: Pose2) -> Guidance | None:
        """Follow the turn, if there is one, until the robot faces the next pass."""
        if (turn := self._turn) is None:
            return None
        turn.path = turn.path[nearest_index(turn.path[: points_in(RUN_OUT_M)], pose.xy) :]
        left_m = len(turn.path) * PATH_SPACING_M - RUN_OUT_M
        faces_pass = abs((turn.entry.inverse() @ pose).yaw) < TURNED_WITHIN_RAD
        if left_m < TURNED_WITHIN_M and (faces_pass or left_m < -OVERRUN_M):
            self._turn = None
            self._has_changed_pass = True
            self._schedule.turn_into(turn.next_pass)
            self._passes.enter(turn.entry, turn.next_pass)
            return None
        braking_m = max(left_m - turn.length_m - TURNED_WITHIN_M, 0.0)
        speed_mps = math.sqrt(self._settings.turn_speed_mps**2 + self._body.max_accel_mps2 * braking_m)
        return Guidance(until_return(turn.path, pose.xy), math.inf, lane_mps=min(speed_mps, self._body.max_speed_mps))
