import math
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trip import BODY, Trip, ground
from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED, FREE, UNKNOWN, Grid
from weed_core.robot import STOP, Body, Person
from weed_nav.control.blind_corners import blind_corners
from weed_nav.control.follow_path import FollowPath
from weed_nav.control.go_through import GoThrough
from weed_nav.control.navigator import Navigator
from weed_nav.control.tasks import Observation, Status
from weed_nav.routing.map_route import MapRouter
from weed_nav.routing.route import Router, map_costs, window
from weed_nav.settings import Planning

CAR = Body(
    footprint_m=[[0.5, 0.12], [0.35, 0.2], [-0.12, 0.2], [-0.12, -0.2], [0.35, -0.2], [0.5, -0.12]],
    min_turn_radius_m=0.8,
)


def clutter(rng):
    sites = np.mgrid[1.5:6:2, -4:4.1:2].reshape(2, -1).T + rng.uniform(-0.3, 0.3, (15, 2))
    return ground(*np.hstack([sites - 0.25, sites + 0.25]))


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_it_crosses_clutter_within_its_limits(seed):
    rng = np.random.default_rng(seed)
    grid = clutter(rng)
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


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_a_car_with_a_long_nose_keeps_to_its_turning_radius(seed):
    rng = np.random.default_rng(seed)
    grid = clutter(rng)
    trip = Trip(grid, (7.5, rng.uniform(-3, 3)), Pose2(-1, 0, rng.uniform(-3, 3)), body=CAR, seconds=90)
    assert (trip.status, trip.touches(grid)) == (Status.ARRIVED, False)
    assert all(abs(turn) <= abs(speed) / 0.8 + 1e-9 for speed, turn in trip.commands)


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_the_smoothed_route_keeps_the_real_footprint_clear(seed):
    rng = np.random.default_rng(seed)
    grid = clutter(rng)
    path = map_costs(Planning(risk_zone_m=0.05), BODY, grid).route(
        np.zeros(2), np.array([7.5, rng.uniform(-4, 4)]), 0, 0
    )
    yaws = np.arctan2(*np.gradient(path, axis=0).T[::-1])
    assert not any(
        (grid.at(Pose2.at(*at).apply(BODY.outline(0.01))) == BLOCKED).any() for at in zip(path, yaws, strict=True)
    )
    assert np.abs(np.diff(np.unwrap(yaws))).max() < 0.3


def test_it_passes_each_point_and_ends_on_the_heading():
    points = np.array([[2, 2], [4, -2], [6, 0.0]])
    trip = Trip(ground(), GoThrough(Router(Planning(), BODY), points, yaw=2.5))
    track = np.array([pose.xy for pose in trip.poses])
    assert all(np.linalg.norm(track - point, axis=1).min() < 0.5 for point in points)
    assert (trip.status, trip.poses[-1].yaw) == (Status.ARRIVED, pytest.approx(2.5, abs=0.2))


def test_a_path_that_ends_where_it_began_is_driven_whole():
    angles = np.linspace(0, math.tau, 60)
    trip = Trip(ground(), FollowPath(np.column_stack([2 * np.sin(angles), 2 - 2 * np.cos(angles)]), None, 0.2))
    assert (trip.status, max(pose.y for pose in trip.poses) > 3.8) == (Status.ARRIVED, True)
    assert max(abs(math.dist(pose.xy, (0, 2)) - 2) for pose in trip.poses) < 0.2


def test_a_way_round_that_leaves_its_own_grid_is_found_on_the_map():
    hall = Grid(np.zeros((500, 240), np.int8), 0.05, Pose2(-3, -6))
    hall.cells[:420, 120] = BLOCKED
    trip = Trip(lambda pose: window(hall, pose.xy[None], 4.0), (6, 0), known_map=hall, seconds=60)
    assert (trip.status, trip.touches(hall)) == (Status.ARRIVED, False)


def test_a_goal_off_the_map_is_named():
    trip = Trip(ground(), (50, 0), known_map=ground())
    assert (trip.status, "off the map" in trip.navigator.detail) == (Status.BAD_GOAL, True)


def test_the_controller_answers_while_a_huge_map_is_searched():
    field = Grid(np.zeros((4000, 4000), np.int8), 0.05, Pose2(-10, -10))
    field.cells[:3800, 2000] = BLOCKED
    navigator, maps = Navigator(Planning(), BODY), MapRouter(Planning(), BODY, field)
    navigator.start(GoThrough(navigator.router, np.array([[180.0, 0]])))
    seen, answers = Observation(ground(), [], Pose2(), STOP, STOP, Pose2(), maps, Pose2(), armed=False), 0
    while navigator.step(seen) == STOP:
        answers += 1
        time.sleep(0.01)
    assert answers > 3
    assert navigator.path[-1, 1] > 3  # It heads for the far end of the wall.


def test_it_replans_every_third_frame():
    plans = Trip(ground(), (5, 0), seconds=2).plans
    assert all(plans[index] is not plans[index + 3] for index in range(len(plans) - 3))


@pytest.mark.parametrize("goal", [(6, 0), (500, 20)])
def test_it_heads_for_an_unseen_goal_but_stays_on_seen_ground(goal):
    grid = ground((3, -6, 9, 6), value=UNKNOWN)
    trip = Trip(grid, goal, seconds=90)
    assert max(pose.x for pose in trip.poses) > 2.5
    assert not trip.touches(grid, UNKNOWN)
    assert (trip.status, trip.navigator.recoveries) == (Status.STUCK, Planning().recoveries)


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
    # A person who walks straight at it is waited for, and the gap counts while it moves.
    moving = [
        frame for frame, pose in enumerate(trip.poses[:-1]) if pose != trip.poses[frame + 1] or velocity != (-1, 0)
    ]
    assert min(BODY.distance_to(trip.poses[frame], people(frame / 10)[0].position_m) for frame in moving) > 0.25 + 0.3


FAST = Body(max_speed_mps=2, max_accel_mps2=1.9)


def test_a_fast_robot_stops_far_back_for_someone_who_crosses():
    def people(now_s):
        return [Person(0, np.array([7, 1.1 * now_s - 4.5]), np.array([0, 1.1]), 0.25)]

    trip = Trip(ground(), (8.5, 0), people=people, body=FAST)
    stops_m = [pose.x for pose, command in list(zip(trip.poses, trip.commands, strict=False))[5:45] if command == STOP]
    assert (trip.status, 0 < max(stops_m) < 4) == (Status.ARRIVED, True)


def test_someone_who_only_stands_by_does_not_hold_it_up_for_long():
    trip = Trip(ground(), (8, 0), people=lambda _: [Person(0, np.array([4, 2.2]), np.zeros(2), 0.25)], body=FAST)
    assert (trip.status, trip.seconds < 15) == (Status.ARRIVED, True)


@pytest.mark.parametrize(
    ("box", "behind", "hides"),
    [
        ((4, 1, 4.6, 4), UNKNOWN, True),
        ((4, 1, 4.6, 4), FREE, False),
        ((4, 1, 4.3, 1.3), UNKNOWN, False),
        ((4, 3, 4.6, 6), UNKNOWN, False),
    ],
)
def test_it_slows_before_a_corner_that_could_hide_a_person(box, behind, hides):
    grid = ground((box[2], box[1], 7, box[3]), value=behind)
    grid.cells[ground(box).cells == BLOCKED] = BLOCKED
    trip = Trip(grid, (8, 0), body=FAST)
    speeds = [command.speed_mps for pose, command in zip(trip.poses, trip.commands, strict=False) if 3.2 < pose.x < 4]
    assert min(speeds) < 0.5 if hides else min(speeds) > 1.8


def test_the_narrow_end_of_a_shelf_is_a_blind_corner():
    grid = ground((4, 1, 7, 4), value=UNKNOWN)
    grid.cells[ground((4, 1, 4.1, 4), (4, 1, 4.6, 1.1)).cells == BLOCKED] = BLOCKED
    corners_m = grid.origin.apply(blind_corners(grid, grid.origin.inverse() @ Pose2(4.2, 0)))
    assert np.linalg.norm(corners_m - [4.6, 1], axis=1).min() < 0.15


@pytest.mark.parametrize("goal_m", [(6, 4), (6, -4)])
def test_it_does_not_swing_at_speed_towards_what_its_camera_has_not_seen(goal_m):
    trip = Trip(ground((2, -0.4, 2.6, 0.4)), goal_m, body=FAST)
    assert trip.navigator.status is Status.ARRIVED
    assert max(command.speed_mps for command in trip.commands) > 1.8
    assert all(command.speed_mps < 1.25 for command in trip.commands if abs(command.turn_radps) > 0.8)
