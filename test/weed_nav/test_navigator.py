"""The navigator and the safety gate drive an ideal robot over hand-made grids."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED, UNKNOWN, Grid
from weed_core.robot import STOP, Body, Person
from weed_nav.navigator import Navigator, Observation, Status
from weed_nav.safety import INPUTS, SafetyGate
from weed_nav.settings import Planning, Safety

BODY = Body()


def ground(*boxes, value=BLOCKED):
    """Return 12 × 12 m of free ground with boxes of (x0, y0, x1, y1)."""
    grid = Grid(np.zeros((240, 240), np.int8), 0.05, Pose2(-3, -6))
    for box in boxes:
        (x0, y0), (x1, y1) = grid.to_cells(np.reshape(box, (2, 2)) + 1e-6)
        grid.cells[y0:y1, x0:x1] = value
    return grid


class Trip:
    def __init__(self, grid, goal, start=None, people=lambda _: [], known_map=None, seconds=40):
        self.navigator, gate = Navigator(Planning(), BODY), SafetyGate(Safety(armed=True), BODY)
        self.navigator.start()
        self.poses, self.commands, self.plans = [start or Pose2()], [STOP, STOP], []
        for frame in range(seconds * 10):
            now_s, pose = frame / 10, self.poses[-1]
            gate.grid, gate.people, gate.pose, gate.measured = grid, people(now_s), pose, self.commands[-2]
            for name in INPUTS:
                gate.heard(name, now_s)
            seen = Observation(
                replace(grid, stamp_s=now_s), gate.people, pose, gate.measured, self.commands[-1], known_map
            )
            command = gate.check(self.navigator.step(seen, np.array(goal, float)), 0, now_s)[0]
            self.poses.append(pose.driven(*self.commands[-1], 0.1))  # A command acts one frame later.
            self.commands.append(command)
            self.plans.append(self.navigator.path)
            if self.navigator.status is not Status.DRIVING:
                break
        self.status, self.seconds = self.navigator.status, now_s

    def touches(self, grid, value=BLOCKED):
        return any((grid.at(pose.apply(BODY.outline(0.02))) == value).any() for pose in self.poses)


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_it_crosses_clutter_within_its_limits(seed):
    rng = np.random.default_rng(seed)
    sites = np.mgrid[1.5:6:2, -4:4.1:2].reshape(2, -1).T + rng.uniform(-0.3, 0.3, (15, 2))
    grid = ground(*np.hstack([sites - 0.25, sites + 0.25]))
    goal = (7.5, rng.uniform(-3, 3))
    trip = Trip(grid, goal, Pose2(0, 0, rng.uniform(-3, 3)))
    assert trip.status is Status.ARRIVED
    assert math.dist(trip.poses[-1].xy, goal) < 0.2
    assert not trip.touches(grid)
    commands = np.array(trip.commands)
    assert (np.abs(commands).max(0) <= [BODY.max_speed_mps + 1e-9, BODY.max_turn_radps + 1e-9]).all()
    changes = np.diff(commands, axis=0) / 0.1
    assert -BODY.max_brake_mps2 - 1e-6 <= changes[:, 0].min() <= changes[:, 0].max() <= BODY.max_accel_mps2 + 1e-6
    assert np.abs(changes[:, 1]).max() <= BODY.max_turn_accel_radps2 + 1e-6
    steering = np.array([command.steering_rad if command.speed_mps > 0.1 else np.nan for command in trip.commands])
    assert np.nanmax(np.abs(np.diff(steering))) < 0.05


def test_it_replans_every_third_frame():
    plans = Trip(ground(), (5, 0), seconds=2).plans
    assert all(plans[index] is not plans[index + 3] for index in range(len(plans) - 3))


@pytest.mark.parametrize("goal", [(6, 0), (500, 20)])
def test_it_heads_for_an_unseen_goal_but_stays_on_seen_ground(goal):
    grid = ground((3, -6, 9, 6), value=UNKNOWN)
    trip = Trip(grid, goal)
    assert trip.poses[-1].x > 2.5
    assert not trip.touches(grid, UNKNOWN)
    assert trip.status is Status.STUCK


@pytest.mark.parametrize(
    ("boxes", "words"),
    [
        ([(4, -1, 6, 1)], "in an obstacle"),
        ([(4, -1, 4.1, 1), (6, -1, 6.1, 1.1), (4, -1, 6, -0.9), (4, 1, 6, 1.1)], "cut the goal off"),
        (
            [(4, -1, 4.1, -0.15), (4, 0.15, 4.1, 1), (6, -1, 6.1, 1.1), (4, -1, 6, -0.9), (4, 1, 6, 1.1)],
            "cut the goal off",
        ),
    ],
)
def test_an_unreachable_goal_fails_promptly_with_the_reason(boxes, words):
    trip = Trip(ground(*boxes), (5, 0))
    assert (trip.status, trip.poses[-1]) == (Status.UNREACHABLE, Pose2())
    assert trip.seconds < 2.5
    assert words in trip.navigator.detail


@pytest.mark.parametrize(
    ("box", "goal"),
    [
        ((-1, 0.2, 2, 0.5), (4, -1)),
        ((-1, 0.2, 2, 0.5), (-2.5, 0)),
        ((0.3, -1, 0.6, 1), (3, 0)),
        ((0.25, -1, 0.6, 1), (3, 0)),
    ],
)
def test_it_leaves_a_risk_zone_in_which_it_starts(box, goal):
    trip = Trip(ground(box), goal)
    assert trip.status is Status.ARRIVED
    assert not trip.touches(ground(box))


def test_it_goes_round_a_wall_that_only_the_map_shows():
    wall = ground((3, -2, 3.1, 2))
    assert Trip(ground(), (6, 0)).touches(wall)
    trip = Trip(ground(), (6, 0), known_map=wall)
    assert trip.status is Status.ARRIVED
    assert not trip.touches(wall)


@pytest.mark.parametrize("velocity", [(0, 0.8), (0, -1.4), (0.5, 1), (-0.7, 0.9), (-1, 0), (0, 0)])
def test_it_keeps_its_distance_from_a_person_on_a_collision_course(velocity):
    def people(now_s):
        return [Person(0, np.array([4, 0]) + np.multiply(velocity, now_s - 4.5), np.array(velocity, float), 0.25)]

    trip = Trip(ground(), (8, 0), people=people)
    if velocity[1]:  # It keeps facing its way, and so the person.
        assert max(abs(pose.yaw) for pose in trip.poses) < 0.3
    assert trip.status is Status.ARRIVED
    assert (
        min(BODY.distance_to(pose, people(frame / 10)[0].position_m) for frame, pose in enumerate(trip.poses))
        > 0.25 + 0.3
    )
