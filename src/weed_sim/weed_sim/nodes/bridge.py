"""The simulated hardware: Gazebo's sensors as ROS topics, the base that takes cmd_vel, and the clock."""

import math
import time
from pathlib import Path
from typing import Any

import yaml
from geometry_msgs.msg import Twist, TwistStamped
from gz.msgs import twist_pb2
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from weed_core.ros import messages
from weed_core.ros.localisation import TF_STATIC
from weed_core.ros.node import STEADY, StageNode, run
from weed_sim import conversions, gazebo
from weed_sim.lockstep import Answer
from weed_sim.noise import PixelNoise
from weed_sim.scenario import BASE_TIMEOUT_S, FRAME_PERIOD_S, PHYSICS_STEP_S, BridgeSettings


class BridgeNode(StageNode[BridgeSettings]):
    """In lock-step, Gazebo renders the next frame while the robot works on this one, so commands act a frame later."""

    def __init__(self) -> None:
        super().__init__("bridge", BridgeSettings)
        self.gazebo = gazebo.Gazebo()
        self.now_sim_s, self.ticked_wall_s, self.started = 0.0, time.monotonic(), False
        self.command, self.command_s = Twist(), -math.inf
        self.held: dict[str, Any] = {}
        self.robot, self.referee = Answer(), Answer()
        self.routes: dict[str, Any] = {}
        converters = conversions.converters(PixelNoise(self.settings.camera, self.settings.seed))
        wake = self.create_guard_condition(self.advance)
        for entry in yaml.safe_load(Path(self.settings.topics).read_bytes()):
            ros_topic, gz_topic, kind = entry["ros_topic_name"], entry["gz_topic_name"], entry["gz_type_name"]
            if kind == "gz.msgs.Twist":
                self.wheels = self.gazebo.node.advertise(gz_topic, twist_pb2.Twist)
                self.create_subscription(Twist, ros_topic, self.on_command, 1)
            elif kind == "gz.msgs.Clock":  # Gazebo's ticks at every physics step. Ours ticks with the sensors.
                self.clock = self.create_publisher(Clock, ros_topic, 10)
            else:
                gz_type, ros_type, convert = converters[kind]
                self.routes[gz_topic] = self.create_publisher(ros_type, ros_topic, 5), convert, entry.get("frame_id")
                self.gazebo.subscribe(gz_topic, gz_type, wake.trigger)
        if not self.settings.realtime:
            self.create_subscription(TwistStamped, "cmd_vel_applied", self.on_applied, 10)
            self.create_subscription(Header, "referee/judged", lambda m: self.on_answer(self.referee, m), 10)
        mount = messages.transform_to_message(
            self.settings.camera.base_from_optical(), Header(frame_id="base_link"), "camera_optical"
        )
        self.create_publisher(TFMessage, "/tf_static", TF_STATIC).publish(TFMessage(transforms=[mount]))
        self.create_timer(0.1, self.advance, clock=STEADY)

    def on_command(self, message: Twist) -> None:
        self.command, self.command_s = message, self.now_sim_s

    def on_applied(self, message: TwistStamped) -> None:
        self.on_answer(self.robot, message.header)

    def on_answer(self, answer: Answer, header: Header) -> None:
        if header.frame_id:
            answer.heard(messages.seconds(header.stamp), time.monotonic())
            self.advance()

    def advance(self) -> None:
        if time.monotonic() - self.ticked_wall_s > gazebo.START_TIMEOUT_S:
            heard = {topic: gazebo.stamp_s(message) for topic, message in self.held.items()}
            raise TimeoutError(f"Gazebo does not reach {self.gazebo.frame_s:.1f} s. Its last stamps: {heard}")
        if not self.started:
            if self.gazebo.is_up():
                self.started = True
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
        due = (self.robot, stamp_s - FRAME_PERIOD_S), (self.referee, stamp_s)
        if rendered and all(answer.settled(due_s, time.monotonic()) for answer, due_s in due):
            for topic in self.routes:
                self.publish(topic, self.held.pop(topic))
            self.gazebo.step_frame()

    def publish(self, topic: str, message: Any) -> None:
        stamp_s = gazebo.stamp_s(message)
        if stamp_s > self.now_sim_s:
            if round(stamp_s / PHYSICS_STEP_S) % round(FRAME_PERIOD_S / PHYSICS_STEP_S) == 0:
                self.drive(stamp_s)
            self.now_sim_s, self.ticked_wall_s = stamp_s, time.monotonic()
            self.clock.publish(Clock(clock=messages.header(stamp_s).stamp))
        publisher, convert, frame = self.routes[topic]
        publisher.publish(convert(message, frame))

    def drive(self, now_s: float) -> None:
        """Like a real base, stop when commands stop coming."""
        command = self.command if now_s - self.command_s < BASE_TIMEOUT_S - PHYSICS_STEP_S / 2 else Twist()
        self.wheels.publish(twist_pb2.Twist(linear={"x": command.linear.x}, angular={"z": command.angular.z}))

    def close(self) -> None:
        self.drive(math.inf)
        self.gazebo.close()


def main() -> None:
    run(BridgeNode)
