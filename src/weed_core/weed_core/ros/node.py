"""A node with typed settings, diagnostics and an orderly exit."""

import signal
import sys
import time
from collections.abc import Callable

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from weed_core import config
from weed_core.causes import Cause, Reason
from weed_core.errors import InputError

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=1)
# A best-effort subscriber hears both kinds of publisher.
NEWEST_SENSOR = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
STEADY = Clock(clock_type=ClockType.STEADY_TIME)
_BUILT_IN = ("use_sim_time", "start_type_description_service", "qos_overrides")


class StageNode[C: config.Config](Node):
    """Reads its ROS parameters into `settings`, and keeps its state on /diagnostics."""

    def __init__(self, name: str, model: type[C]) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        declared = self.get_parameters_by_prefix("")
        given = {key: self.get_parameter(key).value for key in declared if not key.startswith(_BUILT_IN)}
        self.settings: C = config.validate(model, config.with_dotted({}, given), f"The parameters of {name}")
        values = config.flatten(self.settings.model_dump(mode="json"))
        for key, field in config.fields(model):
            if key not in given and values[key] is not None:
                value = [""] if values[key] == [] else values[key]
                self.declare_parameter(key, value, ParameterDescriptor(description=field.description or ""))
        self.add_on_set_parameters_callback(lambda _: SetParametersResult(reason="Settings are read once, at start."))
        self.finished = False
        self._notes: dict[str, str] = {}
        self._status = DiagnosticStatus(name=self.get_fully_qualified_name(), message="starting")
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_timer(1.0, self._publish_status, clock=STEADY)

    def note(self, key: str, value: str) -> None:
        """Add a fact to this node's status."""
        self._notes[key] = value

    def announce(self, key: str, value: str) -> None:
        """As `note`, and publish a change at once."""
        if self._notes.get(key) != value:
            self.note(key, value)
            self._publish_status()

    def report(self, problem: Reason | str | None) -> None:
        """Say what keeps this node from working, or that nothing does. The fact `cause` sorts it for programs."""
        reason = Reason(Cause.FAULT, problem) if isinstance(problem, str) else problem
        if self._status.message == (reason.text if reason else "ok"):
            return
        self._status.level = DiagnosticStatus.ERROR if reason else DiagnosticStatus.OK
        self._status.message = reason.text if reason else "ok"
        self.note("cause", reason.cause.value if reason else "")
        self._publish_status()
        if reason:
            self.get_logger().warning(reason.text)

    def now_s(self) -> float:
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def close(self) -> None:
        """Runs last, however the node ends, while it can still publish."""

    def _publish_status(self) -> None:
        self._notes["cpu_s"] = f"{time.process_time():.4f}"
        self._status.values = [KeyValue(key=key, value=value) for key, value in self._notes.items()]
        message = DiagnosticArray(status=[self._status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


def run(make_node: Callable[[], StageNode]) -> None:
    """Spin a node until it finishes or is interrupted. Bad settings end the process with status 2."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    # rclpy's own handler would close the context before the last command is out.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    cv2.setNumThreads(1)  # The nodes already run side by side.
    try:
        node = make_node()
        # The second takes a fraction of the time for each message, but knows no guard conditions.
        executor = SingleThreadedExecutor() if list(node.guards) else EventsExecutor()
        executor.add_node(node)
        try:
            while not signals and not node.finished:
                executor.spin_once(0.1)
        finally:
            node.close()
            node.destroy_node()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        rclpy.shutdown()
