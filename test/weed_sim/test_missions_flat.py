"""Whole missions on flat ground, with true masks in place of Gazebo and the network."""

import pytest

from flat_world import FlatWorld
from weed_core.causes import Cause
from weed_core.geometry import Pose2
from weed_sim.rigs import RATES_HZ
from weed_sim.timing import Timing

pytestmark = pytest.mark.slow
FLOW_L_PER_S = 0.001
SMALL_FIELD = "row_length_m=5", "rows=4", "people=0"


def world(folder, *arguments):
    folder.mkdir(exist_ok=True)
    return FlatWorld(folder, *arguments)


@pytest.mark.parametrize("seed", range(4))
def test_someone_who_steps_out_from_behind_a_shelf_is_never_nearer_than_30_cm(tmp_path, seed):
    small = "camera.width_px=320", "camera.height_px=240"
    result = world(tmp_path, "hall-crossing", seed, "people_from_cover=true", *small).run().referee.result()
    assert result["success"]
    assert result["min_person_gap_m"] >= 0.3


def test_a_job_with_a_refill_and_a_power_cut_treats_what_an_unbroken_one_does(tmp_path):
    whole = world(tmp_path / "whole", "field", 0, *SMALL_FIELD).run().referee.result()
    broken = world(
        tmp_path / "broken", "field", 0, *SMALL_FIELD, f"boom.tank_l={0.7 * whole['valve_s'] * FLOW_L_PER_S}"
    )
    broken.run(lambda: broken.pose.x > 2.5)
    broken.coast(1.5)
    broken.start()
    broken.run(lambda: broken.planner.problem and broken.planner.problem.cause is Cause.TANK)
    assert not broken.referee.reason
    broken.coast(1.5)
    broken.weeder.refill()
    broken.planner.supplies.tank = broken.weeder.tank
    broken.planner.pause(False)
    result = broken.run().referee.result()
    assert (result["success"], result["weeds_sprayed_twice"]) == (True, 0)
    assert result["weeds_treated"] >= whole["weeds_treated"] - 1 > 20
    assert broken.weeder.log.use.litres == pytest.approx(result["valve_s"] * FLOW_L_PER_S, rel=0.03)


@pytest.mark.parametrize("rate_hz", [5, 10])
def test_a_robot_that_is_parked_beside_its_line_joins_it_without_swinging(tmp_path, rate_hz):
    field = world(tmp_path, "field", 0, *SMALL_FIELD, f"camera.rate_hz={rate_hz}")
    field.pose @= Pose2(0, 0.25)
    field.start()
    field.run(lambda: field.pose.x > 1.5)
    assert not field.referee.reason
    assert max(abs(pose.yaw) for _, pose, _ in field.referee.track) < 0.35


def test_a_hoe_cuts_weeds_and_no_crop(tmp_path):
    result = world(tmp_path, "hoe", 1, *SMALL_FIELD).run().referee.result()
    assert (result["success"], result["crops_hoed"]) == (True, 0)
    assert result["weeds_cut"] > 0.4 * result["weeds_total"]


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_gazebo_can_keep_nearly_any_frame_rate(rate_hz):
    timing = Timing.nearest(rate_hz)
    assert timing.frame_s * rate_hz == pytest.approx(1, abs=0.02)
    assert int(1e9 / timing.rates_hz()["frame_rate_hz"]) == round(1e9 * timing.frame_s)
