"""The robot's nodes as real processes."""

import signal

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from helpers import OBSTACLE
from weed_core import decoding
from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED


def test_a_silent_camera_is_named_and_a_best_effort_one_is_heard(make_rig):
    rig = make_rig()
    assert rig.spin(60, lambda: rig.says("segmenter", f"No frame on {rig.namespace}/camera/image_raw for 2 s"))
    rig.ready().tick_until(lambda: rig.heard["segmentation/overlay"])
    mask = rig.heard["segmentation/mask"][-1]
    assert (mask.encoding, mask.width, mask.height, mask.header.frame_id) == ("mono8", 640, 480, "camera")


def test_the_segmenter_skips_to_the_newest_frame(make_rig):
    rig = make_rig().ready()
    rig.children["segmenter"].send_signal(signal.SIGSTOP)
    rig.heard["segmentation/mask"].clear()
    for _ in range(12):
        rig.tick(wait_s=0.01)
    rig.children["segmenter"].send_signal(signal.SIGCONT)
    assert rig.spin(30, lambda: rig.has("segmentation/mask", rig.stamp_s))
    assert len(rig.heard["segmentation/mask"]) < 6


def test_an_uncalibrated_camera_gives_no_grid_no_motion_and_advice(make_rig):
    rig = make_rig()
    rig.k = [0.0] * 9
    rig.tick_until(lambda: rig.says("mapper", "Calibrate it with") and rig.says("planner", "") and rig.heard["cmd_vel"])
    rig.goal(5)
    assert not any(rig.tick() for _ in range(5))
    assert not rig.heard["grid"]
    assert all(command == Twist() for command in rig.heard["cmd_vel"])


def test_a_late_pose_is_waited_for_and_taken_at_the_images_stamp(make_rig):
    rig = make_rig().ready()
    for _ in range(4):
        rig.stamp_s += 0.2
        rig.camera([(OBSTACLE, 1.5, 0, 0.2, 1)])
        assert rig.spin(30, lambda: rig.has("segmentation/mask", rig.stamp_s))
        assert not rig.spin(0.2, lambda: rig.has("grid", rig.stamp_s))
        # The robot is at the origin only at the image's stamp. The newest pose is half a metre to the left.
        rig.odometry(rig.stamp_s - 0.05, Pose2(0, -0.5))
        rig.odometry(rig.stamp_s + 0.05, Pose2(0, 0.5))
        assert rig.spin(30, lambda: rig.has("grid", rig.stamp_s))
    grid = decoding.grid_from_message(rig.heard["grid"][-1])
    assert grid.to_world(np.argwhere(grid.cells == BLOCKED)[:, ::-1]).mean(0) == pytest.approx([1.37, 0], abs=0.08)


def test_a_frame_out_of_order_is_dropped_and_the_map_stays(make_rig):
    rig = make_rig().ready()
    for _ in range(6):
        rig.tick(camera=False, wait_s=0)
        rig.camera([(OBSTACLE, 1.5, 0, 0.2, 1)])
        assert rig.spin(30, lambda: rig.has("grid", rig.stamp_s))
    rig.stamp_s -= 0.001
    rig.camera()
    assert rig.spin(30, lambda: rig.says("mapper", "stamped before the last"))
    assert rig.tick(wait_s=30)
    assert BLOCKED in rig.heard["grid"][-1].data


@pytest.mark.parametrize("lost", ["camera", "odometry", "segmenter", "mapper", "planner"])
def test_any_silence_stops_the_wheels_within_half_a_second(make_rig, lost):
    rig = make_rig().ready()
    rig.drive()
    if lost in rig.children:
        rig.children[lost].kill()
    for _ in range(4):
        rig.tick(camera=lost != "camera", odometry=lost != "odometry")
    assert rig.spin(30, lambda: rig.speed == 0)  # The clock stands still at 0.4 s.


@pytest.mark.parametrize("rate_hz", [5, 15, 30])
def test_at_any_frame_rate_it_gains_speed_gently_and_stops_on_the_goal(make_rig, rate_hz):
    rig = make_rig(rate_hz=rate_hz, moves=True).ready()
    rig.goal(2)
    speeds = []
    while not any(status.name == "arrived" for status in rig.heard["goal_status"]):
        assert rig.stamp_s < 60
        rig.tick(wait_s=5)
        rig.spin(0.01)
        speeds.append(rig.speed)
    assert max(speeds) > 0.7
    assert np.diff(speeds).max() * rate_hz < 1.3  # The body's limit is 1 m/s².
    assert rig.pose.x == pytest.approx(2, abs=0.25)


def test_on_a_real_clock_it_starts_disarmed_obeys_the_estop_and_ends_with_zero(make_rig):
    rig = make_rig(sim_time=False, armed=False).ready()
    arm = rig.node.create_client(SetBool, "arm")
    assert arm.wait_for_service(30)

    def call_arm():
        reply = arm.call_async(SetBool.Request(data=True))
        assert rig.spin(30, reply.done)
        return reply.result().success

    rig.goal(5)
    for _ in range(10):
        rig.tick()
    assert all(command == Twist() for command in rig.heard["cmd_vel"])
    assert call_arm()
    rig.drive()
    assert rig.spin(30, lambda: rig.speed == 0)  # Nothing ticks, so only the steady clock can notice.
    rig.drive()
    rig.send["estop"](Bool(data=True))
    rig.tick_until(lambda: rig.says("safety", "e-stop") and rig.speed == 0)
    assert not call_arm()


def test_ctrl_c_leaves_zero_on_the_wire(make_rig):
    rig = make_rig().ready()
    rig.drive()
    for child in rig.children.values():
        child.send_signal(signal.SIGINT)
    assert [child.wait(30) for child in rig.children.values()] == [0] * 4
    assert rig.spin(10, lambda: rig.heard["cmd_vel"][-1] == Twist())


def test_bad_goals_fail_by_name_and_the_planner_lives_on(make_rig):
    rig = make_rig().ready()
    for x, frame, words in ((np.nan, "odom", "not a finite"), (1, "nowhere", "'nowhere'")):
        rig.goal(x, frame)
        rig.tick_until(lambda words=words: any(words in status.message for status in rig.heard["goal_status"]))
        assert rig.heard["goal_status"][-1].name == "bad_goal"
    rig.goal(3, "base_link")
    rig.tick_until(lambda: rig.speed > 0)


def test_a_bad_parameter_ends_the_node_with_a_message(make_rig):
    rig = make_rig()
    assert rig.start("safety", {"body": {"max_speed_mps": 50.0}}).wait(60) == 2
    assert "body.max_speed_mps" in (rig.folder / "safety.log").read_text()


def test_an_estop_that_was_latched_before_the_start_forbids_arming(make_rig):
    rig = make_rig()
    rig.children["safety"].kill()
    rig.send["estop"](Bool(data=True))
    rig.children["safety"] = rig.start("safety", {"safety": {"armed": True}})
    rig.tick_until(lambda: rig.says("safety", "e-stop"))
    rig.goal(5)
    for _ in range(10):
        rig.tick()
    assert all(command == Twist() for command in rig.heard["cmd_vel"])


def test_odometry_that_comes_back_somewhere_else_disarms(make_rig):
    rig = make_rig().ready()
    rig.drive()
    for _ in range(6):
        rig.tick(odometry=False, wait_s=0.02)
    rig.pose = Pose2(0, 3)
    rig.tick_until(lambda: rig.says("safety", "the odometry jumped"))
    assert rig.speed == 0
