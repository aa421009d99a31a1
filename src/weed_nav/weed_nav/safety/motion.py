"""What stands against a command, from now until the robot could have stopped again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weed_core.causes import Cause, Reason
from weed_core.geometry import Floats, Pose2
from weed_core.grid import BLOCKED, STRADDLED, UNKNOWN, Grid
from weed_core.robot import Body, Person, Velocity
from weed_nav.safety.contact import Contact, contact, presses_on

STEP_S = 0.05
LEAVING_MPS = 0.3
UNSEEN_RIM_CELLS = 1.5
LEAST_INNER_SHARE = 0.3

OBSTACLE = Reason(Cause.OBSTACLE, "Stopped: an obstacle is within the stopping distance.")
CROP = Reason(Cause.CROP, "Stopped: a wheel would run over the crop.")
PERSON = Reason(Cause.PERSON, "Stopped: a person is too close.")
UNSEEN = Reason(Cause.UNSEEN_GROUND, "Stopped: the robot could not stop within the ground that it has seen.")
TOUCHING = Reason(Cause.OBSTACLE, "Stopped: the robot touches something, and may only leave it slowly.")


@dataclass(frozen=True)
class Situation:
    """`latency_s` is how long ago the people were where their tracks say."""

    body: Body
    pose: Pose2
    measured: Velocity
    grid: Grid
    people: Sequence[Person]
    person_gap_m: float
    latency_s: float

    def objection(self, command: Velocity, held_s: float) -> Reason | None:
        """The command is held that long, and the robot then brakes."""
        body = self.body
        grid = self.grid
        poses, times_s = self._stopping(command, held_s)
        rim_speed_mps = abs(command.speed_mps) + abs(command.turn_radps) * body.reach_m
        onward = self.pose.driven(*command, grid.resolution_m / max(rim_speed_mps, 1e-9))
        spacing_m = grid.resolution_m / 2

        obstacles = contact(grid, BLOCKED, body.outline(spacing_m), self.pose, poses, onward)
        if obstacles is Contact.ENTERING:
            return OBSTACLE
        if obstacles is Contact.LEAVING and any(
            presses_on(grid, BLOCKED, body.polygon, self.pose, later) for later in (poses[-1], onward)
        ):
            return OBSTACLE
        crop = contact(grid, STRADDLED, body.wheel_outline(spacing_m), self.pose, poses, onward)
        if crop is Contact.ENTERING:
            return CROP
        if any(self._comes_near(person, poses, times_s) for person in self.people):
            return PERSON
        # The rim is left out, since the controller may rightly skirt unseen ground.
        inner_share = max(1 - UNSEEN_RIM_CELLS * grid.resolution_m / body.inner_radius_m, LEAST_INNER_SHARE)
        unseen = contact(grid, UNKNOWN, body.outline(grid.resolution_m) * inner_share, self.pose, poses, onward)
        if unseen is Contact.ENTERING:
            return UNSEEN
        if Contact.LEAVING in (obstacles, crop, unseen) and rim_speed_mps > LEAVING_MPS:
            return TOUCHING
        return None

    def _stopping(self, command: Velocity, held_s: float) -> tuple[list[Pose2], Floats]:
        """Follow the delay, this command and then the hardest braking. Return the poses on the way, and their times."""
        body = self.body
        start = self.pose.driven(*self.measured, body.command_delay_s)
        speed_mps = max(abs(command.speed_mps), abs(self.measured.speed_mps))
        stop_s = max(speed_mps / body.max_brake_mps2, abs(command.turn_radps) / body.max_turn_accel_radps2)
        times_s = np.arange(0, held_s + stop_s + STEP_S, STEP_S)
        braked_s = np.clip(times_s - held_s, 0, stop_s)
        driven_s = np.minimum(times_s, held_s + stop_s) - braked_s**2 / (2 * stop_s)
        # A robot that is faster than its command needs time to lose that speed.
        surplus_mps = abs(self.measured.speed_mps) - abs(command.speed_mps)
        slowing_s = np.minimum(times_s, max(surplus_mps, 0) / body.max_brake_mps2)
        surplus_m = np.sign(self.measured.speed_mps) * (surplus_mps - body.max_brake_mps2 * slowing_s / 2) * slowing_s
        ways = zip(command.speed_mps * driven_s + surplus_m, command.turn_radps * driven_s, strict=True)
        return [start.driven(length_m, turn_rad, 1.0) for length_m, turn_rad in ways], times_s + body.command_delay_s

    def _comes_near(self, person: Person, poses: Sequence[Pose2], times_s: Floats) -> bool:
        walked_m = person.position_m + np.outer(times_s + self.latency_s, person.velocity_mps)
        local_m = np.array([pose.to_local(at_m) for pose, at_m in zip(poses, walked_m, strict=True)])
        return bool(self.body.distance_to(Pose2(), local_m).min() - person.radius_m < self.person_gap_m)
