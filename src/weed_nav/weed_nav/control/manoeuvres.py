"""The slow moves: braking, turns on the spot, and the looks and creeps that get a stuck robot going."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from weed_core.geometry import Pose2, heading, wrap_angle
from weed_core.robot import STOP, Body, Velocity
from weed_nav.control import rollout
from weed_nav.control.crowd import is_anyone_within
from weed_nav.control.rollout import Surroundings
from weed_nav.routing.route import points_in
from weed_nav.settings import Planning

# A path that leaves this far from straight ahead is turned to on the spot, down to the second angle.
SPIN_FROM_RAD = 1.1
SPIN_UNTIL_RAD = 0.1
SPIN_TARGET_M = 0.45
SWEEP_STEP_RAD = 0.1
TURN_GAIN_PER_S = 3.0
LEAST_TURN_RADPS = 0.1

LOOK_RAD = 0.8
LOOK_RADPS = 0.7
LOOK_CHECKED_RAD = 0.3

CREEP_S = 1.5
CREEP_MPS = 0.2
CREEP_RADII = 0.7  # A car creeps this many turning radii.
CREEP_BENDS = (0.0, -0.3, 0.3, -1.0, 1.0)  # As shares of the tightest.
# Curving away from a wall first swings the tail towards it, so the robot also looks twice as far as it will creep.
# And where little ground has been seen, a short move may be all that it takes.
CREEP_HORIZONS = (0.3, 1.0, 2.0)
CREEP_POSES = 10
ENOUGH_ROOM_M = 1.0
BACKING_ROUND_MERIT = 10.0
NO_ROOM = -math.inf


def braked(body: Body, last: Velocity, step_s: float, hard: bool = False) -> Velocity:
    """Slow down along the same arc."""
    brake_mps2 = body.max_brake_mps2 if hard else body.max_accel_mps2
    stop_s = max(abs(last.speed_mps) / brake_mps2, abs(last.turn_radps) / body.max_turn_accel_radps2)
    return STOP if stop_s <= step_s + 1e-9 else last.scaled(1 - step_s / stop_s)


@dataclass(frozen=True)
class Moment:
    """The robot's pose in its surroundings, its last command, and the time until the next."""

    world: Surroundings
    pose: Pose2
    last: Velocity
    step_s: float


@dataclass
class _Creep:
    left_s: float
    move: Velocity | None = None


@dataclass
class _Looks:
    angles_rad: list[float] = field(default_factory=lambda: [LOOK_RAD, -LOOK_RAD])
    from_yaw: float | None = None


class Manoeuvres:
    """The controller sets `wants_spin` when it is stuck facing something, and `is_unseen_ahead` when it stands."""

    def __init__(self, settings: Planning, body: Body) -> None:
        self._settings = settings
        self._body = body
        self.wants_spin = False
        self.is_unseen_ahead = False
        self._creep: _Creep | None = None
        self._looks: _Looks | None = None

    @property
    def is_recovering(self) -> bool:
        return bool(self._creep or self._looks)

    def recover(self, looks: bool) -> None:
        """If unseen ground is in the way and `looks`, turn to either side to see it. Otherwise spend some seconds
        creeping over seen ground to a place with more room, backwards if need be.
        """
        self.wants_spin = False
        radius_m = self._body.min_turn_radius_m
        if looks and self.is_unseen_ahead and not radius_m:
            self._looks = _Looks()
        else:
            self._creep = _Creep(max(CREEP_S, CREEP_RADII * radius_m / CREEP_MPS))

    def command(self, now: Moment) -> Velocity | None:
        """Return the command of a recovery or of a turn on the spot, if one is under way."""
        target_m = now.world.path[min(points_in(SPIN_TARGET_M), len(now.world.path) - 1)]
        error_rad = wrap_angle(heading(now.pose.xy, target_m) - now.pose.yaw)
        if (command := self._creeping(now, error_rad) or self._looking(now)) is not None:
            return command
        # Where there is no room to turn, the controller's samples try to drive to where there is.
        threshold_rad = SPIN_UNTIL_RAD if self.wants_spin else SPIN_FROM_RAD
        self.wants_spin = abs(error_rad) > threshold_rad and self.can_turn(now, error_rad)
        if self.wants_spin and now.last.speed_mps == 0:
            return self.turn(now, error_rad)
        is_ending_one = now.last.speed_mps <= 0 and now.last != STOP
        return braked(self._body, now.last, now.step_s) if is_ending_one else None

    def can_turn(self, now: Moment, angle_rad: float) -> bool:
        turns_rad = np.linspace(0, angle_rad, int(abs(angle_rad) / SWEEP_STEP_RAD) + 2)
        swept = [now.pose @ Pose2(yaw=turn_rad) for turn_rad in turns_rad]
        return not self._body.min_turn_radius_m and self._room_m(now.world, swept) > NO_ROOM

    def turn(self, now: Moment, angle_rad: float, top_radps: float = math.inf) -> Velocity:
        if now.last.speed_mps != 0:
            return braked(self._body, now.last, now.step_s)
        accel_radps2 = self._body.max_turn_accel_radps2
        stoppable_radps = math.sqrt(accel_radps2 * abs(angle_rad) / 2)
        settling_radps = TURN_GAIN_PER_S * abs(angle_rad) + LEAST_TURN_RADPS
        rate_radps = min(self._body.max_turn_radps, top_radps, stoppable_radps, settling_radps)
        wanted_radps = 0.0 if self._is_anyone_near(now) else math.copysign(rate_radps, angle_rad)
        most_change = accel_radps2 * now.step_s
        change = float(np.clip(wanted_radps - now.last.turn_radps, -most_change, most_change))
        return Velocity(0.0, now.last.turn_radps + change)

    def _is_anyone_near(self, now: Moment) -> bool:
        return is_anyone_within(now.world.people, self._body, now.pose, self._settings.person_gap_m)

    def _creeping(self, now: Moment, error_rad: float) -> Velocity | None:
        creep = self._creep
        self._creep = None
        if creep is None or creep.left_s <= 0 or self._is_anyone_near(now):
            return None
        if creep.move is None and now.last != STOP:
            self._creep = creep
            return braked(self._body, now.last, now.step_s)
        is_free = creep.move is not None and abs(error_rad) > SPIN_FROM_RAD and self.can_turn(now, error_rad)
        if is_free or (move := self._best_move(now, creep, error_rad)) is None:
            return None
        self._creep = _Creep(creep.left_s - now.step_s, move)
        speed_mps = min(CREEP_MPS, abs(now.last.speed_mps) + self._body.max_accel_mps2 * now.step_s)
        return move.scaled(speed_mps / CREEP_MPS)

    def _best_move(self, now: Moment, creep: _Creep, error_rad: float) -> Velocity | None:
        radius_m = self._body.min_turn_radius_m
        moves = [
            Velocity(speed_mps, speed_mps * bend / (radius_m or 1.0))
            for speed_mps in (CREEP_MPS, -CREEP_MPS)
            for bend in CREEP_BENDS
        ]
        horizons_s = [np.linspace(0, share * min(creep.left_s, CREEP_S), CREEP_POSES) for share in CREEP_HORIZONS]

        def merit(move: Velocity) -> float:
            ways = ([now.pose.driven(*move, time_s) for time_s in times_s] for times_s in horizons_s)
            room_m = min(max(self._room_m(now.world, poses) for poses in ways), ENOUGH_ROOM_M)
            if radius_m and move.speed_mps < 0:  # A car gains most by backing round towards its path.
                return room_m + BACKING_ROUND_MERIT * move.turn_radps * float(np.sign(error_rad))
            return room_m

        best = creep.move or max(moves, key=merit)
        return best if merit(best) > NO_ROOM else None

    def _looking(self, now: Moment) -> Velocity | None:
        if (looks := self._looks) is None:
            return None
        if looks.from_yaw is None:
            looks.from_yaw = now.pose.yaw
        while looks.angles_rad:
            left_rad = wrap_angle(looks.from_yaw + looks.angles_rad[0] - now.pose.yaw)
            next_rad = float(np.clip(left_rad, -LOOK_CHECKED_RAD, LOOK_CHECKED_RAD))
            if abs(left_rad) > SPIN_UNTIL_RAD and self.can_turn(now, next_rad):
                return self.turn(now, left_rad, LOOK_RADPS)
            del looks.angles_rad[0]
        self._looks = None
        return None

    def _room_m(self, world: Surroundings, poses: Sequence[Pose2]) -> float:
        """Return the clearance at the end of a slow move, or NO_ROOM if it passes too close or over unseen ground."""
        found_m = np.array([rollout.clearances(world, x, y, math.cos(yaw), math.sin(yaw)) for x, y, yaw in poses])
        least_m = np.minimum([self._settings.margin_m / 2, 0, 0], found_m[0] - rollout.NO_TIGHTER_M)
        return float(found_m[-1, 0]) if (found_m >= least_m).all() else NO_ROOM
