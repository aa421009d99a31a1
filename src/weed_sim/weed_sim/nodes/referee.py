"""Hands out the mission, moves the people, judges the run, and records it."""

import json
import math
import time
from collections import Counter, OrderedDict
from pathlib import Path

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage
from sensor_msgs.msg import Image, NavSatFix, NavSatStatus
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from weed_core import decoding
from weed_core.earth import Plane
from weed_core.encodings import mask_from_image
from weed_core.files import write_json
from weed_core.geometry import Pose2
from weed_core.images import Pixels, write_image
from weed_core.processes import RESTART, SIGNAL_FILE
from weed_core.robot import Velocity
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, StageNode, run
from weed_core.ros.recorder import Recorder
from weed_core.ros.topics import RECORDED
from weed_core.rows import mode_shares
from weed_data.labels.reader import DESCRIPTION_FILE
from weed_data.recording import name_of
from weed_msgs.msg import Classes, Hoe, Nozzles, Rows
from weed_sim import faults, localiser
from weed_sim.gazebo import bindings
from weed_sim.gazebo import client as gazebo
from weed_sim.gazebo.optics import Optics
from weed_sim.nodes.attendant import Attendant
from weed_sim.referee.judge import Referee
from weed_sim.referee.report import write_report
from weed_sim.scenario import RefereeSettings
from weed_sim.world import make_layout
from weed_sim.world.sdf import label_table, random_sun
from weed_treatment.valves.report import as_pulses

image_pb2 = bindings.messages("image")
odometry_pb2 = bindings.messages("odometry")
pose_pb2 = bindings.messages("pose")
twist_pb2 = bindings.messages("twist")

READY_WITHIN_S = 60.0
LIGHT_CHANGE_S = 8.0
LIGHT_STEP_S = 0.5
JUDGED_EVERY_STEPS = 2
MINUTE_S = 60.0
LABELS, ROBOT, ODOMETRY, WHEELS = "/truth/labels_map", "/model/robot/pose", "/odom", "/cmd_vel"


class RefereeNode(StageNode[RefereeSettings]):
    def __init__(self) -> None:
        super().__init__("referee", RefereeSettings)
        scenario, self.out = self.settings.scenario, Path(self.settings.out)
        self.layout = make_layout(scenario, self.settings.body.track_m)
        self.timing = scenario.camera.timing
        self.referee = Referee(scenario, self.layout, self.settings.body, self.settings.boom, self.settings.hoe)
        spread = [localiser.RTK_SPREAD_M] * 2 if scenario.is_field else localiser.FIX_SPREAD
        self.fix_error = localiser.Wander(scenario.seed, spread, self.timing.frame_s)
        self.attendant = Attendant(self) if scenario.is_field and not self.settings.has_operator else None
        self.has_stalled = False
        self.faults, self.optics = faults.Faults(scenario.fault), Optics(scenario.camera, scenario.seed)
        self.label_ids, self.mask_ids = label_table(self.layout.classes), np.zeros(256, np.uint8)
        self.labels: OrderedDict[float, Pixels] = OrderedDict()
        self.classes: list[str] = []
        self.odometry: dict[float, Pose2] = {}
        self.world_from_odom = self.layout.start
        self.plan = np.empty((0, 2))
        self.modes: Counter[str] = Counter()
        self.robot_ready, self.began_wall_s = False, 0.0
        self.recorder = Recorder(self, self.out / "bag", RECORDED)
        self.create_publisher(String, "robot_settings", LATCHED).publish(String(data=self.settings.robot))

        if scenario.keep_labels:
            (self.out / "labels").mkdir()
            write_json(self.out / "labels" / DESCRIPTION_FILE, {"classes": self.layout.classes})
        self.goals = self.create_publisher(PoseStamped, "goal_pose", LATCHED)
        self.transforms = self.create_publisher(TFMessage, "/tf", 10)
        self.judged = self.create_publisher(Header, "referee/judged", 10)
        if scenario.is_field:
            self.plane, self.fixes = Plane(*localiser.ORIGIN), self.create_publisher(NavSatFix, "fix", 10)
            self.valves = self.create_publisher(Nozzles, "valves", 50)
            self.create_subscription(Nozzles, "nozzles", self.on_nozzles, 20)
            self.create_subscription(Hoe, "hoe", self.on_hoe, 20)
        if scenario.map:
            known_map = messages.grid_to_message(localiser.draw_map(self.layout), Header(frame_id="map"))
            self.create_publisher(OccupancyGrid, "map", LATCHED).publish(known_map)
        self.create_subscription(Classes, "segmentation/classes", self.on_classes, LATCHED)
        self.create_subscription(Image, "segmentation/mask", self.on_mask, 20)
        self.create_subscription(Rows, "rows", lambda rows: self.modes.update([rows.mode]), 20)
        self.create_subscription(PathMessage, "plan", self.on_plan, 1)
        self.create_subscription(TwistStamped, "cmd_vel_applied", self.on_command, 10)
        self.create_subscription(DiagnosticStatus, "goal_status", self.on_status, LATCHED)

        self.gazebo = gazebo.Gazebo(self.timing)
        self.walkers = {f"/model/person_{index}/pose": walker for index, walker in enumerate(self.referee.walkers)}
        self.legs = [
            self.gazebo.node.advertise(topic.replace("pose", "cmd_vel"), twist_pb2.Twist) for topic in self.walkers
        ]
        wake = self.create_guard_condition(self.read_truth).trigger
        for topic in (*self.walkers, ROBOT):
            self.gazebo.subscribe(topic, pose_pb2.Pose)
        self.gazebo.subscribe(WHEELS, twist_pb2.Twist)
        self.clock_topic = LABELS if scenario.has_labels else ODOMETRY
        self.gazebo.subscribe(ODOMETRY, odometry_pb2.Odometry, (lambda: None) if scenario.has_labels else wake)
        self.gazebo.subscribe(LABELS, image_pb2.Image, wake)
        self.report(None)

    def on_classes(self, message: Classes) -> None:
        """A class that this world does not have is a miss. A model's ground is the world's, whatever its name."""
        self.classes, own = message.names, self.layout.classes
        self.mask_ids[:] = len(own)
        self.mask_ids[: len(self.classes)] = [own.index(name) if name in own else len(own) for name in self.classes]
        self.mask_ids[0] *= self.classes[0] not in ("soil", "floor", "turf")

    def on_nozzles(self, message: Nozzles) -> None:
        """One that answers no frame closes the valves at once."""
        spray = self.referee.spray
        offset_s = self.faults.clock_offset_s
        now_s = self.now_s() - offset_s
        if message.header.frame_id:
            stamp_s = decoding.seconds(message.header.stamp) - offset_s
            stamp_s += offset_s * (stamp_s > now_s - offset_s / 2)  # Its frame is from before the clock jumped.
            spray.command(stamp_s, decoding.pulses_from_message(message), now_s if self.settings.realtime else 0.0)
        else:
            spray.command(now_s, [])
        done = as_pulses(spray.driver.take_openings(), spray.driver.now_s)
        if self.settings.reports_valves:
            header = messages.header(spray.driver.now_s + offset_s)
            report = messages.pulses_to_message(done, set(), spray.boom.nozzles, header)
            report.inhibited = spray.driver.fault
            self.valves.publish(report)

    def on_hoe(self, message: Hoe) -> None:
        if self.referee.hoeing:
            self.referee.hoeing.command(self.now_s() - self.faults.clock_offset_s, message.lowered, message.side_shift)

    def on_plan(self, message: PathMessage) -> None:
        self.plan = decoding.path_from_message(message)

    def on_command(self, message: TwistStamped) -> None:
        self.referee.commanded(decoding.velocity_from_message(message.twist))
        self.robot_ready |= bool(message.header.frame_id)

    def on_status(self, status: DiagnosticStatus) -> None:
        if status.name == "driving" and self.settings.has_operator and self.referee.start_s is None:
            self.begin()
        elif status.name == "arrived":
            self.referee.robot_says_arrived()
        elif status.level == DiagnosticStatus.ERROR and not (self.referee.may_stop or self.settings.has_operator):
            self.referee.end(f"{status.name}: {status.message}")

    def on_mask(self, message: Image) -> None:
        self.read_truth()
        label = self.labels.pop(round(decoding.seconds(message.header.stamp) - self.faults.clock_offset_s, 3), None)
        if label is not None and self.classes and self.referee.start_s is not None:
            self.referee.scores.add(label, cv2.LUT(mask_from_image(message), self.mask_ids))

    def read_truth(self) -> None:
        for topic, message in self.gazebo.drain():
            stamp_s = round(gazebo.stamp_s(message), 3)
            if topic in self.walkers:
                self.walkers[topic].position_m = np.array([message.position.x, message.position.y])
            elif topic == ROBOT:
                if self.timing.is_every(JUDGED_EVERY_STEPS, stamp_s):
                    self.referee.move(stamp_s, Pose2.from_transform(gazebo.transform(message)))
            elif topic == WHEELS:
                self.referee.wheels_told(stamp_s, Velocity(message.linear.x, message.angular.z))
            elif topic == ODOMETRY:
                self.odometry = {stamp_s: Pose2.from_transform(gazebo.transform(message.pose))}
            else:
                self.labels[stamp_s] = cv2.LUT(self.optics.labels(gazebo.pixels(message)), self.label_ids)
                if self.settings.scenario.keep_labels:
                    write_image(self.out / "labels" / f"{name_of(stamp_s)}.png", self.labels[stamp_s])
                if len(self.labels) > 20:
                    self.labels.popitem(last=False)
            if topic == self.clock_topic and self.timing.is_frame(stamp_s):
                self.judge_frame(stamp_s)

    def judge_frame(self, stamp_s: float) -> None:
        referee, scenario = self.referee, self.settings.scenario
        self.inject(stamp_s)
        head = messages.header(stamp_s + self.faults.clock_offset_s, "map")
        for odometry_s, odom_from_base in self.odometry.items():
            base_from_odom = odom_from_base.driven(*referee.velocity, referee.stamp_s - odometry_s).inverse()
            self.world_from_odom = referee.pose @ base_from_odom
            if scenario.map:
                map_from_odom = (Pose2(*(referee.pose + self.fix_error())) @ base_from_odom).transform()
                transform = messages.transform_to_message(map_from_odom, head, self.settings.frame_prefix + "odom")
                self.transforms.publish(TFMessage(transforms=[transform]))
        if scenario.is_field:
            self.publish_fix(stamp_s, head)
        if scenario.changing_light and (stamp_s + 1e-6) % LIGHT_STEP_S < self.timing.frame_s:
            self.change_light(stamp_s)
        if self.settings.has_operator:
            self.recorder.is_paused = referee.start_s is None or referee.reason is not None
        else:
            self.give_orders(stamp_s)
        velocities = referee.frame(self.world_from_odom.apply(self.plan))
        for legs, walker, velocity in zip(self.legs, referee.walkers, velocities, strict=True):
            forward, left = Pose2(yaw=-walker.crossing.start.yaw).apply(velocity)
            legs.publish(twist_pb2.Twist(linear={"x": forward, "y": left}))
        self.finished = referee.reason is not None and not self.settings.has_operator
        self.judged.publish(messages.header(stamp_s, "world" if referee.fault_s is None else "fault"))

    def give_orders(self, stamp_s: float) -> None:
        is_heard = self.attendant.is_heard if self.attendant else self.goals.get_subscription_count() > 1
        if self.referee.start_s is not None:
            if self.attendant:
                self.attendant.attend(stamp_s, self.referee.standing_s)
        elif self.robot_ready and is_heard:
            self.begin()
            self.send_off(stamp_s)
        elif stamp_s > READY_WITHIN_S:
            self.referee.end("the robot never answered a frame")

    def publish_fix(self, stamp_s: float, head: Header) -> None:
        referee = self.referee
        here_m = referee.pose.driven(*referee.velocity, stamp_s - referee.stamp_s).xy + self.fix_error()
        variance_m2 = localiser.RTK_SPREAD_M**2
        if self.faults.is_on("fix-jump"):
            here_m += faults.FIX_JUMP_M
            variance_m2 = faults.FIX_JUMP_VARIANCE_M2
        fix = NavSatFix(header=Header(stamp=head.stamp), status=NavSatStatus(status=NavSatStatus.STATUS_GBAS_FIX))
        ((fix.longitude, fix.latitude),) = self.plane.to_degrees(here_m).tolist()
        fix.position_covariance = np.eye(3).ravel() * variance_m2
        fix.position_covariance_type = NavSatFix.COVARIANCE_TYPE_DIAGONAL_KNOWN
        if not self.faults.is_on("fix-loss"):
            self.fixes.publish(fix)

    def inject(self, stamp_s: float) -> None:
        """Begin the scenario's fault once the robot is well under way. The bridge acts on messages."""
        referee, fault = self.referee, self.faults.fault
        under_way = math.dist(referee.pose.xy, self.layout.start.xy) > faults.AFTER_M and referee.moving
        if fault != "none" and referee.fault_s is None and under_way:
            referee.fault_s, self.faults.active = stamp_s, True
            self.has_stalled = fault == "cpu-stall"
            if fault.startswith("kill-"):
                self.signal("SIGKILL", fault.removeprefix("kill-"))
            elif faults.needs_signals(fault):
                self.signal("SIGSTOP" if self.has_stalled else RESTART, *faults.ROBOT_NODES)
        elif self.has_stalled and stamp_s - (referee.fault_s or 0) > faults.STALL_S - 1e-6:
            self.has_stalled = False
            self.signal("SIGCONT", *faults.ROBOT_NODES)

    def signal(self, *order: str) -> None:
        """Ask the runner, whose children the nodes are, and wait until it has taken the request."""
        path, deadline_s = self.out / "logs" / SIGNAL_FILE, time.monotonic() + 5
        write_json(path, order)
        while path.exists() and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def change_light(self, stamp_s: float) -> None:
        stage, share = divmod(stamp_s / LIGHT_CHANGE_S, 1)
        seed = self.settings.scenario.seed
        before, after = (random_sun(np.random.default_rng([seed, int(stage) + step])) for step in (0, 1))
        mixed = {key: np.average([before[key], after[key]], 0, [1 - share, share]).tolist() for key in before}
        self.gazebo.send("light_config", gazebo.sunlight(mixed))

    def begin(self) -> None:
        self.referee.begin()
        self.began_wall_s = time.monotonic()

    def send_off(self, stamp_s: float) -> None:
        """Without a map, the goal is given as seen from the start, which is where odometry has its origin."""
        if self.attendant:
            self.attendant.start()
            return
        odom = self.settings.frame_prefix + "odom"
        frame, origin = ("map", Pose2()) if self.settings.scenario.map else (odom, self.layout.start)
        goal = Pose2(*origin.to_local(self.layout.goal))
        self.goals.publish(
            PoseStamped(header=messages.header(stamp_s, frame), pose=messages.pose_to_message(goal.transform()))
        )

    def close(self) -> None:
        self.gazebo.close()
        self.referee.end("interrupted")
        result = {"scenario": self.settings.name, "seed": self.settings.scenario.seed, **self.referee.result()}
        if self.modes:
            result["modes"] = mode_shares(self.modes)
        if rig := json.loads(self.settings.rig):
            result["rig"] = rig
        if self.settings.flow_l_per_min and "valve_s" in result:
            result["litres"] = result["valve_s"] * self.settings.flow_l_per_min / MINUTE_S
        if self.attendant and self.settings.boom.tank_l:
            result["refills"] = self.attendant.refills
        result["realtime"] = self.settings.realtime
        result["real_time_factor"] = result["sim_time_s"] / (time.monotonic() - self.began_wall_s)
        self.recorder.close()
        write_json(self.out / "result.json", result)
        if self.settings.report or not result["success"]:
            names = {f"/{topic.lstrip('/')}": self.resolve_topic_name(topic) for topic in RECORDED}
            write_report(self.out, result, self.referee, self.classes, names, Path(self.settings.log))
        self.get_logger().info(f"Mission over: {result['reason']}. Report: {self.out / 'report.html'}")


def main() -> None:
    run(RefereeNode)
