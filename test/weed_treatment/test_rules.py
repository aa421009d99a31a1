"""Each reason for which the weeder holds back, in a scene where nothing else would."""

import pytest

from sprayer import NO_CROP, VIEW_M, Sprayer, rtk, weed_at
from weed_core.causes import Cause
from weed_core.geometry import Pose2
from weed_core.robot import DRY_RUN, Plant, Velocity
from weed_treatment.weeder import Sight

WEED = weed_at(3.6, 0.12)


def seen_between(first_s, last_s, plant=WEED):
    return lambda time_s: [plant] * bool(first_s <= time_s <= last_s)


def test_a_weed_that_one_frame_alone_shows_is_not_even_logged():
    sprayer = Sprayer().drive(seen_between(2.95, 3.05), seconds=4)
    assert (sprayer.wet.area, sprayer.states) == (0, [])


def test_a_weed_that_is_no_longer_seen_from_nearer_is_not_sprayed():
    sprayer = Sprayer().drive(seen_between(0.25, 0.45), seconds=4.5)
    assert (sprayer.wet.area, sprayer.states) == (0, ["missed"])


def test_a_weed_that_is_half_beyond_the_booms_end_is_left_whole():
    assert Sprayer().drive([weed_at(3.6, 0.25, radius_m=0.05)], seconds=4).wet.area == 0


def test_a_crop_that_only_the_last_frame_misses_stays_protected():
    def plants(time_s):
        return [Plant(WEED.position_m, WEED.radius_m, NO_CROP) if time_s > 2.95 else weed_at(3.6, 0.12, [3.6, 0.13])]

    assert Sprayer().drive(plants, seconds=4).wet.area == 0


def test_a_weed_that_passes_while_the_nozzles_are_shut_is_never_marked_as_sprayed():
    sprayer = Sprayer().drive([WEED], seconds=3.55, inhibited="A person is near.")
    assert sprayer.states == ["waiting"]


def test_an_empty_tank_holds_the_robot_and_a_dry_run_takes_nothing_from_it():
    def sprayer():
        return Sprayer(tank_l=1e-4, job={"nozzle_flow_l_per_min": 1.0})

    assert sprayer().drive([WEED], seconds=4).weeder.hold.cause is Cause.TANK
    assert sprayer().drive([WEED], seconds=4, inhibited=DRY_RUN).weeder.tank == 1


def test_weeds_that_were_seen_before_the_odometry_jumped_are_forgotten():
    sprayer = Sprayer().drive([WEED], seconds=3.2)
    assert sprayer.drive([], seconds=6, from_s=3.2, start=Pose2(0.9)).wet.area == 0


@pytest.mark.parametrize(("stamp_s", "sprays"), [(3.3, True), (1.0, False)])
def test_weeds_that_were_seen_before_the_clock_jumped_back_are_forgotten(stamp_s, sprays):
    weeder = Sprayer().drive([WEED], seconds=3.3).weeder
    pose = Pose2(3.3)
    assert bool(weeder.update(Sight(stamp_s, pose, Velocity(1, 0), [], pose.apply(VIEW_M)))) == sprays


def test_a_resumed_job_treats_nothing_until_it_knows_where_its_treated_weeds_are(tmp_path):
    Sprayer(tmp_path / "f.db").drive([WEED], seconds=4, fix=rtk).close()
    resumed = Sprayer(tmp_path / "f.db")
    marks = resumed.weeder.log.rows("SELECT * FROM coverage").fetchall()
    resumed.drive([weed_at(3.6, 10)], seconds=4, from_s=100, start=Pose2(0, 10))
    assert (resumed.wet.area, resumed.states) == (0, ["treated"])
    assert resumed.weeder.log.rows("SELECT * FROM coverage").fetchall() == marks


def test_no_pulse_leaves_for_a_weed_that_could_not_be_logged(tmp_path):
    weeder = Sprayer(tmp_path / "f.db").drive([WEED], seconds=3.1).weeder
    weeder.log.rows("CREATE TABLE debts (job REFERENCES jobs DEFERRABLE INITIALLY DEFERRED)")
    weeder.log.commit()
    weeder.log.rows("PRAGMA foreign_keys = ON")
    weeder.log.rows("INSERT INTO debts VALUES (-1)")  # So the commit fails, and nothing before it.
    pose = Pose2(3.3)
    assert weeder.update(Sight(3.3, pose, Velocity(1, 0), [], pose.apply(VIEW_M))) == []
    assert weeder.hold.cause is Cause.DISK
