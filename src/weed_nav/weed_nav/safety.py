"""The last word on motion. It has no I/O and no clock of its own."""

import math
from collections.abc import Sequence

import numpy as np

from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED, Grid
from weed_core.robot import STOP, Body, Person, Velocity
from weed_nav.settings import Safety

INPUTS = ("odom", "grid", "people", "cmd_vel_planned")
_STEP_S = 0.05
_COMMAND_PERIOD_S = 0.1


class SafetyGate:
    """Set the attributes and call `heard` as inputs arrive; `check` then says what may go to the wheels."""

    def __init__(self, settings: Safety, body: Body) -> None:
        self.settings, self.body = settings, body
        self.armed, self.estopped = settings.armed, False
        self.pose, self.measured = Pose2(), STOP
        self.grid = Grid(np.zeros((0, 0), np.int8), 1.0, Pose2())
        self.people: Sequence[Person] = []
        self._heard_s = dict.fromkeys(INPUTS, -math.inf)

    def heard(self, name: str, now_s: float) -> None:
        self._heard_s[name] = now_s

    def set_estop(self, pressed: bool) -> None:
        """Pressing disarms, so releasing alone never restarts the robot."""
        self.estopped = pressed
        self.armed &= not pressed

    def arm(self, armed: bool) -> bool:
        self.armed = armed and not self.estopped
        return self.armed == armed

    def fault(self, now_s: float) -> str | None:
        """Return why no command may pass at all, if none may."""
        if not self.armed:
            return "The e-stop is pressed." if self.estopped else "Disarmed. Call the arm service to drive."
        silent = [
            name for name, at_s in self._heard_s.items() if not 0 <= now_s - at_s < self.settings.timeout_s - 1e-6
        ]
        return f"Stopped: nothing on {', '.join(silent)}." if silent else None

    def check(self, command: Velocity, latency_s: float, now_s: float) -> tuple[Velocity, str | None]:
        """Return the velocity to send, and the reason if it is a stop. `latency_s` is the age of its frame."""
        if reason := self.fault(now_s):
            return STOP, reason
        if not np.isfinite([*command, *self.pose, *self.measured]).all():
            return STOP, "Stopped: the command or the odometry is not finite."
        if abs(latency_s) > self.settings.max_latency_s:
            return STOP, "Stopped: the command comes from an old frame. Check the CPU load and the camera's clock."
        excess = max(
            1.0, abs(command.speed_mps) / self.body.max_speed_mps, abs(command.turn_radps) / self.body.max_turn_radps
        )
        command = Velocity(command.speed_mps / excess, command.turn_radps / excess)
        reason = None if command == STOP else self._contact(command, max(latency_s, 0.0))
        return (STOP if reason else command), reason

    def _contact(self, command: Velocity, latency_s: float) -> str | None:
        """Follow the delay, this command and then the hardest braking, and see what the footprint would meet."""
        body, outline = self.body, self.body.outline(self.grid.resolution_m / 2)
        start = self.pose.driven(*self.measured, body.command_delay_s)
        speed_mps = max(abs(command.speed_mps), abs(self.measured.speed_mps))
        stop_s = max(speed_mps / body.max_brake_mps2, abs(command.turn_radps) / body.max_turn_accel_radps2)
        times_s = np.arange(0, _COMMAND_PERIOD_S + stop_s + _STEP_S, _STEP_S)
        braked_s = np.clip(times_s - _COMMAND_PERIOD_S, 0, stop_s)
        poses = [
            start.driven(*command, time_s)
            for time_s in np.minimum(times_s, _COMMAND_PERIOD_S + stop_s) - braked_s**2 / (2 * stop_s)
        ]
        touched = self.grid.at(np.vstack([pose.apply(outline) for pose in (self.pose, *poses)])) == BLOCKED
        counts = touched.reshape(len(poses) + 1, -1).sum(1)
        if counts.max() > counts[0]:  # A robot that already touches a blocked cell may still leave it.
            return "Stopped: an obstacle is within the stopping distance."
        for person in self.people:
            for pose, time_s in zip(poses, times_s + latency_s + body.command_delay_s, strict=True):
                gap_m = body.distance_to(pose, person.position_m + person.velocity_mps * time_s) - person.radius_m
                if gap_m < self.settings.person_gap_m:
                    return "Stopped: a person is too close."
        return None
