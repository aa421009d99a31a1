"""The last word on motion and on the tools. It has no I/O and no clock of its own.

No planned command passes while the robot is disarmed, an input is silent or old, or a number is not finite. Nor does
one that, held until the time-out and then braked, would take the body onto a blocked or unseen cell, a wheel onto crop,
or the body near where a person is heading. A robot that touches such a cell already may only leave it, and slowly.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from weed_core.causes import Cause, Reason
from weed_core.geometry import Pose2
from weed_core.grid import Grid
from weed_core.robot import DRY_RUN, STOP, Body, Person, Velocity
from weed_nav.safety.motion import TOUCHING, UNSEEN, Situation
from weed_nav.settings import Safety

INPUTS = ("odom", "grid", "people", "cmd_vel_planned")
TELEOP_HOLD_S = 1.0  # Autonomy resumes only this long after the operator's last command.
WATCHDOG_PERIOD_S = 0.05
SPEED_SHARES = (1.0, 0.75, 0.5, 0.25, 0.1)
STANDING_MPS = 0.02
STANDING_RADPS = 0.05

DISARMED = Reason(Cause.DISARMED, "Disarmed. Call the arm service to drive.")
ESTOPPED = Reason(Cause.ESTOP, "The e-stop is pressed.")
JUMPED = Reason(Cause.ODOMETRY, "Disarmed: the odometry jumped. Call the arm service to drive.")
OPERATOR_DRIVES = Reason(Cause.JOYSTICK, "An operator is driving.")
OLD_FRAME = Reason(
    Cause.LATE, "Stopped: the command comes from an old frame. Check the CPU load and the camera's clock."
)


class SafetyGate:
    """Set the attributes and call `heard` as inputs arrive; `check` then says what may go to the wheels."""

    def __init__(self, settings: Safety, body: Body, refusal: str = "", treats: bool = False) -> None:
        self.settings = settings
        self.body = body
        self.dry_run = settings.dry_run
        self.pose = Pose2()
        self.measured = STOP
        self.grid = Grid(np.zeros((0, 0), np.int8), 1.0, Pose2())
        self.people: Sequence[Person] = []
        self.hold = ""  # Why the weeder needs the robot to stand.

        self._refusal = Reason(Cause.AREA_OPEN, refusal) if refusal else None
        self._is_estopped = False
        self._disarmed_by: Reason | None = None if settings.armed and not refusal else DISARMED
        self._watched = (*INPUTS, "nozzles_planned") if treats else INPUTS
        self._heard_s: dict[str, float] = {}
        self._teleop = STOP
        self._teleop_s = -math.inf

    @property
    def armed(self) -> bool:
        return self._disarmed_by is None

    def heard(self, name: str, now_s: float) -> None:
        self._heard_s[name] = now_s

    def set_estop(self, pressed: bool) -> None:
        """Pressing disarms, so releasing alone never restarts the robot."""
        self._is_estopped = pressed
        if pressed:
            self.disarm(DISARMED)

    def disarm(self, reason: Reason) -> None:
        self._disarmed_by = reason

    def arm(self, armed: bool) -> bool:
        """Say whether the gate is now as asked."""
        may_arm = not (self._is_estopped or self._refusal)
        self._disarmed_by = None if armed and may_arm else DISARMED
        return self.armed == armed

    def set_dry_run(self, dry_run: bool) -> bool:
        """Say whether it was done. A robot that may be driving must not begin to spray."""
        if dry_run or not self.armed:
            self.dry_run = dry_run
        return self.dry_run == dry_run

    def set_teleop(self, command: Velocity, now_s: float) -> None:
        self._teleop = command
        self._teleop_s = now_s

    def teleop(self, now_s: float) -> Velocity | None:
        """Return the operator's command while they are in charge. It obeys arming and the speed limits only."""
        age_s = now_s - self._teleop_s
        if not (self.armed and 0 <= age_s < TELEOP_HOLD_S):
            return None
        is_usable = age_s < self.settings.timeout_s and np.isfinite(self._teleop).all()
        return self._limited(self._teleop) if is_usable else STOP

    def fault(self, now_s: float) -> Reason | None:
        """Return why no planned command may pass at all, if none may."""
        if self._is_estopped:
            return ESTOPPED
        if self._disarmed_by:
            return self._refusal or self._disarmed_by
        if reason := self.silence(self._watched, now_s):
            return reason
        return Reason(Cause.TOOL, f"Stopped for the weeder. {self.hold}") if self.hold else None

    def silence(self, names: Iterable[str], now_s: float) -> Reason | None:
        limit_s = self.settings.timeout_s - 1e-6
        silent = [name for name in names if not 0 <= now_s - self._heard_s.get(name, -math.inf) < limit_s]
        return Reason(Cause.SILENCE, f"Stopped: nothing on {', '.join(silent)}.") if silent else None

    def check(self, command: Velocity, latency_s: float, now_s: float) -> tuple[Velocity, Reason | None]:
        """Return the velocity to send, and the reason if it is a stop. `latency_s` is the age of its frame."""
        if (manual := self.teleop(now_s)) is not None:
            return manual, None
        if reason := self.fault(now_s) or self._doubt(latency_s):
            return STOP, reason
        if not np.isfinite(command).all():
            return STOP, Reason(Cause.FAULT, "Stopped: the command is not finite.")
        if command == STOP:
            return STOP, None
        return self._fastest_safe(self._limited(command), max(latency_s, 0.0))

    def inhibit_tools(self, latency_s: float, now_s: float) -> Reason | None:
        """Return why the nozzles must stay closed and a hoe lifted, if they must."""
        if reason := self.fault(now_s) or self._doubt(latency_s):
            return reason
        if self.teleop(now_s) is not None:
            return OPERATOR_DRIVES
        return self._harm()

    def inhibit_test(self, now_s: float) -> Reason | None:
        """A nozzle is tested before arming, on a robot that stands and sees nobody near."""
        if self._is_estopped:
            return ESTOPPED
        is_standing = abs(self.measured.speed_mps) < STANDING_MPS and abs(self.measured.turn_radps) < STANDING_RADPS
        if self.armed or not is_standing:
            return Reason(Cause.FAULT, "A nozzle is tested only while the robot is disarmed and stands.")
        return self.silence(("odom", "people"), now_s) or self._doubt(0.0) or self._harm()

    def _harm(self) -> Reason | None:
        gaps_m = [self.body.distance_to(self.pose, person.position_m) - person.radius_m for person in self.people]
        if min(gaps_m, default=math.inf) < self.settings.nozzle_gap_m:
            return Reason(Cause.PERSON, "A person is near.")
        return Reason(Cause.DRY_RUN, DRY_RUN) if self.dry_run else None

    def _doubt(self, latency_s: float) -> Reason | None:
        if not np.isfinite([*self.pose, *self.measured]).all():
            return Reason(Cause.ODOMETRY, "Stopped: the odometry is not finite.")
        if not all(np.isfinite([*each.position_m, *each.velocity_mps, each.radius_m]).all() for each in self.people):
            return Reason(Cause.FAULT, "Stopped: a person's track is not finite.")
        if not np.isfinite([*self.grid.origin, self.grid.resolution_m]).all() or self.grid.resolution_m <= 0:
            return Reason(Cause.FAULT, "Stopped: the grid has no valid place or cell size.")
        return None if abs(latency_s) <= self.settings.max_latency_s else OLD_FRAME

    def _limited(self, command: Velocity) -> Velocity:
        body = self.body
        excess = max(1.0, abs(command.speed_mps) / body.max_speed_mps, abs(command.turn_radps) / body.max_turn_radps)
        return Velocity(command.speed_mps / excess, command.turn_radps / excess)

    def _fastest_safe(self, command: Velocity, latency_s: float) -> tuple[Velocity, Reason | None]:
        """Slow down along the same arc, if only the speed is wrong."""
        gap_m = self.settings.person_gap_m
        situation = Situation(self.body, self.pose, self.measured, self.grid, self.people, gap_m, latency_s)
        for share in SPEED_SHARES:
            slowed = command.scaled(share)
            objection = situation.objection(slowed, held_s=self.settings.timeout_s + WATCHDOG_PERIOD_S)
            if objection is None:
                return slowed, None
            is_only_too_fast = objection in (UNSEEN, TOUCHING) or not situation.objection(slowed, held_s=0)
            if not is_only_too_fast:
                break
        return STOP, objection
