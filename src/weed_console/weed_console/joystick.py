"""The joystick. One phone holds it at a time, and only a command that is fresh reaches the robot."""

import math
import time
from collections.abc import Callable

from weed_console.settings import ConsoleSettings
from weed_core.robot import STOP, Velocity

FRESH_S = 0.5
HELD_S = 1.0
MOST_TURN_RADPS = 0.6


class Joystick:
    """It never repeats a command, so the safety gate's time-out stops a robot whose phone has gone quiet."""

    def __init__(self, settings: ConsoleSettings, steer: Callable[[Velocity], None]) -> None:
        self._steer = steer
        self._top_mps = min(settings.console.joystick_mps, settings.body.max_speed_mps)
        self._top_radps = min(MOST_TURN_RADPS, settings.body.max_turn_radps)
        self._least_radius_m = settings.body.min_turn_radius_m
        self._holder: object = None
        self._held_s = -math.inf

    def is_free_for(self, phone: object) -> bool:
        return self._holder in (None, phone) or time.monotonic() - self._held_s > HELD_S

    def push(self, phone: object, forward: float, left: float, answers_s: float) -> None:
        """Both go from -1 to 1. `answers_s` is our own time, from the last news that the phone had.

        So commands that a bad link has held back are known to be old, whatever the phone's clock says.
        """
        if not self.is_free_for(phone):
            return
        self._holder = phone
        self._held_s = time.monotonic()
        is_usable = 0 <= self._held_s - answers_s < FRESH_S and abs(forward) <= 1 and abs(left) <= 1
        self._steer(self._velocity(forward, left) if is_usable else STOP)

    def release(self, phone: object) -> None:
        if self._holder is phone:
            self._holder = None
            self._steer(STOP)

    def _velocity(self, forward: float, left: float) -> Velocity:
        speed_mps = forward * self._top_mps
        most_radps = abs(speed_mps) / self._least_radius_m if self._least_radius_m else math.inf
        return Velocity(speed_mps, left * min(self._top_radps, most_radps))
