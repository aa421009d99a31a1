"""The simulation's steps. Gazebo counts a sensor's period in whole milliseconds, and it must be whole steps too."""

from dataclasses import dataclass
from typing import Self

STEPS_MS = (10, 11, 9, 12, 8)  # The likeliest first.
SLACK_S = 1e-10  # Gazebo rounds a period down, here to milliseconds and there to nanoseconds. Both must agree.


@dataclass(frozen=True)
class Timing:
    step_s: float
    steps_a_frame: int

    @classmethod
    def nearest(cls, rate_hz: float) -> Self:
        wanted_ms = 1000 / rate_hz
        step_ms = min(STEPS_MS, key=lambda step_ms: abs(step_ms * round(wanted_ms / step_ms) - wanted_ms))
        return cls(step_ms / 1000, round(wanted_ms / step_ms))

    @property
    def frame_s(self) -> float:
        return round(self.step_s * self.steps_a_frame, 3)

    @property
    def pose_s(self) -> float:
        """The period of the odometry and the IMU: twice a frame, where that can be done."""
        return self.frame_s if self.steps_a_frame % 2 else self.frame_s / 2

    def is_every(self, steps: int, stamp_s: float) -> bool:
        return round(stamp_s / self.step_s) % steps == 0

    def is_frame(self, stamp_s: float) -> bool:
        return self.is_every(self.steps_a_frame, stamp_s)

    def rates_hz(self) -> dict[str, float]:
        """Return what to tell Gazebo's sensors."""
        return {
            "frame_rate_hz": 1 / (self.frame_s + SLACK_S),
            "imu_rate_hz": 1 / (self.pose_s + SLACK_S),
            "odometry_rate_hz": 1 / (self.pose_s - SLACK_S),
        }
