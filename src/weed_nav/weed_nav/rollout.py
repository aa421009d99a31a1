"""Simulates and scores one way of following the path. Positions are in the frame of the local grid."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from weed_core.geometry import Floats
from weed_core.robot import STEERING_BASE_M, STEERING_MIN_SPEED_MPS

STEP_S = 0.1
STEPS = 30
MAX_STEERING_RAD = 0.9
# Rewards are in metres of progress along the path.
_DISCOUNT = 0.96
_TIGHT_M, _TIGHT_COST = 0.3, 0.7
_OFF_PATH_COST = 0.2
_DEAD_END_COST = 0.3
_PERSON_COST, _PERSON_COST_STANDING = 4.0, 0.1
# The gap to a predicted person grows with the time ahead, and by a share of the distance that they will have walked.
_PERSON_DOUBT_MPS, _PERSON_DOUBT_SHARE = 0.05, 0.12


class Limits(NamedTuple):
    accel_mps2: float
    turn_radps: float
    turn_accel_radps2: float
    steering_radps: float
    half_length_m: float
    half_width_m: float
    margin_m: float
    person_gap_m: float


class Surroundings(NamedTuple):
    """`people` has rows of (x, y, vx, vy, radius), and `path` is evenly spaced."""

    clearance_m: NDArray[np.float32]
    unseen: NDArray[np.bool_]
    resolution_m: float
    outline_m: Floats
    people: Floats
    path: Floats


@njit(cache=True)
def footprint_clearance(world: Surroundings, x: float, y: float, yaw: float) -> tuple[float, int]:
    """Return the distance from the footprint's outline to a blocked cell, and how many of its points are unseen."""
    cos, sin, field = math.cos(yaw), math.sin(yaw), world.clearance_m
    least, unseen = math.inf, 0
    for index in range(len(world.outline_m)):
        forward, left = world.outline_m[index, 0], world.outline_m[index, 1]
        column = (x + cos * forward - sin * left) / world.resolution_m - 0.5
        row = (y + sin * forward + cos * left) / world.resolution_m - 0.5
        if not (0 <= column < field.shape[1] - 1 and 0 <= row < field.shape[0] - 1):
            unseen += 1
            continue
        unseen += world.unseen[int(row + 0.5), int(column + 0.5)]
        i, j = int(row), int(column)
        down, right = row - i, column - j
        upper = field[i, j] * (1 - right) + field[i, j + 1] * right
        lower = field[i + 1, j] * (1 - right) + field[i + 1, j + 1] * right
        least = min(least, upper * (1 - down) + lower * down)
    return least - world.resolution_m / 2, unseen


@njit(cache=True)
def lookahead_m(speed: float) -> float:
    return 0.45 + 0.35 * speed


@njit(cache=True)
def _locate(path: Floats, index: int, x: float, y: float) -> tuple[int, float, float]:
    """Move `index` on to the path segment beside a point. Return it, and the distances along and from the path."""
    while True:
        dx, dy = path[index + 1, 0] - path[index, 0], path[index + 1, 1] - path[index, 1]
        spacing = max(math.hypot(dx, dy), 1e-9)
        along = ((x - path[index, 0]) * dx + (y - path[index, 1]) * dy) / spacing
        if along < spacing or index == len(path) - 2:
            aside = ((y - path[index, 1]) * dx - (x - path[index, 0]) * dy) / spacing
            return index, index * spacing + min(along, spacing), abs(aside)
        index += 1


@njit(cache=True)
def _pursue(path: Floats, index: int, offset_m: float, x: float, y: float, yaw: float, speed: float) -> float:
    """Return the steering angle towards a point ahead on the path, moved left by `offset_m`."""
    spacing = max(math.hypot(path[1, 0] - path[0, 0], path[1, 1] - path[0, 1]), 1e-9)
    ahead = min(index + 1 + int(lookahead_m(speed) / spacing), len(path) - 1)
    fade = min(1.0, (len(path) - 1 - ahead) * spacing)  # Every offset ends at the goal.
    dx = path[ahead, 0] - (path[ahead, 1] - path[ahead - 1, 1]) / spacing * offset_m * fade - x
    dy = path[ahead, 1] + (path[ahead, 0] - path[ahead - 1, 0]) / spacing * offset_m * fade - y
    curvature = 2 * (dy * math.cos(yaw) - dx * math.sin(yaw)) / max(dx * dx + dy * dy, 1e-4)
    return _clamp(math.atan(STEERING_BASE_M * curvature), MAX_STEERING_RAD)


@njit(cache=True)
def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


@njit(cache=True)
def _respond(
    limits: Limits, speed: float, steering: float, wanted_speed: float, wanted_steering: float, step_s: float
) -> tuple[float, float]:
    """Move speed and steering towards what is wanted, as far as the limits allow in one step."""
    turn = speed * math.tan(steering) / STEERING_BASE_M
    turn_step = limits.turn_accel_radps2 * step_s
    curvature = max(abs(math.tan(steering)) / STEERING_BASE_M, 1e-9)
    wanted_speed = min(wanted_speed, limits.turn_radps / curvature)
    # A change of speed on an arc uses up part of the angular acceleration; steering gets the rest.
    speed += _clamp(wanted_speed - speed, min(limits.accel_mps2 * step_s, 0.7 * turn_step / curvature))
    if speed < 1e-6:
        return 0.0, steering
    if speed > STEERING_MIN_SPEED_MPS:
        wanted_steering = steering + _clamp(wanted_steering - steering, limits.steering_radps * step_s)
    wanted_turn = _clamp(speed * math.tan(wanted_steering) / STEERING_BASE_M, limits.turn_radps)
    return speed, math.atan(STEERING_BASE_M * (turn + _clamp(wanted_turn - turn, turn_step)) / speed)


@njit(cache=True)
def _intrusion(people: Floats, limits: Limits, x: float, y: float, yaw: float, time_s: float) -> float:
    cos, sin, total = math.cos(yaw), math.sin(yaw), 0.0
    for index in range(len(people)):
        dx, dy = people[index, 0] + people[index, 2] * time_s - x, people[index, 1] + people[index, 3] * time_s - y
        ahead = max(abs(cos * dx + sin * dy) - limits.half_length_m, 0.0)
        aside = max(abs(cos * dy - sin * dx) - limits.half_width_m, 0.0)
        gap = math.hypot(ahead, aside) - people[index, 4]
        doubt_mps = _PERSON_DOUBT_MPS + _PERSON_DOUBT_SHARE * math.hypot(people[index, 2], people[index, 3])
        total += max(limits.person_gap_m + doubt_mps * time_s - gap, 0.0) ** 2
    return total


@njit(cache=True)
def roll_out(
    world: Surroundings,
    limits: Limits,
    state: Floats,
    first_step_s: float,
    cruise: float,
    offset_m: float,
    trace: Floats,
) -> float:
    """Follow the path from `state` (x, y, yaw, speed, steering), writing each next state to `trace`.

    Return the reward, which is -inf if the robot could not stop short of a blocked or unseen cell.
    """
    x, y, yaw, speed, steering = state[0], state[1], state[2], state[3], state[4]
    clearance, unseen_now = footprint_clearance(world, x, y, yaw)
    margin = min(limits.margin_m, clearance - 1e-3)  # From a tight spot, any move that is no tighter is allowed.
    path = world.path
    length = (len(path) - 1) * math.hypot(path[1, 0] - path[0, 0], path[1, 1] - path[0, 1])
    index, progress, _ = _locate(path, 0, x, y)
    reward, driven, weight = 0.0, 0.0, 1.0
    for step in range(STEPS):
        wanted_steering = _pursue(path, index, offset_m, x, y, yaw, speed)
        wanted_speed = min(
            cruise, 0.35 + 8 * max(clearance, 0.0), math.sqrt(limits.accel_mps2 * max(length - progress, 0.0))
        )
        speed, steering = _respond(
            limits, speed, steering, wanted_speed, wanted_steering, STEP_S if step else first_step_s
        )
        distance = speed * STEP_S
        turned = distance * math.tan(steering) / STEERING_BASE_M
        x, y, yaw = x + distance * math.cos(yaw + turned / 2), y + distance * math.sin(yaw + turned / 2), yaw + turned
        for column, value in enumerate((x, y, yaw, speed, steering)):
            trace[step:, column] = value
        clearance, unseen = footprint_clearance(world, x, y, yaw)
        if clearance < margin or unseen > unseen_now:
            if driven < trace[0, 3] * (STEP_S + trace[0, 3] / (2 * limits.accel_mps2)):
                return -math.inf
            return reward - weight * _DEAD_END_COST * speed * (clearance < margin)
        driven += distance
        before = progress
        index, progress, aside = _locate(path, index, x, y)
        tightness = max(1 - clearance / _TIGHT_M, 0.0) ** 2
        people_cost = _PERSON_COST if speed > 0 else _PERSON_COST_STANDING
        reward += weight * (
            progress
            - before
            - distance * (_TIGHT_COST * tightness + _OFF_PATH_COST * min(aside, 1.0))
            - people_cost * _intrusion(world.people, limits, x, y, yaw, (step + 1) * STEP_S)
        )
        weight *= _DISCOUNT
    return reward


@njit(cache=True)
def roll_out_all(
    world: Surroundings, limits: Limits, state: Floats, first_step_s: float, samples: Floats
) -> tuple[Floats, Floats]:
    """Return the reward and the trace of each (cruise speed, offset) sample."""
    rewards, traces = np.empty(len(samples)), np.empty((len(samples), STEPS, 5))
    for index in range(len(samples)):
        rewards[index] = roll_out(
            world, limits, state, first_step_s, samples[index, 0], samples[index, 1], traces[index]
        )
    return rewards, traces
