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
_CROSSING_MPS, _SMALL_OFFSET_M, _SWERVE_COST = 0.35, 0.1, 100.0
_ESCAPE_S = 3.0
_ESCAPES = [Velocity(speed, turn) for speed in (0.1, -0.1) for turn in (0.0, -0.03, 0.03, -0.1, 0.1)]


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
        self._escape: Velocity | None = None
        self.reset()

    def escape(self) -> None:
        """Spend the next seconds creeping to a place with more room, backwards if need be."""
        self._escape_s, self._escape, self._spinning = _ESCAPE_S, None, False

    def reset(self) -> None:
        self._offset_m, self._escape_s, self._spinning = 0.0, 0.0, False

    def command(
        self, grid: Grid, people: Sequence[Person], path: Floats, pose: Pose2, last: Velocity, step_s: float
    ) -> tuple[Velocity, Floats]:
        """Return the next command and the track that it starts. `pose` is where the robot will be when it acts."""
        pose = grid.origin.inverse() @ pose
        world = self._surroundings(grid, people, path, pose)
        manoeuvre = self._manoeuvre(world, pose, last, step_s)
        if manoeuvre is not None:
            return manoeuvre, np.empty((0, 2))
        state = np.array([*pose, last.speed_mps, last.steering_rad])
        rewards, traces = rollout.roll_out_all(world, self._limits, state, step_s, self._samples)
        rewards -= _SWITCH_COST * np.abs(self._samples[:, 1] - self._offset_m) * self._samples[:, 0]
        # Swerving from someone who crosses would turn the camera away from them, so give way by speed alone.
        dx, dy = world.path[: round(self.reach_m / PATH_SPACING_M)][-1] - world.path[0]
        if (np.abs(world.people[:, 2:4] @ [-dy, dx]) > _CROSSING_MPS * math.hypot(dx, dy)).any():
            rewards -= _SWERVE_COST * np.maximum(np.abs(self._samples[:, 1]) - _SMALL_OFFSET_M, 0)
        if self._spinning:  # First come to a stop, steering all the while.
            rewards[self._samples[:, 0] > 0] = -math.inf
        best = int(rewards.argmax())
        if rewards[best] == -math.inf:
            return self.brake(last, step_s, hard=True), np.empty((0, 2))
        self._offset_m = self._samples[best, 1]
        speed, steering = traces[best, 0, 3:].tolist()
        self._spinning |= speed == 0 and not people  # Stuck facing something: turn towards the path.
        return Velocity(speed, speed * math.tan(steering) / STEERING_BASE_M), grid.origin.apply(traces[best, :, :2])

    def _surroundings(self, grid: Grid, people: Sequence[Person], path: Floats, pose: Pose2) -> rollout.Surroundings:
        local, turn = grid.origin.inverse(), Pose2(yaw=-grid.origin.yaw)
        path = local.apply(path)
        ahead = path[min(int(np.linalg.norm(path - pose.xy, axis=1).argmin()), len(path) - 2) :]
        delay_s, outline = self.body.command_delay_s, self.body.outline(grid.resolution_m)
        rows = [
            (*local.apply(p.position_m + p.velocity_mps * delay_s), *turn.apply(p.velocity_mps), p.radius_m)
            for p in people
        ]
        return rollout.Surroundings(
            grid.clearance_m(), grid.cells == UNKNOWN, grid.resolution_m, outline, np.reshape(rows, (-1, 5)), ahead
        )

    def _manoeuvre(self, world: rollout.Surroundings, pose: Pose2, last: Velocity, step_s: float) -> Velocity | None:
        """Return the command of an escape or of a turn on the spot, if one is under way."""
        gaps_m = self.body.distance_to(pose, world.people[:, :2]) - world.people[:, 4]
        crowded = (gaps_m < self._limits.person_gap_m).any()
        if self._escape_s > 0 and not crowded:
            if self._escape is None and last != STOP:
                return self.brake(last, step_s)
            # Curving away from a wall first swings the tail towards it, so also look twice as far.
            horizons_s = np.linspace(0, [self._escape_s, 2 * self._escape_s], 10).T
            rooms_m = {
                move: max(self._room_m(world, [pose.driven(*move, t) for t in times_s]) for times_s in horizons_s)
                for move in ([self._escape] if self._escape else _ESCAPES)
            }
            self._escape = max(rooms_m, key=rooms_m.__getitem__)
            if rooms_m[self._escape] > -math.inf:
                self._escape_s -= step_s
                return self._escape
        self._escape_s = 0.0

        dx, dy = world.path[min(round(rollout.lookahead_m(0.0) / PATH_SPACING_M), len(world.path) - 1)] - pose.xy
        error_rad = wrap_angle(math.atan2(dy, dx) - pose.yaw)
        swept = [
            pose._replace(yaw=pose.yaw + turn) for turn in np.linspace(0, error_rad, int(abs(error_rad) / 0.1) + 2)
        ]
        # Where there is no room to turn, the samples try to drive to where there is.
        threshold_rad = _SPIN_UNTIL_RAD if self._spinning else _SPIN_FROM_RAD
        self._spinning = abs(error_rad) > threshold_rad and self._room_m(world, swept) > -math.inf
        if self._spinning and last.speed_mps == 0:
            accel = self.body.max_turn_accel_radps2
            rate = 0.0 if crowded else min(self.body.max_turn_radps, math.sqrt(accel * abs(error_rad) / 2))
            change = np.clip(math.copysign(rate, error_rad) - last.turn_radps, -accel * step_s, accel * step_s)
            return Velocity(0.0, last.turn_radps + float(change))
        return self.brake(last, step_s) if last.speed_mps <= 0 and last != STOP else None

    def _room_m(self, world: rollout.Surroundings, poses: Sequence[Pose2]) -> float:
        """Return the clearance at the end of a slow move, or -inf if it passes too close or over unseen ground."""
        clearances_m, unseen = np.transpose([rollout.footprint_clearance(world, *pose) for pose in poses])
        margin_m = min(self._limits.margin_m / 2, clearances_m[0] - 1e-3)
        safe = clearances_m.min() >= margin_m and unseen.max() <= unseen[0]
        return float(clearances_m[-1]) if safe else -math.inf

    def brake(self, last: Velocity, step_s: float, hard: bool = False) -> Velocity:
        """Slow down along the same arc."""
        body = self.body
        stop_s = max(
            abs(last.speed_mps) / (body.max_brake_mps2 if hard else body.max_accel_mps2),
            abs(last.turn_radps) / body.max_turn_accel_radps2,
        )
        return STOP if stop_s <= step_s + 1e-9 else Velocity(*(value * (1 - step_s / stop_s) for value in last))
