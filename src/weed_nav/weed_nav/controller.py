"""Local avoidance: samples speeds and sideways offsets from the path, and drives the best."""

import math
from collections.abc import Sequence

import numpy as np

from weed_core.geometry import Floats, Pose2, wrap_angle
from weed_core.grid import UNKNOWN, Grid
from weed_core.robot import STEERING_BASE_M, STOP, Body, Person, Velocity
from weed_nav import rollout
from weed_nav.route import PATH_SPACING_M
from weed_nav.settings import Planning

_SPEED_SHARES = (0.0, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0)
_OFFSET_SHARES = (0.0, 0.03, 0.07, 0.15, 0.3, 0.6, 1.0)
_SWITCH_COST = 0.1  # Per metre that the offset changes.
# A path that leaves this far from straight ahead is turned to on the spot, down to the second angle.
_SPIN_FROM_RAD, _SPIN_UNTIL_RAD = 1.1, 0.1


class Controller:
    def __init__(self, settings: Planning, body: Body) -> None:
        self.body = body
        self.reach_m = body.max_speed_mps * rollout.STEPS * rollout.STEP_S + body.length_m + body.width_m
        self._limits = rollout.Limits(
            body.max_accel_mps2,
            body.max_turn_radps,
            body.max_turn_accel_radps2,
            settings.max_steering_radps,
            body.length_m / 2,
            body.width_m / 2,
            settings.margin_m,
            settings.person_gap_m,
        )
        offsets = np.unique(np.outer([-1, 1], _OFFSET_SHARES)) * settings.max_swerve_m
        self._samples = np.array(
            [(share * body.max_speed_mps, offset) for share in _SPEED_SHARES for offset in offsets]
        )
        self._offset_m = 0.0
        self._spinning = False

    def command(
        self, grid: Grid, people: Sequence[Person], path: Floats, pose: Pose2, last: Velocity, step_s: float
    ) -> tuple[Velocity, Floats]:
        """Return the next command and the track that it starts. `pose` is where the robot will be when it acts."""
        local = grid.origin.inverse()
        pose = local @ pose
        path = local.apply(path)
        path = path[min(int(np.linalg.norm(path - pose.xy, axis=1).argmin()), len(path) - 2) :]
        delay_s, turn = self.body.command_delay_s, Pose2(yaw=local.yaw)
        rows = [
            (*local.apply(p.position_m + p.velocity_mps * delay_s), *turn.apply(p.velocity_mps), p.radius_m)
            for p in people
        ]
        outline = self.body.outline(grid.resolution_m)
        world = rollout.Surroundings(
            grid.clearance_m(), grid.cells == UNKNOWN, grid.resolution_m, outline, np.reshape(rows, (-1, 5)), path
        )
        dx, dy = path[min(round(rollout.lookahead_m(0.0) / PATH_SPACING_M), len(path) - 1)] - pose.xy
        error_rad = wrap_angle(math.atan2(dy, dx) - pose.yaw)
        no_track = np.empty((0, 2))

        self._spinning = abs(error_rad) > (_SPIN_UNTIL_RAD if self._spinning else _SPIN_FROM_RAD)
        if self._spinning and last.speed_mps == 0:
            spin = self._spin(world, pose, error_rad, last, step_s)
            if spin is not None:
                return spin, no_track
            self._spinning = False  # There is no room to turn here, so try to drive to where there is.
        if last.speed_mps == 0 and last.turn_radps != 0:
            return self.brake(last, step_s), no_track

        state = np.array([*pose, last.speed_mps, last.steering_rad])
        rewards, traces = rollout.roll_out_all(world, self._limits, state, step_s, self._samples)
        rewards -= _SWITCH_COST * np.abs(self._samples[:, 1] - self._offset_m) * self._samples[:, 0]
        if self._spinning and self._has_room(world, pose, error_rad):
            rewards[self._samples[:, 0] > 0] = -math.inf
        best = int(rewards.argmax())
        if rewards[best] == -math.inf:
            return self.brake(last, step_s, hard=True), no_track
        self._offset_m = self._samples[best, 1]
        speed, steering = traces[best, 0, 3:].tolist()
        if speed == 0 and not rows:
            self._spinning = True  # Stuck facing something: turn towards the path.
        return Velocity(speed, speed * math.tan(steering) / STEERING_BASE_M), grid.origin.apply(traces[best, :, :2])

    def brake(self, last: Velocity, step_s: float, hard: bool = False) -> Velocity:
        """Slow down along the same arc."""
        body = self.body
        stop_s = max(
            abs(last.speed_mps) / (body.max_brake_mps2 if hard else body.max_accel_mps2),
            abs(last.turn_radps) / body.max_turn_accel_radps2,
        )
        return STOP if stop_s <= step_s + 1e-9 else Velocity(*(value * (1 - step_s / stop_s) for value in last))

    def _has_room(self, world: rollout.Surroundings, pose: Pose2, error_rad: float) -> bool:
        clearance_m, unseen = rollout.footprint_clearance(world, *pose)
        margin_m = min(self._limits.margin_m / 2, clearance_m - 1e-3)
        yaws = pose.yaw + np.linspace(0, error_rad, math.ceil(abs(error_rad) / 0.1) + 1)
        swept = (rollout.footprint_clearance(world, pose.x, pose.y, yaw) for yaw in yaws)
        return all(distance_m >= margin_m and count <= unseen for distance_m, count in swept)

    def _spin(
        self, world: rollout.Surroundings, pose: Pose2, error_rad: float, last: Velocity, step_s: float
    ) -> Velocity | None:
        if not self._has_room(world, pose, error_rad):
            return None
        accel = self.body.max_turn_accel_radps2
        wanted = math.copysign(min(self.body.max_turn_radps, math.sqrt(accel * abs(error_rad) / 2)), error_rad)
        gaps_m = self.body.distance_to(pose, world.people[:, :2]) - world.people[:, 4]
        if (gaps_m < self._limits.person_gap_m).any():
            wanted = 0.0
        return Velocity(
            0.0, last.turn_radps + float(np.clip(wanted - last.turn_radps, -accel * step_s, accel * step_s))
        )
