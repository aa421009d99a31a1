"""The four robot nodes as real processes, with this test as camera, base and clock."""

import itertools
import signal
import time

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from helpers import MOUNT, OBSTACLE, linear_model, scene
from weed_bringup.graph import Node, write_parameters
from weed_bringup.runner import node_command
from weed_core import processes
from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, SENSOR

PACKAGES = {"segmenter": "weed_perception", "mapper": "weed_perception", "planner": "weed_nav", "safety": "weed_nav"}
CALIBRATED = [230.0, 0, 319.5, 0, 230.0, 239.5, 0, 0, 1]
namespaces = (f"/robot_{number}" for number in itertools.count())


class Rig:
    def __init__(self, folder, sim_time=True, armed=True):
        self.folder, self.namespace = folder, next(namespaces)
        self.context = rclpy.Context()
        rclpy.init(context=self.context)
        self.node = rclpy.create_node("rig", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.sim_time, self.stamp_s, self.k, self.rng = sim_time, 1.0, CALIBRATED, np.random.default_rng(0)
        heard = {
            "cmd_vel": Twist,
            "cmd_vel_applied": TwistStamped,
            "grid": OccupancyGrid,
            "segmentation/mask": Image,
            "segmentation/overlay": Image,
            "goal_status": DiagnosticStatus,
            "/diagnostics": DiagnosticArray,
        }
        self.heard = {topic: [] for topic in heard}
        for topic, kind in heard.items():
            self.node.create_subscription(kind, topic, self.heard[topic].append, 100)
        sent = {"camera/image_raw": Image, "camera/camera_info": CameraInfo, "odom": Odometry}
        self.send = {topic: self.node.create_publisher(kind, topic, SENSOR).publish for topic, kind in sent.items()}
        for topic, kind in {"/clock": Clock, "goal_pose": PoseStamped, "estop": Bool, "/tf_static": TFMessage}.items():
            self.send[topic] = self.node.create_publisher(kind, topic, LATCHED).publish
        mount = messages.transform_to_message(MOUNT, messages.header(0, "base_link"), "camera")
        self.send["/tf_static"](TFMessage(transforms=[mount]))
        # Blue is floor and red is an obstacle.
        model = linear_model(folder / "model.onnx", [[0, 0, 1], [1, 0, 0]], [0, 0], ["floor", "obstacle"])
        settings = {"segmenter": {"model": str(model)}, "safety": {"safety": {"armed": armed}}}
        self.children = {name: self.start(name, settings.get(name, {})) for name in PACKAGES}

    def start(self, name, settings):
        node = Node(PACKAGES[name], name, self.folder / f"{name}.yaml")
        write_parameters(node.parameters, settings | {"use_sim_time": self.sim_time})
        return processes.start([*node_command(node), "-r", f"__ns:={self.namespace}"], self.folder / f"{name}.log", {})

    def close(self):
        processes.stop(list(self.children.values()))
        self.context.shutdown()

    def spin(self, seconds, until=lambda: False):
        deadline = time.monotonic() + seconds
        while not until() and time.monotonic() < deadline:
            self.executor.spin_once(0.01)
        return until()

    def camera(self, things=(), pose=None):
        rgb = np.uint8([[0, 0, 120], [120, 0, 0]])[(scene(pose, things) == OBSTACLE).astype(int)]
        rgb[..., 1] = self.rng.integers(0, 255, (12, 16)).repeat(40, 0).repeat(40, 1)
        header = messages.header(self.stamp_s, "camera")
        self.send["camera/camera_info"](CameraInfo(header=header, width=640, height=480, k=np.float64(self.k)))
        self.send["camera/image_raw"](messages.image_to_message(rgb, header))

    def odometry(self, stamp_s, pose=None):
        message = Odometry(header=messages.header(stamp_s, "odom"), child_frame_id="base_link")
        message.pose.pose = messages.pose_to_message((pose or Pose2()).transform())
        self.send["odom"](message)

    def tick(self, camera=True, odometry=True, wait_s=0.3):
        self.stamp_s = round(self.stamp_s + 0.1, 3) if self.sim_time else time.time()
        self.send["/clock"](Clock(clock=messages.header(self.stamp_s).stamp))
        if odometry:
            self.odometry(self.stamp_s)
        if camera:
            self.camera()
        return self.spin(wait_s, lambda: self.has("cmd_vel_applied", self.stamp_s))

    def has(self, topic, stamp_s):
        return any(abs(messages.seconds(message.header.stamp) - stamp_s) < 1e-4 for message in self.heard[topic][-20:])

    def tick_until(self, condition, **options):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, {log.name: log.read_text() for log in self.folder.glob("*.log")}
            self.tick(**options)
            self.spin(0.02)

    def goal(self, x, frame="odom"):
        goal = PoseStamped(header=messages.header(0, frame))
        goal.pose.position.x = float(x)
        self.send["goal_pose"](goal)

    def ready(self):
        self.tick_until(lambda: self.has("cmd_vel_applied", self.stamp_s))
        return self

    def drive(self):
        self.goal(5)
        self.tick_until(lambda: self.speed > 0.3)

    @property
    def speed(self):
        return self.heard["cmd_vel"][-1].linear.x

    def says(self, name, words):
        statuses = (status for message in self.heard["/diagnostics"] for status in message.status)
        return any(status.name == f"{self.namespace}/{name}" and words in status.message for status in statuses)


@pytest.fixture
def make_rig(tmp_path):
    rigs = []
    yield lambda **options: rigs.append(Rig(tmp_path, **options)) or rigs[-1]
    for rig in rigs:
        rig.close()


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
    grid = messages.grid_from_message(rig.heard["grid"][-1])
    assert grid.to_world(np.argwhere(grid.cells == BLOCKED)[:, ::-1]).mean(0) == pytest.approx([1.37, 0], abs=0.08)


@pytest.mark.parametrize("lost", ["camera", "odometry", "segmenter", "mapper", "planner"])
def test_any_silence_stops_the_wheels_within_half_a_second(make_rig, lost):
    rig = make_rig().ready()
    rig.drive()
    if lost in rig.children:
        rig.children[lost].kill()
    for _ in range(4):
        rig.tick(camera=lost != "camera", odometry=lost != "odometry")
    assert rig.spin(30, lambda: rig.speed == 0)  # The clock stands still at 0.4 s.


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
