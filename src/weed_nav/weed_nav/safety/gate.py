"""The last word on motion and on the nozzles. It has no I/O and no clock of its own.

No planned command passes while the robot is disarmed, an input is silent or old, or a number is not finite. Nor does
one that, held until the time-out and then braked, would take the body onto a blocked or unseen cell, a wheel onto crop,
or the body near where a person is heading. A robot that touches such a cell already may only leave it, and slowly.
"""

import math
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.grid import BLOCKED, STRADDLED, UNKNOWN, Grid
from weed_core.robot import DRY_RUN, STOP, Body, Person, Velocity
from weed_nav.safety.contact import Contact, contact, presses_on
from weed_nav.settings import Safety

INPUTS = ("odom", "grid", "people", "cmd_vel_planned")
TELEOP_HOLD_S = 1.0  # Autonomy resumes only this long after the operator's last command.
_STEP_S = 0.05
WATCHDOG_PERIOD_S = 0.05
_SLOWER = (1.0, 0.75, 0.5, 0.25, 0.1)
LEAVING_MPS = 0.3
UNSEEN_RIM_CELLS = 1.5
LEAST_INNER_SHARE = 0.3


class Refusal(StrEnum):
    OBSTACLE = "Stopped: an obstacle is within the stopping distance."
    CROP = "Stopped: a wheel would run over the crop."
    PERSON = "Stopped: a person is too close."
    UNSEEN = "Stopped: the robot could not stop within the ground that it has seen."
    TOUCHING = "Stopped: the robot touches something, and may only leave it slowly."


class SafetyGate:
    """Set the attributes and call `heard` as inputs arrive; `check` then says what may go to the wheels."""

    def __init__(self, settings: Safety, body: Body, refusal: str = "", treats: bool = False) -> None:
        self.settings, self.body, self._refusal = settings, body, refusal
        self.armed, self.estopped = settings.armed and not refusal, False
        self.pose, self.measured = Pose2(), STOP
        self.grid = Grid(np.zeros((0, 0), np.int8), 1.0, Pose2())
        self.people: Sequence[Person] = []
        self.hold = ""  # Why the weeder needs the robot to stand.
        self._watched = list(INPUTS)
        if treats:
            self._watched.append("nozzles_planned")
        self._heard_s = dict.fromkeys(self._watched, -math.inf)
        self._teleop, self._teleop_s, self._disarmed_by = STOP, -math.inf, ""

    def heard(self, name: str, now_s: float) -> None:
        self._heard_s[name] = now_s

    def set_estop(self, pressed: bool) -> None:
        """Pressing disarms, so releasing alone never restarts the robot."""
        self.estopped = pressed
        self.armed &= not pressed

    def disarm(self, reason: str) -> None:
        self.armed, self._disarmed_by = False, reason

    def arm(self, armed: bool) -> bool:
        self.armed, self._disarmed_by = armed and not (self.estopped or self._refusal), ""
        return self.armed == armed

    def set_teleop(self, command: Velocity, now_s: float) -> None:
        self._teleop, self._teleop_s = command, now_s

    def teleop(self, now_s: float) -> Velocity | None:
        """Return the operator's command while they are in charge. It obeys arming and the speed limits only."""
        if not (self.armed and 0 <= (age_s := now_s - self._teleop_s) < TELEOP_HOLD_S):
            return None
        return (
            self._limited(self._teleop) if age_s < self.settings.timeout_s and np.isfinite(self._teleop).all() else STOP
        )

    def fault(self, now_s: float) -> str | None:
        """Return why no planned command may pass at all, if none may."""
        if not self.armed:
            disarmed = f"Disarmed{self._disarmed_by and ': '}{self._disarmed_by}. Call the arm service to drive."
            return "The e-stop is pressed." if self.estopped else self._refusal or disarmed
        silent = [
            name for name in self._watched if not 0 <= now_s - self._heard_s[name] < self.settings.timeout_s - 1e-6
        ]
        if silent:
            return f"Stopped: nothing on {', '.join(silent)}."
        return f"Stopped for the weeder. {self.hold}" if self.hold else None

    def check(self, command: Velocity, latency_s: float, now_s: float) -> tuple[Velocity, str | None]:
        """Return the velocity to send, and the reason if it is a stop. `latency_s` is the age of its frame."""
        if (manual := self.teleop(now_s)) is not None:
            return manual, None
        if reason := self.fault(now_s) or self._doubt(latency_s):
            return STOP, reason
        if not np.isfinite(command).all():
            return STOP, "Stopped: the command is not finite."
        command = self._limited(command)
        if command == STOP:
            return STOP, None
        held_s = self.settings.timeout_s + WATCHDOG_PERIOD_S
        for share in _SLOWER:
            slowed = Velocity(command.speed_mps * share, command.turn_radps * share)
            refusal = self._judged(slowed, latency_s, held_s)
            if refusal is None:
                return slowed, None
            is_only_too_fast = refusal in (Refusal.UNSEEN, Refusal.TOUCHING) or not self._judged(slowed, latency_s, 0)
            if not is_only_too_fast:
                break
        return STOP, refusal

    def inhibit_nozzles(self, latency_s: float, now_s: float) -> str | None:
        """Return why the nozzles must stay closed, if they must."""
        if reason := self.fault(now_s) or self._doubt(latency_s):
            return reason
        if self.teleop(now_s) is not None:
            return "An operator is driving."
        gaps_m = [self.body.distance_to(self.pose, person.position_m) - person.radius_m for person in self.people]
        if min(gaps_m, default=math.inf) < self.settings.nozzle_gap_m:
            return "A person is near."
        return DRY_RUN if self.settings.dry_run else None

    def _doubt(self, latency_s: float) -> str | None:
        if not np.isfinite([*self.pose, *self.measured]).all():
            return "Stopped: the odometry is not finite."
        if not all(np.isfinite([*each.position_m, *each.velocity_mps, each.radius_m]).all() for each in self.people):
            return "Stopped: a person's track is not finite."
        if not np.isfinite([*self.grid.origin, self.grid.resolution_m]).all() or self.grid.resolution_m <= 0:
            return "Stopped: the grid has no valid place or cell size."
        if not abs(latency_s) <= self.settings.max_latency_s:
            return "Stopped: the command comes from an old frame. Check the CPU load and the camera's clock."
        return None

    def _limited(self, command: Velocity) -> Velocity:
        body = self.body
        excess = max(1.0, abs(command.speed_mps) / body.max_speed_mps, abs(command.turn_radps) / body.max_turn_radps)
        return Velocity(command.speed_mps / excess, command.turn_radps / excess)

    def _stopping(self, command: Velocity, held_s: float) -> tuple[list[Pose2], Floats]:
        """Follow the delay, this command and then the hardest braking. Return the poses on the way, and their times."""
        body = self.body
        start = self.pose.driven(*self.measured, body.command_delay_s)
        speed_mps = max(abs(command.speed_mps), abs(self.measured.speed_mps))
        stop_s = max(speed_mps / body.max_brake_mps2, abs(command.turn_radps) / body.max_turn_accel_radps2)
        times_s = np.arange(0, held_s + stop_s + _STEP_S, _STEP_S)
        braked_s = np.clip(times_s - held_s, 0, stop_s)
        driven_s = np.minimum(times_s, held_s + stop_s) - braked_s**2 / (2 * stop_s)
        # A robot that is faster than its command needs time to lose that speed.
        surplus_mps = abs(self.measured.speed_mps) - abs(command.speed_mps)
        slowing_s = np.minimum(times_s, max(surplus_mps, 0) / body.max_brake_mps2)
        surplus_m = np.sign(self.measured.speed_mps) * (surplus_mps - body.max_brake_mps2 * slowing_s / 2) * slowing_s
        ways = zip(command.speed_mps * driven_s + surplus_m, command.turn_radps * driven_s, strict=True)
        return [start.driven(length_m, turn_rad, 1.0) for length_m, turn_rad in ways], times_s + body.command_delay_s

    def _judged(self, command: Velocity, latency_s: float, held_s: float) -> Refusal | None:
        """Return what stands against a command, from now until the robot could have stopped again."""
        body, grid = self.body, self.grid
        poses, times_s = self._stopping(command, held_s)
        rim_speed_mps = abs(command.speed_mps) + abs(command.turn_radps) * body.reach_m
        onward = self.pose.driven(*command, grid.resolution_m / max(rim_speed_mps, 1e-9))
        spacing_m = grid.resolution_m / 2
        obstacles = contact(grid, BLOCKED, body.outline(spacing_m), self.pose, poses, onward)
        if obstacles is Contact.ENTERING:
            return Refusal.OBSTACLE
        if obstacles is Contact.LEAVING and any(
            presses_on(grid, BLOCKED, body.polygon, self.pose, later) for later in (poses[-1], onward)
        ):
            return Refusal.OBSTACLE
        crop = contact(grid, STRADDLED, body.wheel_outline(spacing_m), self.pose, poses, onward)
        if crop is Contact.ENTERING:
            return Refusal.CROP
        if any(self._comes_near(person, poses, times_s + max(latency_s, 0.0)) for person in self.people):
            return Refusal.PERSON
        # The rim is left out, since the controller may rightly skirt unseen ground.
        inner_share = max(1 - UNSEEN_RIM_CELLS * grid.resolution_m / body.inner_radius_m, LEAST_INNER_SHARE)
        unseen = contact(grid, UNKNOWN, body.outline(grid.resolution_m) * inner_share, self.pose, poses, onward)
        if unseen is Contact.ENTERING:
            return Refusal.UNSEEN
        if Contact.LEAVING in (obstacles, crop, unseen) and rim_speed_mps > LEAVING_MPS:
            return Refusal.TOUCHING
        return None

    def _comes_near(self, person: Person, poses: Sequence[Pose2], times_s: Floats) -> bool:
        walked_m = person.position_m + np.outer(times_s, person.velocity_mps)
        local_m = np.array([pose.to_local(at_m) for pose, at_m in zip(poses, walked_m, strict=True)])
        return bool(self.body.distance_to(Pose2(), local_m).min() - person.radius_m < self.settings.person_gap_m)
