"""When the tank or the battery calls for a stop."""

import math
from dataclasses import dataclass
from typing import Any

from weed_core.causes import Cause, Reason
from weed_nav.settings import Coverage

# With less than this left, the robot could not count on reaching the end of its rows.
EMPTY_TANK = 0.02
EMPTY_BATTERY = 0.05


def battery_level(message: Any) -> float:
    """Take a BatteryState. Return a share, or NaN. Drivers that do not measure it leave 0, and some give per cent."""
    level = message.percentage
    if not level > 0 and message.capacity > 0:
        level = message.charge / message.capacity
    if not level > 0:
        return math.nan
    return float(level / 100 if level > 1.5 else min(level, 1.0))


@dataclass
class Supplies:
    """Levels are from 0 to 1, or NaN while they are not known."""

    settings: Coverage
    tank: float = math.nan
    battery: float = math.nan

    def need(self, is_between_passes: bool) -> Reason | None:
        if self.tank <= EMPTY_TANK:
            return Reason(Cause.TANK, "Paused: the tank is empty.")
        if self.battery <= EMPTY_BATTERY:
            return Reason(Cause.BATTERY, "Paused: the battery is empty.")
        if is_between_passes and self.tank <= self.settings.low_tank:
            return Reason(Cause.TANK, "Paused at the end of the rows: the tank is low.")
        if is_between_passes and self.battery <= self.settings.low_battery:
            return Reason(Cause.BATTERY, "Paused at the end of the rows: the battery is low.")
        return None
