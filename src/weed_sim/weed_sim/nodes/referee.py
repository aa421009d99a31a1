"""Hands out the mission, moves the people, judges the run, and records it."""

import time
from collections import OrderedDict
from pathlib import Path

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from gz.msgs import image_pb2, odometry_pb2, pose_pb2, twist_pb2
from nav_msgs.msg import OccupancyGrid, Odometry
from nav_msgs.msg import Path as PathMessage
from sensor_msgs.msg import CameraInfo, Image, Imu
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from weed_core.encodings import mask_from_image
from weed_core.files import write_json
from weed_core.geometry import Pose2
from weed_core.images import Pixels
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, StageNode, run
from weed_core.ros.recorder import Recorder
from weed_msgs.msg import Classes, People
from weed_sim import gazebo
from weed_sim.localiser import NoisyFix, draw_map
from weed_sim.referee import Referee
from weed_sim.report import write_report
from weed_sim.scenario import RefereeSettings
from weed_sim.world.layout import make_layout
from weed_sim.world.sdf import label_table

READY_WITHIN_S = 60.0
LABELS, ROBOT, ODOMETRY = "/truth/labels_map", "/model/robot/pose", "/odom"
RECORDED = {
    "camera/image_raw": (Image, False),
    "camera/camera_info": (CameraInfo, False),
    "odom": (Odometry, False),
    "imu": (Imu, False),
    "/tf": (TFMessage, False),
    "/tf_static": (TFMessage, True),
    "map": (OccupancyGrid, True),
    "goal_pose": (PoseStamped, False),
    "segmentation/classes": (Classes, True),
    "segmentation/mask": (Image, False),
    "people": (People, False),
    "grid": (OccupancyGrid, True),
    "plan": (PathMessage, False),
    "local_plan": (PathMessage, False),
    "cmd_vel": (Twist, False),
    "goal_status": (DiagnosticStatus, True),
    "/diagnostics": (DiagnosticArray, False),
}


class RefereeNode(StageNode[RefereeSettings]):
    def __init__(self) -> None:
        super().__init__("referee", RefereeSettings)
        scenario, self.out = self.settings.scenario, Path(self.settings.out)
        self.layout = make_layout(scenario)
        self.referee = Referee(scenario, self.layout, self.settings.body)
        self.fix = NoisyFix(scenario.seed)
        self.labels: OrderedDict[float, Pixels] = OrderedDict()
        self.classes: list[str] = []
        self.odometry: dict[float, Pose2] = {}
        self.world_from_odom = self.layout.start
        self.plan = np.empty((0, 2))
        self.robot_ready, self.began_wall_s = False, 0.0
        self.recorder = Recorder(self, self.out / "bag", RECORDED)

        self.goals = self.create_publisher(PoseStamped, "goal_pose", LATCHED)
        self.transforms = self.create_publisher(TFMessage, "/tf", 10)
        self.judged = self.create_publisher(Header, "referee/judged", 10)
        if scenario.map:
            known_map = messages.grid_to_message(draw_map(self.layout), Header(frame_id="map"))
            self.create_publisher(OccupancyGrid, "map", LATCHED).publish(known_map)
        self.create_subscription(Classes, "segmentation/classes", self.on_classes, LATCHED)
        self.create_subscription(Image, "segmentation/mask", self.on_mask, 20)
        self.create_subscription(PathMessage, "plan", self.on_plan, 1)
        self.create_subscription(TwistStamped, "cmd_vel_applied", self.on_command, 10)
        self.create_subscription(DiagnosticStatus, "goal_status", self.on_status, LATCHED)

        self.gazebo = gazebo.Gazebo()
        self.walkers = {f"/model/person_{index}/pose": walker for index, walker in enumerate(self.referee.walkers)}
        self.legs = [
            self.gazebo.node.advertise(topic.replace("pose", "cmd_vel"), twist_pb2.Twist) for topic in self.walkers
        ]
        for topic in (*self.walkers, ROBOT):
            self.gazebo.subscribe(topic, pose_pb2.Pose)
        self.gazebo.subscribe(ODOMETRY, odometry_pb2.Odometry)
        self.gazebo.subscribe(LABELS, image_pb2.Image, self.create_guard_condition(self.read_truth).trigger)
        self.report(None)

    def on_classes(self, message: Classes) -> None:
        self.classes = message.names

    def on_plan(self, message: PathMessage) -> None:
        self.plan = messages.path_from_message(message)

    def on_command(self, message: TwistStamped) -> None:
        self.referee.commanded(messages.velocity_from_message(message.twist))
        self.robot_ready |= bool(message.header.frame_id)

    def on_status(self, status: DiagnosticStatus) -> None:
        if status.name == "arrived":
            self.referee.robot_says_arrived()
        elif status.level == DiagnosticStatus.ERROR:
            self.referee.end(f"{status.name}: {status.message}")

    def on_mask(self, message: Image) -> None:
        self.read_truth()
        label, classes = self.labels.pop(round(messages.seconds(message.header.stamp), 3), None), self.layout.classes
        if label is not None and self.classes and self.referee.start_s is not None:
            other = len(classes)  # A class that this world does not have is a miss.
            table = [classes.index(name) if name in classes else other for name in self.classes]
            self.referee.scores.add(
                label, cv2.LUT(mask_from_image(message), np.array(table + [other] * (256 - len(table)), np.uint8))
            )

    def read_truth(self) -> None:
        for topic, message in self.gazebo.drain():
            stamp_s = round(gazebo.stamp_s(message), 3)
            if topic in self.walkers:
                self.walkers[topic].position_m = np.array([message.position.x, message.position.y])
            elif topic == ROBOT:
                if round(stamp_s * 100) % 2 == 0:
                    self.referee.move(stamp_s, Pose2.from_transform(gazebo.transform(message)))
            elif topic == ODOMETRY:
                self.odometry = {stamp_s: Pose2.from_transform(gazebo.transform(message.pose))}
            else:
                self.labels[stamp_s] = cv2.LUT(gazebo.pixels(message)[..., 0], label_table(self.layout.classes))
                if len(self.labels) > 20:
                    self.labels.popitem(last=False)
                self.judge_frame(stamp_s)

    def judge_frame(self, stamp_s: float) -> None:
        referee = self.referee
        for odometry_s, odom_from_base in self.odometry.items():
            lag_s = referee.stamp_s - odometry_s
            base_from_odom = odom_from_base.driven(*referee.velocity, lag_s).inverse()
            self.world_from_odom = referee.pose @ base_from_odom
            if self.settings.scenario.map:
                map_from_odom = (self.fix(referee.pose) @ base_from_odom).transform()
                transform = messages.transform_to_message(map_from_odom, messages.header(stamp_s, "map"), "odom")
                self.transforms.publish(TFMessage(transforms=[transform]))
        if referee.start_s is None and self.robot_ready and self.goals.get_subscription_count() > 1:
            self.begin(stamp_s)
        elif referee.start_s is None and stamp_s > READY_WITHIN_S:
            referee.end("the robot never answered a frame")
        velocities = referee.frame(self.world_from_odom.apply(self.plan))
        for legs, walker, velocity in zip(self.legs, referee.walkers, velocities, strict=True):
            forward, left = Pose2(yaw=-walker.crossing.start.yaw).apply(velocity)
            legs.publish(twist_pb2.Twist(linear={"x": forward, "y": left}))
        self.finished = referee.reason is not None
        self.judged.publish(messages.header(stamp_s, "world"))

    def begin(self, stamp_s: float) -> None:
        """Without a map, the goal is given as seen from the start, which is where odometry has its origin."""
        self.referee.begin()
        self.began_wall_s = time.monotonic()
        frame, origin = ("map", Pose2()) if self.settings.scenario.map else ("odom", self.layout.start)
        goal = Pose2(*origin.inverse().apply(self.layout.goal))
        self.goals.publish(
            PoseStamped(header=messages.header(stamp_s, frame), pose=messages.pose_to_message(goal.transform()))
        )

    def close(self) -> None:
        self.gazebo.close()
        self.referee.end("interrupted")
        result = {"scenario": self.settings.name, "seed": self.settings.scenario.seed, **self.referee.result()}
        result["realtime"] = self.settings.realtime
        result["real_time_factor"] = result["sim_time_s"] / (time.monotonic() - self.began_wall_s)
        self.recorder.close()
        write_json(self.out / "result.json", result)
        write_report(self.out, result, self.referee, self.classes, self.get_namespace())
        self.get_logger().info(f"Mission over: {result['reason']}. Report: {self.out / 'report.html'}")


def main() -> None:
    run(RefereeNode)
