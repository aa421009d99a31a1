import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from weed_core.causes import Cause
from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED, STRADDLED, UNKNOWN, Grid
from weed_core.robot import STOP, Body, Person, Velocity
from weed_nav.safety.gate import INPUTS, SafetyGate
from weed_nav.settings import Safety

FORWARD = Velocity(1.0, 0.0)


def gate_with(wall_m=None, armed=True):
    gate = SafetyGate(Safety(armed=True) if armed else Safety(), Body())
    gate.grid, gate.measured = Grid(np.zeros((80, 80), np.int8), 0.05, Pose2(-2, -2)), FORWARD
    if wall_m:
        gate.grid.cells[:, round((wall_m + 2) / 0.05)] = BLOCKED
    for name in INPUTS:
        gate.heard(name, 10.0)
    return gate


def test_it_starts_disarmed_and_an_estop_latches():
    gate = gate_with(armed=False)
    assert gate.check(FORWARD, 0, 10.0)[0] == STOP
    assert gate.arm(True)
    assert gate.check(FORWARD, 0, 10.0) == (FORWARD, None)
    gate.set_estop(True)
    assert not gate.arm(True)
    gate.set_estop(False)
    assert gate.check(FORWARD, 0, 10.0)[0] == STOP


def test_releasing_the_estop_does_not_restart_the_robot():
    gate = gate_with()
    gate.set_estop(True)
    gate.set_estop(False)
    assert gate.check(FORWARD, 0, 10.0)[0] == STOP


@pytest.mark.parametrize("silent", INPUTS)
def test_any_silent_input_stops_the_robot_and_is_named(silent):
    gate = gate_with()
    for name in set(INPUTS) - {silent}:
        gate.heard(name, 10.3)
    assert gate.check(FORWARD, 0, 10.3) == (STOP, (Cause.SILENCE, f"Stopped: nothing on {silent}."))


def test_a_sprayer_does_not_drive_on_without_its_weeder():
    gate = SafetyGate(Safety(armed=True), Body(), treats=True)
    for name in INPUTS:
        gate.heard(name, 10.0)
    assert gate.fault(10.0).text == "Stopped: nothing on nozzles_planned."
    gate.heard("nozzles_planned", 10.0)
    assert gate.fault(10.0) is None


def test_old_and_non_finite_commands_stop_the_robot():
    assert gate_with().check(FORWARD, 0.6, 10.0)[0] == STOP
    assert gate_with().check(Velocity(math.nan, 0), 0, 10.0)[0] == STOP


def test_a_command_past_the_limits_is_slowed_on_the_same_arc():
    assert gate_with().check(Velocity(2.0, 1.0), 0, 10.0)[0] == (1.0, 0.5)


def test_it_stops_only_for_a_wall_within_the_stopping_distance():
    # Nose 0.21 m, delay 0.1 m, and braking from 1 m/s at 2 m/s² 0.25 m: 0.56 m. Until the time-out is 0.35 m more.
    assert gate_with(0.55).check(FORWARD, 0, 10.0)[0] == STOP
    assert 0 < gate_with(0.85).check(FORWARD, 0, 10.0)[0].speed_mps < 1
    assert gate_with(0.95).check(FORWARD, 0, 10.0)[0] == FORWARD


def test_the_robot_stands_while_the_weeder_cannot_work():
    gate = gate_with()
    gate.hold = "The disk is full."
    assert gate.check(FORWARD, 0, 10.0) == (STOP, (Cause.TOOL, "Stopped for the weeder. The disk is full."))


@pytest.mark.parametrize(("velocity", "expected"), [((0, -1.4), STOP), ((0, 1.4), FORWARD)])
def test_it_stops_for_a_person_who_approaches_but_not_for_one_who_leaves(velocity, expected):
    gate = gate_with()
    gate.people = [Person(0, np.array([0.6, 1.3]), np.array(velocity, float), 0.25)]
    assert gate.check(FORWARD, 0, 10.0)[0] == expected


def at_rest(**options):
    gate = gate_with(**options)
    gate.measured = STOP
    return gate


def test_a_robot_that_touches_a_wall_may_only_back_away_and_slowly():
    gate = at_rest(wall_m=0.2)
    assert gate.check(FORWARD, 0, 10.0)[0] == STOP
    assert gate.check(Velocity(0.02, 0), 0, 10.0)[0] == STOP
    assert -0.3 <= gate.check(Velocity(-1.0, 0), 0, 10.0)[0].speed_mps < 0


@pytest.mark.parametrize("value", [BLOCKED, UNKNOWN])
def test_nothing_moves_where_every_cell_is_blocked_or_unseen(value):
    gate = at_rest()
    gate.grid.cells[:] = value
    assert [gate.check(command, 0, 10.0)[0] for command in (FORWARD, Velocity(-0.05, 0), Velocity(0, 1))] == [STOP] * 3


def test_it_slows_to_stop_within_the_ground_that_it_has_seen():
    gate = at_rest()
    gate.grid.cells[:, 45:] = UNKNOWN  # From 0.25 m ahead, which is 0.135 m from the body less its rim.
    assert gate.check(FORWARD, 0, 10.0)[0] == (0.25, 0)  # That takes 0.10 m to stop, and 0.5 m/s takes 0.24 m.


def test_a_wheel_keeps_off_the_crop_that_the_body_may_straddle():
    for row_m, expected in ((0.0, FORWARD), (0.5, STOP)):
        gate = gate_with()
        gate.body = Body(length_m=0.6, width_m=1.2, track_m=1.0)
        gate.grid.cells[round((row_m + 2) / 0.05), 50:] = STRADDLED
        assert gate.check(FORWARD, 0, 10.0)[0] == expected


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("place", range(6))
def test_a_track_or_a_latency_that_is_not_finite_stops_the_wheels_and_the_nozzles(place, bad):
    numbers = np.array([5.0, 5.0, 0.0, 0.0, 0.25, 0.0])
    numbers[place] = bad
    gate = gate_with()
    gate.dry_run = False
    gate.people = [Person(0, numbers[:2], numbers[2:4], numbers[4])]
    assert gate.check(FORWARD, numbers[5], 10.0)[0] == STOP
    assert gate.inhibit_tools(numbers[5], 10.0)


@pytest.mark.parametrize(("aside_m", "reason"), [(1.3, (Cause.PERSON, "A person is near.")), (1.5, None)])
def test_the_nozzles_close_within_a_metre_of_a_person(aside_m, reason):
    gate = gate_with()
    gate.dry_run = False
    gate.people = [Person(0, np.array([0, aside_m]), np.zeros(2), 0.25)]
    assert gate.inhibit_tools(0, 10.0) == reason


@given(st.integers(0, 10**6), st.floats(-1, 1), st.floats(-1.2, 1.2), st.floats(-math.pi, math.pi))
def test_what_passes_never_takes_the_body_into_a_blocked_cell(seed, speed, turn, yaw):
    gate = at_rest()
    gate.pose = Pose2(yaw=yaw)
    corners_m = np.random.default_rng(seed).integers(-14, 14, (12, 2)) * 0.05
    corners_m = corners_m[np.linalg.norm(corners_m, axis=1) > 0.35]
    gate.grid.cells[*gate.grid.to_cells(corners_m + 0.025).T[::-1]] = BLOCKED
    cores = shapely.union_all([shapely.box(x + 0.015, y + 0.015, x + 0.035, y + 0.035) for x, y in corners_m])
    command = gate.check(Velocity(speed, turn), 0, 10.0)[0]
    braking_s = max(abs(command.speed_mps) / 2.0, abs(command.turn_radps) / 3.0)
    for time_s in np.linspace(0, 0.35 + braking_s / 2, 30):
        assert not shapely.Polygon(gate.pose.driven(*command, time_s).apply(Body().corners())).intersects(cores)


ANY_NUMBER = st.floats(-3, 3) | st.sampled_from([math.nan, math.inf, -math.inf])


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0.25, 1.2))
def test_a_robot_that_is_faster_than_its_command_still_stops_short_of_a_wall(measured, wanted, wall_m):
    gate = gate_with(wall_m)
    gate.measured = Velocity(measured, 0)
    command = gate.check(Velocity(wanted, 0), 0, 10.0)[0]
    speed, nose_m = measured, 0.21 + 0.1 * measured
    for step in range(1000 * (command != STOP)):
        speed = max(speed - 2.0 / 1000, command.speed_mps if step < 350 else 0)
        nose_m += speed / 1000
    assert command == STOP or nose_m < round(wall_m / 0.05) * 0.05 + 0.01


@given(st.lists(ANY_NUMBER, min_size=11, max_size=11))
def test_whatever_the_numbers_what_passes_is_finite_and_keeps_away_from_a_person(numbers):
    x, y, yaw, speed, turn, latency_s, *walker = numbers
    gate = at_rest()
    gate.pose = Pose2(x / 4, y / 4, yaw)
    gate.people = [Person(0, np.array(walker[:2]), np.array(walker[2:4]), abs(walker[4]) / 6)]
    command = gate.check(Velocity(speed, turn), latency_s / 4, 10.0)[0]
    if command != STOP:
        assert np.isfinite(numbers).all()
        assert abs(latency_s / 4) <= 0.5
        for time_s in np.linspace(0, 0.35, 8):
            body = shapely.Polygon(gate.pose.driven(*command, time_s).apply(Body().corners()))
            walked_s = time_s + 0.1 + max(latency_s / 4, 0)
            person = shapely.Point(gate.people[0].position_m + walked_s * gate.people[0].velocity_mps)
            assert body.distance(person) - gate.people[0].radius_m > 0.49


def test_only_a_disarmed_robot_changes_to_live_spray():
    gate = gate_with()
    assert not gate.set_dry_run(False)
    assert gate.inhibit_tools(0, 10.0).cause is Cause.DRY_RUN
    gate.arm(False)
    assert gate.set_dry_run(False)
    gate.arm(True)
    assert gate.inhibit_tools(0, 10.0) is None
    assert gate.set_dry_run(True)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda gate: gate.arm(True),
        lambda gate: gate.set_estop(True),
        lambda gate: gate.set_dry_run(True),
        lambda gate: gate.heard("people", 9.0),
        lambda gate: setattr(gate, "measured", Velocity(0.1, 0)),
        lambda gate: setattr(gate, "measured", Velocity(0, 0.2)),
        lambda gate: setattr(gate, "pose", Pose2(math.nan)),
        lambda gate: setattr(gate, "people", [Person(0, np.array([0.9, 0]), np.zeros(2), 0.25)]),
    ],
)
def test_a_nozzle_is_tested_only_on_a_standing_disarmed_robot_that_sees_nobody(spoil):
    gate = at_rest(armed=False)
    gate.set_dry_run(False)
    assert gate.inhibit_test(10.0) is None
    spoil(gate)
    assert gate.inhibit_test(10.0)


def test_a_robot_that_must_not_be_armed_never_is():
    gate = SafetyGate(Safety(armed=True), Body(), refusal="People may be about.")
    assert not gate.armed
    assert not gate.arm(True)
    assert gate.fault(0.0).text == "People may be about."


@pytest.mark.parametrize(
    ("pushed", "age_s", "expected"),
    [
        (Velocity(-0.5, 0), 0.1, (-0.5, 0)),
        (Velocity(-3, 0), 0.1, (-1, 0)),
        (Velocity(math.nan, 0), 0.1, STOP),
        (Velocity(-0.5, 0), 0.5, STOP),
        (Velocity(-0.5, 0), 1.1, FORWARD),
    ],
)
def test_an_operator_overrides_the_planner_within_the_limits_and_for_a_second_more(pushed, age_s, expected):
    gate = gate_with()
    gate.dry_run = False
    gate.set_teleop(pushed, 10.0 - age_s)
    assert gate.check(FORWARD, 0, 10.0)[0] == expected
    assert (gate.inhibit_tools(0, 10.0) is None) == (expected == FORWARD)


def test_a_disarmed_robot_heeds_no_operator_and_opens_no_nozzle():
    gate = gate_with(armed=False)
    gate.dry_run = False
    gate.set_teleop(FORWARD, 10.0)
    assert gate.check(FORWARD, 0, 10.0)[0] == STOP
    assert gate.inhibit_tools(0, 10.0).cause is Cause.DISARMED


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda gate: gate.heard("grid", 20.0), Cause.SILENCE),
        (lambda gate: setattr(gate, "measured", Velocity(math.nan, 0)), Cause.ODOMETRY),
        (lambda gate: setattr(gate, "grid", Grid(gate.grid.cells, 0.05, Pose2(math.nan, 0))), Cause.FAULT),
        (lambda gate: setattr(gate, "grid", Grid(gate.grid.cells, -0.05, Pose2(2, 2))), Cause.FAULT),
    ],
)
def test_an_input_that_cannot_be_true_stops_the_robot_by_name(spoil, cause):
    gate = gate_with()
    spoil(gate)
    command, reason = gate.check(FORWARD, 0, 10.0)
    assert (command, reason.cause) == (STOP, cause)


def test_a_frame_from_the_future_stops_the_robot():
    assert gate_with().check(FORWARD, -0.6, 10.0)[0] == STOP


def test_a_turn_past_the_limit_is_slowed():
    assert at_rest().check(Velocity(0, 9.0), 0, 10.0)[0] == (0, pytest.approx(Body().max_turn_radps))


@pytest.mark.parametrize(("latency_s", "moves"), [(0, True), (0.45, False)])
def test_a_person_has_walked_on_since_the_frame_was_taken(latency_s, moves):
    gate = at_rest()
    gate.people = [Person(0, np.array([0, 2.0]), np.array([0, -1.4]), 0.25)]
    assert (gate.check(Velocity(0.1, 0), latency_s, 10.0)[0] != STOP) == moves


def test_a_turn_on_the_spot_goes_on_while_it_is_braked():
    gate = at_rest()
    gate.body = Body(length_m=2.0, width_m=0.2, max_turn_radps=1.0, max_turn_accel_radps2=1.0)
    gate.grid.cells[*gate.grid.to_cells(Pose2(yaw=0.7).apply([0.9, 0]))[::-1]] = BLOCKED
    assert 0 < gate.check(Velocity(0, 1.0), 0, 10.0)[0].turn_radps < 1  # 0.35 rad until the time-out, and 0.5 more.
