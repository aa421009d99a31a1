"""Simulates and scores sequences of controls. Positions are in the frame of the local grid.

A control is a cruising speed, a sideways offset from the path, and a steering angle to add to that of pure pursuit.
So every sample follows the path, and the samples are spent on how. Rewards are in metres of progress along the path.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from weed_core.geometry import Floats
from weed_core.robot import STEERING_BASE_M, STEERING_MIN_SPEED_MPS
from weed_nav.control.crowd import HURRY_X, HURRY_Y, RADIUS, UNSEEN_S, VX, VY, X, Y
from weed_nav.routing.footprint import Clearance, footprint_clearance, kernel

STEP_S = 0.1
STEPS = 30
KNOT_STEPS = np.array([0, 5, 10, 17, STEPS - 1])
CRUISE, OFFSET, STEERING = range(3)  # The parts of a control.
TRACE_X, TRACE_Y, TRACE_SPEED, TRACE_CURVATURE = range(4)
UNSAFE = -1e9
FAR_M = 1e3
NO_TIGHTER_M = 1e-3  # From a tight spot, any move that is no tighter is allowed.

LOOKAHEAD_M = 0.3
LOOKAHEAD_S = 0.45
TIGHT_SPEED_MPS = 0.35  # With no clearance at all,
TIGHT_SPEED_PER_S = 8.0  # and what each metre of it adds.
MOST_FINAL_BRAKE_MPS2 = 2.0
SPEEDING_TURN_SHARE = 0.7  # A change of speed on an arc may use this much of the angular acceleration.
LEAST_PART_M = 0.1
MOST_PARTS = 8

DISCOUNT = 0.96
TIGHT_M = 0.3
TIGHT_COST = 0.7
OFF_PATH_COST = 0.2
MOST_OFF_PATH_M = 1.0
DEAD_END_COST = 0.3
PERSON_COST = 10.0
PERSON_COST_STANDING = 0.1
# The gap to a predicted person grows with the time ahead, and by a share of the distance that they will have walked.
PERSON_DOUBT_MPS = 0.05
PERSON_DOUBT_SHARE = 0.12
HURRY_DOUBT_SHARE = 0.2  # Someone who sets off unseen need not take the shortest way to our path.


class Limits(NamedTuple):
    """`box_m` is the footprint's rear, right, front and left."""

    accel_mps2: float
    turn_radps: float
    turn_accel_radps2: float
    curvature_per_m: float
    steering_radps: float
    box_m: tuple[float, float, float, float]
    margin_m: float
    person_gap_m: float
    view_slope: float
    eagerness: float = 1.0  # What a metre of progress is worth.


class Surroundings(NamedTuple):
    """`path` is evenly spaced, only wheels must avoid `crops`, and `people` is the crowd's table."""

    obstacles: Clearance
    unseen: Clearance
    crops: Clearance
    people: Floats
    path: Floats


class Place(NamedTuple):
    """A pose, with its heading as a direction."""

    x: float
    y: float
    cos: float
    sin: float


@kernel
def clearances(world: Surroundings, x: float, y: float, cos: float, sin: float) -> tuple[float, float, float]:
    """Return the distances to an obstacle, to unseen ground, and from the wheels to a crop."""
    obstacle_m = footprint_clearance(world.obstacles, x, y, cos, sin, TIGHT_M)
    unseen_m = footprint_clearance(world.unseen, x, y, cos, sin, 0.0)
    crop_m = footprint_clearance(world.crops, x, y, cos, sin, 0.0) if len(world.crops.outline_m) else FAR_M
    return obstacle_m, unseen_m, crop_m


@kernel
def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


@kernel
def _seen_from(place: Place, dx: float, dy: float) -> tuple[float, float]:
    """Return how far ahead and to the left an offset reaches."""
    return dx * place.cos + dy * place.sin, dy * place.cos - dx * place.sin


@kernel
def _along_arc(place: Place, length_m: float, curvature: float) -> Place:
    """Turn half way, drive straight, and turn the rest. A rational function stands in for the sine, which is slow."""
    half_rad = length_m * curvature / 2
    half_cos = (1 - half_rad * half_rad / 4) / (1 + half_rad * half_rad / 4)
    half_sin = half_rad / (1 + half_rad * half_rad / 4)
    cos = place.cos * half_cos - place.sin * half_sin
    sin = place.sin * half_cos + place.cos * half_sin
    x = place.x + length_m * cos
    y = place.y + length_m * sin
    return Place(x, y, cos * half_cos - sin * half_sin, sin * half_cos + cos * half_sin)


@kernel
def _locate(path: Floats, spacing_m: float, index: int, place: Place) -> tuple[int, float, float]:
    """Move `index` on to the path segment beside a place. Return it, and the distances along and from the path."""
    while True:
        cos = (path[index + 1, 0] - path[index, 0]) / spacing_m
        sin = (path[index + 1, 1] - path[index, 1]) / spacing_m
        segment = Place(path[index, 0], path[index, 1], cos, sin)
        along_m, aside_m = _seen_from(segment, place.x - segment.x, place.y - segment.y)
        if along_m < spacing_m or index == len(path) - 2:
            return index, index * spacing_m + min(along_m, spacing_m), abs(aside_m)
        index += 1


@kernel
def _pursue(path: Floats, spacing_m: float, index: int, offset_m: float, place: Place, speed_mps: float) -> float:
    """Return the curvature towards a point ahead on the path, moved left by `offset_m`."""
    last = len(path) - 1
    target = min(index + 1 + int((LOOKAHEAD_M + LOOKAHEAD_S * speed_mps) / spacing_m), last)
    shift = offset_m * min(1.0, (last - target) * spacing_m) / spacing_m  # Every offset ends at the goal.
    dx = path[target, 0] - (path[target, 1] - path[target - 1, 1]) * shift - place.x
    dy = path[target, 1] + (path[target, 0] - path[target - 1, 0]) * shift - place.y
    ahead_m, left_m = _seen_from(place, dx, dy)
    squared_m2 = max(dx * dx + dy * dy, 1e-4)
    return 2 * left_m / squared_m2 if ahead_m > 0 else math.copysign(2 / math.sqrt(squared_m2), left_m)


@kernel
def _respond(
    limits: Limits, speed_mps: float, curvature: float, wanted_mps: float, wanted_curvature: float, step_s: float
) -> tuple[float, float]:
    """Move speed and curvature towards what is wanted, as far as the limits allow in one step."""
    turn_radps = speed_mps * curvature
    turn_step_radps = limits.turn_accel_radps2 * step_s
    bend = max(abs(curvature), 1e-9)
    wanted_curvature = _clamp(wanted_curvature, limits.curvature_per_m)
    wanted_mps = min(wanted_mps, limits.turn_radps / max(bend, abs(wanted_curvature)))
    speed_step_mps = min(limits.accel_mps2 * step_s, SPEEDING_TURN_SHARE * turn_step_radps / bend)
    speed_mps += _clamp(wanted_mps - speed_mps, speed_step_mps)
    if speed_mps < 1e-6:
        return 0.0, curvature
    if speed_mps > STEERING_MIN_SPEED_MPS:
        # The steering angle's slope is least at the larger curvature, so using the smaller keeps within the rate.
        least = 0.0 if wanted_curvature * curvature < 0 else min(abs(wanted_curvature), abs(curvature))
        room = limits.steering_radps * step_s * (1 + (STEERING_BASE_M * least) ** 2) / STEERING_BASE_M
        wanted_curvature = curvature + _clamp(wanted_curvature - curvature, room)
    wanted_radps = _clamp(speed_mps * wanted_curvature, limits.turn_radps)
    return speed_mps, (turn_radps + _clamp(wanted_radps - turn_radps, turn_step_radps)) / speed_mps


@kernel
def _intrusion(people: Floats, hidden_s: Floats, limits: Limits, place: Place, time_s: float) -> float:
    """Also count up, in `hidden_s`, how long each person has been out of view. They may have hurried all that time."""
    rear_m, right_m, front_m, left_m = limits.box_m
    total_m2 = 0.0
    for index in range(len(people)):
        dx = people[index, X] + people[index, VX] * time_s - place.x
        dy = people[index, Y] + people[index, VY] * time_s - place.y
        ahead_m, aside_m = _seen_from(place, dx, dy)
        is_in_view = abs(aside_m) < limits.view_slope * ahead_m and not people[index, UNSEEN_S]
        hidden_s[index] = 0.0 if is_in_view else hidden_s[index] + STEP_S

        hurry_x = people[index, HURRY_X]
        hurry_y = people[index, HURRY_Y]
        nearest_s = -(dx * hurry_x + dy * hurry_y) / (hurry_x**2 + hurry_y**2 + 1e-9)
        hurried_s = max(0.0, min(hidden_s[index], nearest_s))
        ahead_m, aside_m = _seen_from(place, dx + hurry_x * hurried_s, dy + hurry_y * hurried_s)
        beyond_end_m = max(rear_m - ahead_m, ahead_m - front_m, 0.0)
        beyond_side_m = max(right_m - aside_m, aside_m - left_m, 0.0)
        gap_m = math.sqrt(beyond_end_m**2 + beyond_side_m**2) - people[index, RADIUS]

        doubt_mps = PERSON_DOUBT_MPS + PERSON_DOUBT_SHARE * math.sqrt(people[index, VX] ** 2 + people[index, VY] ** 2)
        astray_m = HURRY_DOUBT_SHARE * hurried_s * math.sqrt(hurry_x**2 + hurry_y**2)
        total_m2 += max(limits.person_gap_m + doubt_mps * time_s + astray_m - gap_m, 0.0) ** 2
    return total_m2


@kernel
def _control_at(knots: Floats, knot: int, step: int, part: int) -> float:
    share = (step - KNOT_STEPS[knot]) / (KNOT_STEPS[knot + 1] - KNOT_STEPS[knot])
    return float(knots[knot, part] + share * (knots[knot + 1, part] - knots[knot, part]))


@kernel
def _wait_out(world: Surroundings, limits: Limits, place: Place, step: int, trace: Floats, hidden_s: Floats) -> float:
    """The robot stands from this step on. Return what the people round it cost."""
    cost = 0.0
    for later in range(step, STEPS):
        trace[later, TRACE_X] = trace[step - 1, TRACE_X]
        trace[later, TRACE_Y] = trace[step - 1, TRACE_Y]
        cost += PERSON_COST_STANDING * _intrusion(world.people, hidden_s, limits, place, later * STEP_S)
    return cost


@kernel
def _roll_out(
    world: Surroundings,
    limits: Limits,
    state: Floats,
    first_step_s: float,
    knots: Floats,
    trace: Floats,
    hidden_s: Floats,
) -> float:
    place = Place(state[0], state[1], math.cos(state[2]), math.sin(state[2]))
    speed_mps = state[3]
    curvature = state[4]
    obstacle_m, unseen_m, crop_m = clearances(world, place.x, place.y, place.cos, place.sin)
    least_obstacle_m = min(limits.margin_m, obstacle_m - NO_TIGHTER_M)
    least_unseen_m = min(0.0, unseen_m - NO_TIGHTER_M)
    least_crop_m = min(0.0, crop_m - NO_TIGHTER_M)

    path = world.path
    spacing_m = max(math.hypot(path[1, 0] - path[0, 0], path[1, 1] - path[0, 1]), 1e-9)
    length_m = (len(path) - 1) * spacing_m
    index, progress_m, _ = _locate(path, spacing_m, 0, place)
    reward = 0.0
    driven_m = 0.0
    weight = 1.0
    knot = 0
    for step in range(STEPS):
        if step > KNOT_STEPS[knot + 1]:
            knot += 1
        wanted_curvature = _pursue(path, spacing_m, index, _control_at(knots, knot, step, OFFSET), place, speed_mps)
        wanted_curvature += _control_at(knots, knot, step, STEERING) / STEERING_BASE_M
        ending_mps = math.sqrt(min(limits.accel_mps2, MOST_FINAL_BRAKE_MPS2) * max(length_m - progress_m, 0.0))
        tight_mps = TIGHT_SPEED_MPS + TIGHT_SPEED_PER_S * max(obstacle_m, 0.0)
        wanted_mps = min(_control_at(knots, knot, step, CRUISE), tight_mps, ending_mps)
        step_s = STEP_S if step else first_step_s
        speed_mps, curvature = _respond(limits, speed_mps, curvature, wanted_mps, wanted_curvature, step_s)

        # In parts, where a whole step could carry the outline over something thin.
        step_m = speed_mps * STEP_S
        part_m = max(2 * min(obstacle_m, unseen_m + LEAST_PART_M), LEAST_PART_M)
        parts = 1 + int(min(step_m / part_m, MOST_PARTS)) if speed_mps > 0 else 0
        for _ in range(parts):
            place = _along_arc(place, step_m / parts, curvature)
            obstacle_m, unseen_m, crop_m = clearances(world, place.x, place.y, place.cos, place.sin)
            if obstacle_m < least_obstacle_m or unseen_m < least_unseen_m or crop_m < least_crop_m:
                first_mps = trace[0, TRACE_SPEED] if step else speed_mps
                if driven_m < first_mps * (STEP_S + first_mps / (2 * limits.accel_mps2)):
                    return UNSAFE
                dead_end = DEAD_END_COST * speed_mps if obstacle_m < least_obstacle_m else 0.0
                return reward - weight * (dead_end + _wait_out(world, limits, place, step, trace, hidden_s))
        trace[step, TRACE_X] = place.x
        trace[step, TRACE_Y] = place.y
        trace[step, TRACE_SPEED] = speed_mps
        trace[step, TRACE_CURVATURE] = curvature
        driven_m += step_m

        before_m = progress_m
        index, progress_m, aside_m = _locate(path, spacing_m, index, place)
        gain = limits.eagerness * min(progress_m - before_m, step_m)  # The inside of a bend is no short cut.
        tightness = max(1 - obstacle_m / TIGHT_M, 0.0) ** 2
        way_cost = step_m * (TIGHT_COST * tightness + OFF_PATH_COST * min(aside_m, MOST_OFF_PATH_M))
        people_cost = PERSON_COST if speed_mps > 0 else PERSON_COST_STANDING
        people_cost *= _intrusion(world.people, hidden_s, limits, place, (step + 1) * STEP_S)
        reward += weight * (gain - way_cost - people_cost)
        weight *= DISCOUNT
    return reward


@njit(cache=True)
def roll_out(
    world: Surroundings, limits: Limits, state: Floats, first_step_s: float, samples: Floats
) -> tuple[Floats, Floats]:
    """Drive each of N×knots×3 samples from `state` (x, y, yaw, speed, curvature).

    Return the rewards, which are UNSAFE where the robot could not stop short of a blocked or unseen cell, and each
    step's (x, y, speed, curvature).
    """
    rewards = np.empty(len(samples))
    traces = np.zeros((len(samples), STEPS, 4))
    for index in range(len(samples)):
        hidden_s = world.people[:, UNSEEN_S].copy()
        rewards[index] = _roll_out(world, limits, state, first_step_s, samples[index], traces[index], hidden_s)
    return rewards, traces
