"""Model-predictive path integral control: sample round the last plan, and take the mean weighted by reward."""

import math

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.robot import Body, Velocity
from weed_nav.control import rollout
from weed_nav.control.crowd import BRISK_MPS, VX, VY
from weed_nav.control.rollout import KNOT_STEPS, OFFSET, TRACE_CURVATURE, TRACE_SPEED, UNSAFE, Limits, Surroundings
from weed_nav.routing.route import points_in
from weed_nav.settings import Planning

TEMPERATURE_M = 0.02
REACH_MARGIN_M = 0.4
SPIN_RADIUS_M = 0.12  # A diff-drive robot takes tighter turns on the spot.

# Steady controls are always among the samples, so that a sudden need to stop or swerve is met at once.
SPEED_SHARES = (0.0, 0.15, 0.3, 0.5, 0.75, 1.0)
OFFSET_SHARES = (0.0, 0.05, 0.2, 0.55, 1.0)
SPEED_NOISE_SHARE = 0.7
OFFSET_NOISE_SHARE = 0.3
STEERING_NOISE_RAD = 0.25
FULL_STEERING_FROM_M = 0.3  # A robot that may swerve less than this steers less freely too.

SWITCH_COST = 0.1
STEERING_COST = 0.05
SWERVE_COST = 100.0
SMALL_OFFSET_M = 0.1
CROSSING_MPS = 0.35
RELUCTANCE = -0.1  # What a metre of progress is worth to a robot that must yield.
SET_OFF_M = 0.2


def limits_of(settings: Planning, body: Body) -> Limits:
    return Limits(
        body.max_accel_mps2,
        body.max_turn_radps,
        body.max_turn_accel_radps2,
        1 / (body.min_turn_radius_m or SPIN_RADIUS_M),
        settings.max_steering_radps,
        body.polygon.bounds,
        settings.margin_m,
        settings.person_gap_m,
        math.tan(settings.half_view_rad),
    )


class Mppi:
    def __init__(self, settings: Planning, body: Body) -> None:
        self._settings = settings
        self._body = body
        self._limits = limits_of(settings, body)
        self.reach_m = body.max_speed_mps * rollout.STEPS * rollout.STEP_S + body.reach_m + REACH_MARGIN_M
        offsets = np.unique(np.outer([-1, 1], OFFSET_SHARES))
        steady = np.array([(speed, offset, 0) for speed in SPEED_SHARES for offset in offsets])
        self._steady = np.repeat(steady[:, None], len(KNOT_STEPS), axis=1)
        self._steady_in_lane = self._steady[steady[:, OFFSET] == 0]
        self.reset()

    def reset(self) -> None:
        self._rng = np.random.default_rng(0)
        self._plan = np.zeros((len(KNOT_STEPS), 3))

    def command(
        self, world: Surroundings, pose: Pose2, last: Velocity, step_s: float, top_mps: float, swerve_m: float
    ) -> tuple[Velocity, Floats] | None:
        """Return the next command and the track that it starts, or None if no sample is safe."""
        curvature = last.turn_radps / last.speed_mps if last.speed_mps > 0 else 0.0
        state = np.array([*pose, last.speed_mps, curvature])
        limits = self._limits
        if self._must_yield(world, state, top_mps):
            limits = limits._replace(eagerness=RELUCTANCE)
        samples = self._samples(top_mps, swerve_m)
        rewards, traces = self._score(world, limits, state, step_s, samples)
        best = int(rewards.argmax())
        if rewards[best] < UNSAFE / 2:
            self._plan[:] = 0
            return None

        weights = np.exp((rewards - rewards[best]) / TEMPERATURE_M)
        chosen = np.tensordot(weights / weights.sum(), samples, 1)
        (reward,), (trace,) = self._score(world, limits, state, step_s, chosen[None])
        # The mean of a way to the left and a way to the right may be neither, and that of waits must be a full stop.
        if reward < rewards[best] - TEMPERATURE_M or traces[best, 0, TRACE_SPEED] == 0:
            chosen = samples[best]
            trace = traces[best]
        later = KNOT_STEPS + step_s / rollout.STEP_S
        self._plan = np.column_stack([np.interp(later, KNOT_STEPS, control) for control in chosen.T])
        speed_mps = float(trace[0, TRACE_SPEED])
        return Velocity(speed_mps, speed_mps * float(trace[0, TRACE_CURVATURE])), trace[:, :2]

    def is_clear(self, world: Surroundings, pose: Pose2, top_mps: float) -> bool:
        """Say whether the robot could set off if nobody were there."""
        return self._cruise(world._replace(people=world.people[:0]), np.array([*pose, 0, 0]), top_mps) > SET_OFF_M

    def _samples(self, top_mps: float, swerve_m: float) -> Floats:
        steering_rad = STEERING_NOISE_RAD * min(1.0, swerve_m / FULL_STEERING_FROM_M)
        noise = self._rng.standard_normal((self._settings.samples, len(KNOT_STEPS), 3))
        # Half of the noise is common to all knots, and its size varies, so that small corrections are sampled too.
        noise = (noise + noise[:, :1]) * self._rng.random((len(noise), 1, 3)) ** 2
        noise *= SPEED_NOISE_SHARE * top_mps, OFFSET_NOISE_SHARE * swerve_m, steering_rad
        steady = (self._steady if swerve_m else self._steady_in_lane) * [top_mps, swerve_m, 0]
        samples = np.concatenate([self._plan[None], self._plan + noise, steady])
        clipped: Floats = samples.clip([0, -swerve_m, -2 * steering_rad], [top_mps, swerve_m, 2 * steering_rad])
        return clipped

    def _cruise(self, world: Surroundings, state: Floats, speed_mps: float) -> float:
        """Return the reward of keeping to the path at one speed."""
        steady = np.tile([speed_mps, 0.0, 0.0], (1, len(KNOT_STEPS), 1))
        (reward,), _ = rollout.roll_out(world, self._limits, state, rollout.STEP_S, steady)
        return float(reward)

    def _crossing(self, world: Surroundings) -> Floats:
        """Return the people who walk across the way that the path goes."""
        dx, dy = world.path[: points_in(self.reach_m)][-1] - world.path[0]
        across = world.people[:, VY] * dx - world.people[:, VX] * dy
        crossing: Floats = world.people[np.abs(across) > CROSSING_MPS * math.hypot(dx, dy)]
        return crossing

    def _must_yield(self, world: Surroundings, state: Floats, top_mps: float) -> bool:
        """Say whether someone would cross the way at full speed, so that the robot should stop at once and let them.

        From far back it sees everyone near its path. Had it crept up, a walker could come at it from beside the view.
        """
        if self._body.max_speed_mps <= BRISK_MPS or not len(crossing := self._crossing(world)):
            return False
        alone = self._cruise(world._replace(people=crossing[:0]), state, top_mps)
        among = self._cruise(world._replace(people=crossing), state, top_mps)
        return among < alone - TEMPERATURE_M

    def _score(
        self, world: Surroundings, limits: Limits, state: Floats, step_s: float, samples: Floats
    ) -> tuple[Floats, Floats]:
        rewards, traces = rollout.roll_out(world, limits, state, step_s, samples)
        speeds_mps, offsets_m, steering_rad = samples.transpose(2, 0, 1)
        rewards -= SWITCH_COST * (np.abs(offsets_m - self._plan[:, OFFSET]) * speeds_mps).mean(axis=1)
        rewards -= STEERING_COST * np.abs(steering_rad).mean(axis=1)
        # Swerving from someone who crosses would turn the camera away from them, so give way by speed alone.
        if len(self._crossing(world)):
            swerves = np.maximum(np.abs(offsets_m) + np.abs(steering_rad) - SMALL_OFFSET_M, 0)
            rewards -= SWERVE_COST * swerves.mean(axis=1)
        return rewards, traces
