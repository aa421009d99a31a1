import numpy as np
import pytest
import shapely

from sprayer import NO_CROP, Sprayer, fix_at, rtk, weed_at, write_boundary
from weed_core.geometry import Pose2
from weed_core.robot import Plant

WEED = weed_at(3.6, 0.12)


def wetted(sprayer, plant):
    disc = shapely.Point(plant.position_m).buffer(plant.radius_m)
    return sprayer.wet.intersection(disc).area / disc.area


@pytest.mark.parametrize("speed", [1.0, 2.0])
def test_the_valve_is_told_one_lag_before_the_weed_arrives(speed):
    wet = Sprayer().drive([WEED], speed_at=lambda _: speed).wet
    assert wet.bounds == pytest.approx((3.58, 0.1, 3.62, 0.15), abs=0.005)


@pytest.mark.parametrize("rate_hz", [5, 10, 15, 30])
@pytest.mark.parametrize(("latency_s", "jitter_s"), [(0, 0), (0.043, 0), (0.075, 0.075), (0.29, 0)])
def test_the_whole_weed_is_wetted_at_any_rate_and_latency_below_the_limit(rate_hz, latency_s, jitter_s):
    weeds = [weed_at(2 + 0.37 * number, 0.12, radius_m=0.05) for number in range(5)]
    sprayer = Sprayer(latency_s=latency_s, jitter_s=jitter_s, margin_m=0.01).drive(weeds, 4.5, rate_hz)
    assert min(wetted(sprayer, weed) for weed in weeds) > 0.99


def test_pulses_that_come_too_late_open_no_valve_and_are_not_logged_as_spray():
    sprayer = Sprayer(latency_s=0.4).drive([WEED])
    assert (sprayer.wet.area, sprayer.states) == (0, ["missed"])


@pytest.mark.parametrize("turn", [0.0, 0.2])
def test_braking_and_curves_do_not_move_the_spray(turn):
    def speed_at(time_s):
        return float(np.clip(1.5 - (time_s - 2.0), 0.4, 1.5))

    plant = weed_at(*Sprayer().drive([], speed_at=speed_at, turn=turn).poses[2600].apply([0, -0.175]))
    wet = Sprayer().drive([plant], speed_at=speed_at, turn=turn).wet
    assert wet.centroid.distance(shapely.Point(plant.position_m)) < 0.01


def test_a_weed_seen_in_thirty_frames_is_one_target_and_one_on_a_crop_is_skipped_once():
    sprayer = Sprayer().drive([WEED, weed_at(4.0, -0.1, [4.0, -0.11])])
    assert sprayer.states == ["treated", "near_crop"]
    assert sprayer.wet.bounds[1] > 0


@pytest.mark.parametrize(("rate_hz", "blind_s"), [(10, (1.0, 1.05)), (10, (2.9, 3.2)), (30, (2.9, 3.2))])
def test_a_crop_stays_protected_when_some_frames_miss_it(rate_hz, blind_s):
    def plants(time_s):
        return [WEED if blind_s[0] <= time_s < blind_s[1] else weed_at(3.6, 0.12, [3.6, 0.13])]

    sprayer = Sprayer().drive(plants, rate_hz=rate_hz)
    assert (sprayer.wet.area, sprayer.states) == (0, ["near_crop"])


def test_a_weed_beside_the_boom_is_treated_on_the_next_pass():
    plant = weed_at(3.6, 0.5)
    sprayer = Sprayer().drive([plant], seconds=4.5)
    assert sprayer.wet.area == 0
    assert sprayer.drive([plant], start=Pose2(5.5, 0.5, np.pi), from_s=5).states == ["treated"]


@pytest.mark.parametrize("first_y", [0.165, 0.19])
def test_a_weed_under_two_passes_is_treated_once_though_odometry_slipped_in_the_turn(first_y):
    sprayer = Sprayer().drive([WEED], seconds=4.5)
    sprayer.drive(
        lambda time_s: [weed_at(3.6, first_y if time_s < 0.5 else 0.165)],
        seconds=3,
        start=Pose2(5.5, 0.3, np.pi),
        from_s=5,
    )
    assert sprayer.states == ["treated"]


def test_a_withheld_weed_is_mapped_and_never_sprayed():
    sprayer = Sprayer().drive([Plant(WEED.position_m, WEED.radius_m, NO_CROP, withheld=True)])
    assert (sprayer.wet.area, sprayer.states) == (0, ["untrusted"])


@pytest.mark.parametrize("valves_report", [True, False])
@pytest.mark.parametrize(("stop_s", "state"), [(3.3, "missed"), (3.45, "partly_treated"), (3.6, "treated")])
def test_the_log_says_what_the_valves_did_when_an_estop_cuts_a_pulse(stop_s, state, valves_report):
    sprayer = Sprayer(latency_s=0.02, valves_report=valves_report)
    sprayer.drive([weed_at(3.6, 0.12, radius_m=0.06)], inhibited=lambda time_s: "e-stop" if time_s >= stop_s else "")
    (logged_m2,) = sprayer.weeder.log.rows("SELECT total(area_m2) FROM treatments").fetchone()
    assert sprayer.states == [state]
    assert logged_m2 == pytest.approx(sprayer.wet.area, rel=0.01)


def test_a_silent_valve_driver_holds_the_robot():
    sprayer = Sprayer().drive([], seconds=1)
    assert sprayer.weeder.hold is None
    sprayer.weeder.witness.reported = lambda *_: None
    assert sprayer.drive([], seconds=2, from_s=1, start=Pose2(1)).weeder.hold.text == "The valve driver is silent."


@pytest.mark.parametrize(("variance_m2", "least_gap_m"), [(1e-4, 0.02), (0.06**2, 0.14)])
def test_no_drop_lands_outside_the_boundary_or_in_a_hole(tmp_path, variance_m2, least_gap_m):
    field = shapely.box(-2, -5, 7, 0.3).difference(shapely.box(4, -0.3, 5, -0.1))
    weeds = [weed_at(x, y) for x in np.arange(2, 8, 0.3) for y in (-0.6, -0.2, 0.05, 0.26, 0.5)]
    sprayer = Sprayer(nozzles=30, margin_m=0.04, boundary=str(write_boundary(tmp_path / "field.json", field)))
    sprayer.drive(weeds, 9, fix=lambda pose, stamp_s: fix_at(pose.xy, stamp_s, variance_m2=variance_m2))
    assert field.buffer(-least_gap_m).contains(sprayer.wet)
    assert sprayer.states.count("treated") > 35
    assert "near_boundary" in sprayer.states


def test_with_a_boundary_and_no_fix_nothing_is_sprayed(tmp_path):
    boundary = str(write_boundary(tmp_path / "field.json", shapely.box(-2, -5, 9, 5)))
    assert Sprayer(boundary=boundary).drive([WEED]).wet.area == 0
    assert Sprayer(boundary=boundary).drive([WEED], fix=rtk).wet.area > 0
