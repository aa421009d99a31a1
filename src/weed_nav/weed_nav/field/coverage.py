"""The field mission: one pass after another, with a turn between them, until none is left."""

import math
from collections import defaultdict

import numpy as np

from weed_core.geometry import Floats, Pose2, arc_lengths, placed, resample
from weed_core.robot import Body
from weed_nav.control.tasks import NO_POINTS, Guidance, Observation, Status, TaskError
from weed_nav.field import headland
from weed_nav.field.passes import Ahead, FieldView, Passes, RowPasses, Stripes
from weed_nav.routing.route import PATH_SPACING_M
from weed_nav.settings import Coverage

SEARCH_S = 5.0
WORK_M = 1.0  # A neighbouring pass is taken on once it has shown work for this far.
LEAD_INS_M = (0.8, 0.5, 0.2)  # Beyond the length that clears the body, to settle on the next pass before its rows.
BLIND_START_M = 4.0
POSITION_PATIENCE_S = 30.0
REACTION_S = 0.3
LEAST_LOOK_MPS = 0.3  # So that a robot that has stopped for the boundary does not creep on.
OUTLINE_SPACING_M = 0.2
_DECIDE_M = 1.2


class CoverField:
    """Passes are numbered from the first, to its left. The nearest one with work left comes next."""

    def __init__(self, settings: Coverage, body: Body, view: FieldView) -> None:
        if settings.pattern == "stripes" and view.fence is None:
            raise TaskError(Status.BAD_GOAL, "Stripes need coverage.boundary, to know where to turn.")
        self.settings, self.body, self.view = settings, body, view
        self._passes: Passes = (RowPasses if settings.pattern == "rows" else Stripes)(settings, body)
        self._index, self._direction, self._done = 0, 1, {0}
        self._work_m: dict[int, float] = defaultdict(float)
        self._turn: Floats | None = None
        self._stop_m: Floats | None = None
        self._searched_s = self._driven_m = self._doubted_s = 0.0

    def guide(self, seen: Observation, step_s: float) -> Guidance:
        pose, moved_m = seen.pose, abs(seen.measured.speed_mps) * step_s
        self._driven_m += moved_m
        self.view.doubt = self._doubt(seen)
        self._doubted_s = self._doubted_s + step_s if self.view.doubt else 0.0
        if self._doubted_s > POSITION_PATIENCE_S:
            raise TaskError(Status.NO_POSITION, self.view.doubt)
        if self.view.doubt:
            return Guidance(NO_POINTS, math.inf)
        if self._turn is not None and (guidance := self._turning(pose, self._turn)):
            return guidance
        ahead = self._passes.ahead(pose, self.view)
        if ahead is None:
            self._searched_s += step_s
            if self._searched_s > SEARCH_S:
                raise TaskError(
                    Status.NO_ROWS, "No crop rows are in view. Start within 2 m of them, facing along them."
                )
            return Guidance(NO_POINTS, math.inf)
        for side, has_work in zip((-1, 1), ahead.beside, strict=True):
            self._work_m[self._index + side * self._direction] += moved_m * has_work
        clear_m = self.body.reach_m / 2 - self.body.polygon.bounds[0] / 2  # The tail is out of the rows by here.
        if self._stop_m is None and ahead.end_m is not None and ahead.end_m + clear_m < _DECIDE_M:
            self._plan_next(seen, ahead, ahead.end_m + clear_m)
        if self._turn is not None and (guidance := self._turning(pose, self._turn)):
            return guidance
        line = ahead.line
        if self._stop_m is not None:
            left_m = pose.to_local(self._stop_m)[0]
            if left_m < 0.15:
                return Guidance(NO_POINTS, 0.0, there=True)
            line = line[pose.to_local(line)[:, 0] < left_m]
        return Guidance(resample(line, PATH_SPACING_M), math.inf, lane_mps=self.body.max_speed_mps)

    def _doubt(self, seen: Observation) -> str:
        """Return why the robot cannot be sure to stop inside the boundary, if it cannot."""
        fence = self.view.fence
        if fence is None:
            return ""
        if fence.earth.ready:
            speed_mps = max(seen.measured.speed_mps, LEAST_LOOK_MPS)
            stop_s = self.body.command_delay_s + REACTION_S + speed_mps / self.body.max_brake_mps2 / 2
            poses = [seen.pose, seen.pose.driven(speed_mps, seen.measured.turn_radps, stop_s)]
            is_sure = all(fence.holds(placed(poses, self.body.outline(OUTLINE_SPACING_M))))
        else:
            is_sure = fence.holds_antenna() and self._driven_m < BLIND_START_M
        cause = fence.earth.trouble or "It is at the boundary, or outside it."
        return "" if is_sure else f"The robot cannot be sure that it stays in the field. {cause}"

    def _plan_next(self, seen: Observation, ahead: Ahead, clear_m: float) -> None:
        along_m = seen.pose.to_local(ahead.line)[:, 0]

        def on_line(distance_m: float) -> Pose2:
            at = int(np.searchsorted(along_m, max(distance_m, 0.1)).clip(1, len(along_m) - 1))
            return Pose2.at(ahead.line[at], math.atan2(*(ahead.line[at] - ahead.line[at - 1])[::-1]))

        waiting = [index for index, work_m in self._work_m.items() if work_m > WORK_M and index not in self._done]
        if not waiting:
            self._stop_m = on_line(clear_m + 0.3).xy
            return
        index = min(waiting, key=lambda index: abs(index - self._index))
        shift_m = (index - self._index) * self._direction * self._passes.swath_m
        starts = [on_line(clear_m + lead_m) for lead_m in LEAD_INS_M]
        turn = headland.plan_turn(starts, shift_m, self.body, seen.grid, self.view.boundary())
        if turn is None:
            need_m = clear_m - (ahead.end_m or 0) + LEAD_INS_M[-1] + headland.depth_m(shift_m, self.body)
            raise TaskError(
                Status.NO_HEADLAND, f"No turn fits the headland. This robot needs {need_m:.1f} m past the rows."
            )
        start = min(starts, key=lambda start: math.dist(start.xy, turn[0]))
        self._entry = Pose2.at(turn[-1], start.yaw + math.pi)
        before = ahead.line[along_m < seen.pose.to_local(start.xy)[0] - 0.01]
        self._turn = resample(np.vstack([before, turn, self._entry.apply([2.0, 0])]), PATH_SPACING_M)
        self._turn_m = arc_lengths(turn)[-1]
        self._index, self._direction = index, -self._direction
        self._done.add(index)

    def _turning(self, pose: Pose2, turn: Floats) -> Guidance | None:
        """Follow the turn until the robot faces the next pass."""
        self._turn = turn = turn[np.linalg.norm(turn[:40] - pose.xy, axis=1).argmin() :]
        left_m = len(turn) * PATH_SPACING_M - 2.0
        if left_m < 0.3 and (math.cos(pose.yaw - self._entry.yaw) > 0.9 or left_m < -1):
            self._turn = None
            self._passes.enter(self._entry, self._index)
            return None
        braking_m = max(left_m - self._turn_m - 0.3, 0.0)
        speed_mps = math.sqrt(self.settings.turn_speed_mps**2 + self.body.max_accel_mps2 * braking_m)
        return Guidance(turn, math.inf, lane_mps=min(speed_mps, self.body.max_speed_mps))
