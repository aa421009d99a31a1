"""cmd_vel_planned → cmd_vel. The only node that publishes to the wheels."""

import time

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.duration import Duration
from std_msgs.msg import Bool, Header
from std_srvs.srv import SetBool

from weed_core.robot import STOP, Velocity
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, NEWEST, NEWEST_SENSOR, SENSOR, STEADY, StageNode, run
from weed_msgs.msg import People
from weed_nav.safety import SafetyGate
from weed_nav.settings import SafetySettings

WATCHDOG_PERIOD_S = 0.05


class SafetyNode(StageNode[SafetySettings]):
    def __init__(self) -> None:
        super().__init__("safety", SafetySettings)
        self.gate = SafetyGate(self.settings.safety, self.settings.body)
        simulated = self.get_parameter("use_sim_time").value
        self.watchdog_s = self.now_s if simulated else time.monotonic
        self.wheels = self.create_publisher(Twist, "cmd_vel", 10)
        self.applied = self.create_publisher(TwistStamped, "cmd_vel_applied", 10)
        self.armed = self.create_publisher(Bool, "armed", LATCHED)
        self.armed.publish(Bool(data=self.gate.armed))
        self.create_subscription(Bool, "estop", self.on_estop, SENSOR)
        self.create_subscription(Odometry, "odom", self.on_odometry, NEWEST_SENSOR)
        self.create_subscription(People, "people", self.on_people, NEWEST)
        self.create_subscription(OccupancyGrid, "grid", self.on_grid, NEWEST)
        self.create_subscription(TwistStamped, "cmd_vel_planned", self.on_command, NEWEST)
        self.create_service(SetBool, "arm", self.on_arm)
        self.create_timer(WATCHDOG_PERIOD_S, self.watch, clock=None if simulated else STEADY)

    def on_estop(self, message: Bool) -> None:
        self.gate.set_estop(message.data)
        self.armed.publish(Bool(data=self.gate.armed))
        self.watch()

    def on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        response.success = self.gate.arm(request.data)
        armed = "Armed. The ground beside and under the robot counts as free unseen: check it."
        response.message = armed if self.gate.armed else str(self.gate.fault(self.watchdog_s()))
        self.armed.publish(Bool(data=self.gate.armed))
        self.watch()
        return response

    def on_odometry(self, message: Odometry) -> None:
        self.gate.pose = messages.pose_from_message(message.pose.pose)
        self.gate.measured = messages.velocity_from_message(message.twist.twist)
        self.gate.heard("odom", self.watchdog_s())

    def on_people(self, message: People) -> None:
        self.gate.people = messages.people_from_message(message)
        self.gate.heard("people", self.watchdog_s())

    def on_grid(self, message: OccupancyGrid) -> None:
        self.gate.grid = messages.grid_from_message(message)
        self.gate.heard("grid", self.watchdog_s())

    def on_command(self, message: TwistStamped) -> None:
        self.gate.heard("cmd_vel_planned", self.watchdog_s())
        latency_s = self.now_s() - messages.seconds(message.header.stamp)
        command, reason = self.gate.check(messages.velocity_from_message(message.twist), latency_s, self.watchdog_s())
        self.send(command, message.header)
        self.report(reason)

    def watch(self) -> None:
        if fault := self.gate.fault(self.watchdog_s()):
            self.send(STOP, Header())
            self.report(fault)

    def send(self, command: Velocity, frame: Header) -> None:
        """The stamped copy names the frame that the command answers; a stop by the watchdog answers none."""
        twist = messages.velocity_to_message(command)
        self.wheels.publish(twist)
        self.applied.publish(TwistStamped(header=frame, twist=twist))

    def close(self) -> None:
        self.send(STOP, Header())
        self.wheels.wait_for_all_acked(Duration(seconds=0.5))


def main() -> None:
    run(SafetyNode)
