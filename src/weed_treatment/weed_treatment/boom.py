"""When each nozzle must open. Pulses are worked out anew from every frame's pose, so they go by distance."""

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.robot import Pulse, Velocity
from weed_treatment.settings import Boom, Treatment
from weed_treatment.targets import Target

WINDOW_S = 0.15  # A little more than a frame, so that a late one leaves no gap.
STEP_S = 0.0025
LEAST_SPEED_MPS = 0.05
_SIDE_SHARE = 0.2  # Of the margin. Sideways there is no timing to get wrong, and whole nozzles overshoot anyway.


class Sweep:
    """Where the boom will be when the commands of the coming window land."""

    def __init__(self, boom: Boom, pose: Pose2, velocity: Velocity, accel_mps2: float, delay_s: float) -> None:
        self.boom, self.half_width_m = boom, boom.nozzles * boom.spacing_m / 2
        self.times_s = delay_s + np.arange(0, WINDOW_S, STEP_S) + STEP_S / 2
        landing_s, speed_mps = self.times_s + boom.valve_lag_s, velocity.speed_mps
        if accel_mps2 < 0:
            landing_s = np.minimum(landing_s, max(speed_mps, 0) / -accel_mps2)
        self.speeds_mps = speed_mps + accel_mps2 * landing_s
        driven_m = (speed_mps + self.speeds_mps) / 2 * landing_s
        turned = driven_m * (velocity.turn_radps / speed_mps if speed_mps > LEAST_SPEED_MPS else 0.0)
        self._facing = np.exp(1j * (pose.yaw + turned))
        chord = driven_m * np.sinc(turned / 2 / np.pi) * np.exp(1j * (pose.yaw + turned / 2))
        self._middle = complex(pose.x, pose.y) + chord + boom.forward_m * self._facing

    def relative(self, points_m: Floats) -> np.ndarray:
        """Return, for each moment and point, its distance ahead of the boom plus i times its distance to the left."""
        offsets: np.ndarray = (np.reshape(points_m, (-1, 2)) @ [1, 1j] - self._middle[:, None]) / self._facing[:, None]
        return offsets

    def pulses(self, target: Target, settings: Treatment) -> list[Pulse]:
        boom, weed, radius_m = self.boom, self.relative(target.position_m), target.radius_m
        centres_m = (np.arange(boom.nozzles) + 0.5) * boom.spacing_m - self.half_width_m
        aside_m = np.maximum(np.abs(weed.imag - centres_m) - boom.spacing_m / 2, 0)  # From each nozzle's strip.
        aside_m = np.maximum(aside_m - _SIDE_SHARE * settings.margin_m, 0)
        reach_m = np.sqrt(np.maximum(radius_m**2 - aside_m**2, 0)) + settings.margin_m
        opened = (aside_m < radius_m) & (np.abs(weed.real) < reach_m)
        opened &= (self.speeds_mps > LEAST_SPEED_MPS)[:, None]
        crop, pulses = self.relative(target.position_m + target.crop_m), []
        for nozzle in np.flatnonzero(opened.any(0)):
            outside_m = np.maximum(np.abs(crop.imag - centres_m[nozzle]) - boom.spacing_m / 2, 0)
            clear = opened[:, nozzle] & (np.hypot(crop.real, outside_m) > settings.crop_buffer_m).all(1)
            for first, after in np.flatnonzero(np.diff(clear, prepend=False, append=False)).reshape(-1, 2):
                span_s = self.times_s[first] - STEP_S / 2, self.times_s[after - 1] + STEP_S / 2
                pulses.append(Pulse(int(nozzle), float(span_s[0]), float(span_s[1]), target.id))
        return pulses
