"""The simulated hardware: Gazebo's sensors as ROS topics, the base that takes cmd_vel, and the clock."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from weed_core import decoding
from weed_core.geometry import rigid
from weed_core.ros import messages
from weed_core.ros.localisation import TF_STATIC
from weed_core.ros.node import STEADY, StageNode, run
from weed_msgs.msg import Nozzles
from weed_sim import faults
from weed_sim.gazebo import bindings, conversions
from weed_sim.gazebo import client as gazebo
from weed_sim.gazebo.lockstep import Answer
from weed_sim.scenario import BASE_TIMEOUT_S, BridgeSettings

twist_pb2 = bindings.messages("twist")

STALL_S = 45.0
READY_PATIENCE_S, MATCHING_S, FAULT_PATIENCE_S = 75.0, 3.5, 0.6  # DDS repeats a lost announcement after 3 s.


class BridgeNode(StageNode[BridgeSettings]):
    """In lock-step, Gazebo renders the next frame while the robot works on this one, so commands act a frame later."""

    def __init__(self) -> None:
        super().__init__("bridge", BridgeSettings)
        settings, scenario = self.settings, self.settings.scenario
        self.timing = scenario.camera.timing
        self.gazebo = gazebo.Gazebo(self.timing)
        self.faults = faults.Faults(scenario.fault)
        self.now_sim_s, self.ticked_wall_s, self.started = 0.0, time.monotonic(), False
        self.awaited, self.ready_wall_s = (
            set(settings.nodes),
            time.monotonic() + READY_PATIENCE_S * bool(settings.nodes),
        )
        self.command, self.command_s, self.fault_s = Twist(), -math.inf, math.inf
        self.held: dict[str, Any] = {}
        self.robot, self.referee, self.valves = Answer(), Answer(), Answer() if "weeder" in settings.nodes else None
        self.routes: dict[str, Any] = {}
        self.due_wall_s = -math.inf
        converters, wake = (
            conversions.converters(scenario.camera, scenario.seed),
            self.create_guard_condition(self.advance),
        )
        absent = {"camera": "/scan", "lidar": "/camera"}.get(scenario.sensor)
        for entry in yaml.safe_load(Path(settings.topics).read_bytes()):
            ros_topic, gz_topic, kind = entry["ros_topic_name"], entry["gz_topic_name"], entry["gz_type_name"]
            if kind == "gz.msgs.Twist":
                self.wheels = self.gazebo.node.advertise(gz_topic, twist_pb2.Twist)
                self.create_subscription(TwistStamped if settings.stamped else Twist, ros_topic, self.on_command, 1)
            elif kind == "gz.msgs.Clock":  # Gazebo's ticks at every physics step. Ours ticks with the sensors.
                self.clock = self.create_publisher(Clock, ros_topic, 10)
            elif not (absent and gz_topic.startswith(absent)):
                gz_type, ros_type, convert = converters[kind]
                self.routes[gz_topic] = self.create_publisher(ros_type, ros_topic, 5), convert, entry.get("frame_id")
                self.gazebo.subscribe(gz_topic, gz_type, wake.trigger)
        self.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, 20)
        self.create_subscription(Header, "referee/judged", self.on_judged, 10)
        if not settings.realtime:
            self.create_subscription(TwistStamped, "cmd_vel_applied", partial(self.on_answer, self.robot), 10)
            self.create_subscription(Nozzles, "nozzles", partial(self.on_answer, self.valves), 10)
        believed = scenario.camera.pitch_rad + faults.WRONG_PITCH_RAD * (scenario.fault == "wrong-pitch")
        mounts = {"camera_optical": scenario.camera.model_copy(update={"pitch_rad": believed}).base_from_optical()}
        mounts["lidar"] = rigid((0, 0, 0.3), (0, 0, 0))
        static = [
            messages.transform_to_message(mount, Header(frame_id="base_link"), name) for name, mount in mounts.items()
        ]
        self.create_publisher(TFMessage, "/tf_static", TF_STATIC).publish(self.renamed(TFMessage(transforms=static)))
        self.create_timer(0.05, self.advance, clock=STEADY)

    def on_diagnostics(self, message: DiagnosticArray) -> None:
        if self.awaited:
            self.awaited -= {status.name.rpartition("/")[2] for status in message.status}
            self.ready_wall_s = self.ready_wall_s if self.awaited else time.monotonic() + MATCHING_S

    def on_command(self, message: Twist | TwistStamped) -> None:
        self.command, self.command_s = getattr(message, "twist", message), self.now_sim_s

    def on_judged(self, header: Header) -> None:
        """The referee's answer names the frame `fault` from the moment at which that begins."""
        stamp_s = decoding.seconds(header.stamp)
        if header.frame_id == "fault" and stamp_s < self.fault_s:
            self.fault_s = stamp_s
            self.robot.working_s = FAULT_PATIENCE_S if self.faults.fault in faults.LOSSES else self.robot.working_s
        self.referee.heard(stamp_s, time.monotonic())
        self.advance()

    def on_answer(self, answer: Answer | None, message: TwistStamped | Nozzles) -> None:
        if answer and message.header.frame_id:
            stamp_s = decoding.seconds(message.header.stamp)
            # An answer to a frame from before the clock jumped has a stamp from then.
            jumped = stamp_s < self.now_sim_s + self.faults.clock_offset_s / 2
            answer.heard(stamp_s - self.faults.clock_offset_s * jumped, time.monotonic())
            self.advance()

    def advance(self) -> None:
        if time.monotonic() - self.ticked_wall_s > (STALL_S if self.started else gazebo.START_TIMEOUT_S):
            heard = {topic: gazebo.stamp_s(message) for topic, message in self.held.items()}
            raise TimeoutError(f"Gazebo does not reach {self.gazebo.frame_s:.1f} s. Its last stamps: {heard}")
        if not self.started:
            if self.gazebo.is_up() and time.monotonic() > self.ready_wall_s:
                self.started, self.ticked_wall_s = True, time.monotonic()
                (self.gazebo.run_free if self.settings.realtime else self.gazebo.step_frame)()
                self.report(None)
        elif self.settings.realtime:
            for topic, message in self.gazebo.drain():
                self.publish(topic, message)
        else:
            self.held.update(self.gazebo.drain())
            self.step_if_ready()

    def step_if_ready(self) -> None:
        rendered, stamp_s = self.gazebo.has_frame(self.held, self.routes), self.gazebo.frame_s
        asked_s = stamp_s - self.timing.frame_s - faults.LATE_S * self.faults.is_on("late-tf")
        due = [
            (self.referee, stamp_s),
            *(
                (answer, asked_s)
                for answer in (self.robot, self.valves)
                if answer and asked_s > self.timing.frame_s / 2
            ),
        ]
        if self.settings.paced and time.monotonic() < self.due_wall_s:
            return
        if rendered and all([answer.settled(due_s, time.monotonic()) for answer, due_s in due]):  # noqa: C419  All wait at once.
            for topic in self.routes:
                self.publish(topic, self.held.pop(topic))
            self.gazebo.step_frame()
            self.due_wall_s = max(self.due_wall_s + self.timing.frame_s, time.monotonic())

    def publish(self, topic: str, message: Any) -> None:
        stamp_s = gazebo.stamp_s(message)
        if stamp_s > self.now_sim_s:
            self.faults.active = stamp_s > self.fault_s - 1e-6
            if self.timing.is_frame(stamp_s):
                self.drive(stamp_s)
            self.now_sim_s, self.ticked_wall_s = stamp_s, time.monotonic()
            self.clock.publish(Clock(clock=messages.header(stamp_s + self.faults.clock_offset_s).stamp))
        _, convert, frame = self.routes[topic]
        for name, outgoing in self.faults.apply(topic, self.renamed(convert(message, frame)), stamp_s):
            self.routes[name][0].publish(outgoing)

    def renamed(self, message: Any) -> Any:
        prefix = self.settings.frame_prefix
        for part in getattr(message, "transforms", [message]) if prefix or self.faults.clock_offset_s else ():
            stamp_s = decoding.seconds(part.header.stamp) + self.faults.clock_offset_s
            part.header = messages.header(stamp_s, prefix + part.header.frame_id)
            if hasattr(part, "child_frame_id"):
                part.child_frame_id = prefix + part.child_frame_id
        return message

    def drive(self, now_s: float) -> None:
        """Like a real base, stop when commands stop coming."""
        command = self.command if now_s - self.command_s < BASE_TIMEOUT_S - self.timing.step_s / 2 else Twist()
        sec, nsec = divmod(round(min(now_s, self.now_sim_s + 1) * 1e9), 10**9)
        motion = {"linear": {"x": command.linear.x}, "angular": {"z": command.angular.z}}
        self.wheels.publish(twist_pb2.Twist(header={"stamp": {"sec": sec, "nsec": nsec}}, **motion))

    def close(self) -> None:
        self.drive(math.inf)
        self.gazebo.close()


def main() -> None:
    run(BridgeNode)
