"""The planned commands → cmd_vel, nozzles and hoe. Only this node publishes to wheels and tools."""

import math
import time
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.duration import Duration
from std_msgs.msg import Bool, Header, UInt16
from std_srvs.srv import SetBool

from weed_core import decoding
from weed_core.causes import Cause, Reason
from weed_core.localisation import Localisation
from weed_core.robot import NO_WEED, STOP, Pulse, Velocity
from weed_core.ros import localisation, messages
from weed_core.ros.node import LATCHED, NEWEST, NEWEST_SENSOR, SENSOR, STEADY, StageNode, run
from weed_msgs.msg import Hoe, Nozzles, People
from weed_nav.safety.gate import JUMPED, OPERATOR_DRIVES, WATCHDOG_PERIOD_S, SafetyGate
from weed_nav.settings import SafetySettings

RECORDER_PATIENCE_S = 4.0
NOZZLE_TEST_S = 0.5
FAREWELL_S = 0.5
ARMED = "Armed. The ground beside and under the robot counts as free unseen: check it."


class NozzleTest(NamedTuple):
    nozzle: int
    began_s: float


class SafetyNode(StageNode[SafetySettings]):
    def __init__(self) -> None:
        super().__init__("safety", SafetySettings)
        settings = self.settings
        self.gate = SafetyGate(settings.safety, settings.body, settings.refusal, settings.treats)
        self.where = Localisation()
        self.jumps = 0
        self.nozzle_count = 0
        self.test: NozzleTest | None = None
        self.side_shift_m: float | None = None  # Of a hoe, once one has been heard of.
        self.recorder_due_s = math.inf
        is_simulated = self.get_parameter("use_sim_time").value
        self.watchdog_s = self.now_s if is_simulated else time.monotonic

        kind = TwistStamped if settings.stamped else Twist
        self.wheels = self.create_publisher(kind, "cmd_vel", 10)
        self.valves = self.create_publisher(Nozzles, "nozzles", 10)
        self.hoe = self.create_publisher(Hoe, "hoe", 10)
        self.applied = self.create_publisher(TwistStamped, "cmd_vel_applied", 10)
        self.armed = self.create_publisher(Bool, "armed", LATCHED)
        self.dry = self.create_publisher(Bool, "dry", LATCHED)
        self.publish_state()

        # The first hears every kind of publisher. Only the second hears what one latched before we started.
        self.create_subscription(Bool, "estop", self.on_estop, SENSOR)
        self.create_subscription(Bool, "estop", self.on_estop, LATCHED)
        self.create_subscription(Odometry, "odom", self.on_odometry, NEWEST_SENSOR)
        localisation.follow_transforms(self, self.where, self.on_pose)
        self.create_subscription(People, "people", self.on_people, NEWEST)
        self.create_subscription(OccupancyGrid, "grid", self.on_grid, NEWEST)
        self.create_subscription(TwistStamped, "cmd_vel_planned", self.on_command, NEWEST)
        self.create_subscription(Nozzles, "nozzles_planned", self.on_nozzles, NEWEST)
        self.create_subscription(Hoe, "hoe_planned", self.on_hoe, NEWEST)
        self.create_subscription(kind, "cmd_vel_teleop", self.on_teleop, NEWEST_SENSOR)
        self.create_subscription(UInt16, "test_nozzle", self.on_test, NEWEST)
        if settings.records:
            self.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, 20)
        self.create_service(SetBool, "arm", self.on_arm)
        self.create_service(SetBool, "dry_run", self.on_dry_run)
        self.create_timer(WATCHDOG_PERIOD_S, self.watch, clock=None if is_simulated else STEADY)

    def on_estop(self, message: Bool) -> None:
        self.gate.set_estop(message.data)
        self.watch()
        self.publish_state()

    def on_arm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.test = None
        response.success = self.gate.arm(request.data)
        fault = None if self.gate.armed else self.gate.fault(self.watchdog_s())
        response.message = fault.text if fault else ARMED
        self.watch()
        self.publish_state()
        return response

    def on_dry_run(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        response.success = self.gate.set_dry_run(request.data)
        response.message = "" if response.success else "Disarm the robot before you let it spray."
        self.publish_state()
        return response

    def on_test(self, message: UInt16) -> None:
        if message.data < self.nozzle_count:
            self.test = NozzleTest(message.data, self.watchdog_s())
            self.watch()

    def on_odometry(self, message: Odometry) -> None:
        if self.where.add_odometry(message):
            self.gate.heard("odom", self.watchdog_s())
        self.on_pose()

    def on_pose(self) -> None:
        self.gate.pose = self.where.pose
        self.gate.measured = self.where.velocity
        has_jumped = self.where.jumps > self.jumps
        self.jumps = self.where.jumps
        if has_jumped and self.gate.armed:  # The grid and the goal are now in the wrong place.
            self.gate.disarm(JUMPED)
            self.watch()
            self.publish_state()

    def on_diagnostics(self, message: DiagnosticArray) -> None:
        """A recorder that has died cannot say so itself. The robot drives on without it."""
        recorder = f"{self.get_namespace().rstrip('/')}/recorder"
        if any(status.name == recorder for status in message.status):
            self.recorder_due_s = time.monotonic() + RECORDER_PATIENCE_S

    def on_teleop(self, message: Twist | TwistStamped) -> None:
        self.gate.set_teleop(decoding.velocity_from_message(getattr(message, "twist", message)), self.watchdog_s())
        self.watch()

    def on_people(self, message: People) -> None:
        self.gate.people = decoding.people_from_message(message)
        self.gate.heard("people", self.watchdog_s())

    def on_grid(self, message: OccupancyGrid) -> None:
        self.gate.grid = decoding.grid_from_message(message)
        self.gate.heard("grid", self.watchdog_s())

    def on_command(self, message: TwistStamped) -> None:
        now_s = self.watchdog_s()
        self.gate.heard("cmd_vel_planned", now_s)
        planned = decoding.velocity_from_message(message.twist)
        command, reason = self.gate.check(planned, self.age_s(message.header), now_s)
        self.send(command, message.header)
        self.report(reason if self.gate.teleop(now_s) is None else OPERATOR_DRIVES)

    def on_nozzles(self, message: Nozzles) -> None:
        self.nozzle_count = len(message.open)
        self.gate.heard("nozzles_planned", self.watchdog_s())
        self.gate.hold = message.inhibited
        reason = self.gate.inhibit_tools(self.age_s(message.header), self.watchdog_s())
        if reason:
            self.close_nozzles(message.header, reason)
        else:
            self.valves.publish(message)
        self.announce("tools", reason.cause.value if reason else "")

    def on_hoe(self, message: Hoe) -> None:
        self.gate.heard("hoe_planned", self.watchdog_s())
        reason = self.gate.inhibit_tools(self.age_s(message.header), self.watchdog_s())
        if not math.isfinite(message.side_shift):
            reason = Reason(Cause.FAULT, "The hoe's side-shift is not finite.")
        if reason:
            self.lift_hoe(message.header, reason)
        else:
            self.side_shift_m = message.side_shift
            self.hoe.publish(message)

    def watch(self) -> None:
        now_s = self.watchdog_s()
        fault = self.gate.fault(now_s)
        manual = self.gate.teleop(now_s)
        if fault or manual is not None:
            self.send(manual or STOP, Header())
            self.report(fault if manual is None else OPERATOR_DRIVES)
        if self.nozzle_count and (reason := fault or self.gate.silence(["nozzles_planned"], now_s)):
            self.close_nozzles(Header(), reason)
        if self.side_shift_m is not None and (reason := fault or self.gate.silence(["hoe_planned"], now_s)):
            self.lift_hoe(Header(), reason)

    def age_s(self, frame: Header) -> float:
        return self.now_s() - decoding.seconds(frame.stamp)

    def report(self, problem: Reason | str | None) -> None:
        assert not isinstance(problem, str)
        if time.monotonic() > self.recorder_due_s:
            cause, text = problem or (Cause.DISK, "")
            problem = Reason(cause, f"{text} The recorder has stopped.".lstrip())
        super().report(problem)

    def publish_state(self) -> None:
        self.armed.publish(Bool(data=self.gate.armed))
        self.dry.publish(Bool(data=self.gate.dry_run))

    def send(self, command: Velocity, frame: Header) -> None:
        """The stamped copy names the frame that the command answers; a stop by the watchdog answers none."""
        twist = messages.velocity_to_message(command)
        now = messages.header(self.now_s(), self.where.base_frame)
        self.wheels.publish(TwistStamped(header=now, twist=twist) if self.settings.stamped else twist)
        self.applied.publish(TwistStamped(header=frame, twist=twist))

    def close_nozzles(self, frame: Header, reason: Reason) -> None:
        """All but the one that is being tested."""
        if pulse := self.test_pulse():
            now = messages.header(self.now_s(), self.where.base_frame)
            self.valves.publish(messages.pulses_to_message([pulse], {pulse.nozzle}, self.nozzle_count, now))
        else:
            self.valves.publish(Nozzles(header=frame, open=[False] * self.nozzle_count, inhibited=reason.text))

    def test_pulse(self) -> Pulse | None:
        if self.test is None:
            return None
        left_s = self.test.began_s + NOZZLE_TEST_S - self.watchdog_s()
        refusal = self.gate.inhibit_test(self.watchdog_s())
        self.announce("nozzle_test", refusal.text if refusal else "")
        if refusal or not 0 < left_s <= NOZZLE_TEST_S + 1e-6:
            self.test = None
            return None
        return Pulse(self.test.nozzle, 0.0, left_s, NO_WEED)

    def lift_hoe(self, frame: Header, reason: Reason) -> None:
        """It keeps its place, since its blades are still in the ground."""
        self.hoe.publish(Hoe(header=frame, side_shift=self.side_shift_m or 0.0, inhibited=reason.text))

    def close(self) -> None:
        ended = Reason(Cause.FAULT, "The safety node has stopped.")
        self.test = None
        self.send(STOP, Header())
        self.close_nozzles(Header(), ended)
        self.lift_hoe(Header(), ended)
        for publisher in (self.wheels, self.valves, self.hoe):
            publisher.wait_for_all_acked(Duration(seconds=FAREWELL_S))


def main() -> None:
    run(SafetyNode)
