"""nozzles → the valves themselves, and `valves`, which says what they did."""

import contextlib
import threading

from weed_core import decoding
from weed_core.causes import Cause, Reason
from weed_core.ros import messages
from weed_core.ros.node import STEADY, StageNode, run
from weed_msgs.msg import Nozzles
from weed_treatment.settings import ValveSettings
from weed_treatment.valves.driver import ValveDriver
from weed_treatment.valves.outputs import REPEAT_S, open_outputs
from weed_treatment.valves.report import as_pulses

REPORT_PERIOD_S = 0.05


class ValvesNode(StageNode[ValveSettings]):
    """A thread of its own wakes at each edge of a pulse."""

    def __init__(self) -> None:
        super().__init__("valves", ValveSettings)
        self.outputs = open_outputs(self.settings.valves, self.settings.boom.nozzles)
        self.driver = ValveDriver(self.settings.boom.nozzles, self.outputs)
        self.broken = ""
        self.changed = threading.Condition()
        self.reports = self.create_publisher(Nozzles, "valves", 50)
        self.create_subscription(Nozzles, "nozzles", self.on_nozzles, 1)
        self.create_timer(REPORT_PERIOD_S, self.publish_report, clock=STEADY)
        self.timing = threading.Thread(target=self.keep_time, daemon=True)
        self.timing.start()

    def on_nozzles(self, message: Nozzles) -> None:
        pulses = [] if message.inhibited or self.broken else decoding.pulses_from_message(message)
        with self.changed:
            try:
                self.driver.command(decoding.seconds(message.header.stamp), pulses, self.now_s())
            except OSError as error:
                self.fail(error)
            self.changed.notify()

    def keep_time(self) -> None:
        with self.changed:
            while not self.finished:
                try:
                    self.driver.step(self.now_s())
                except OSError as error:
                    self.fail(error)
                self.changed.wait(min(max(self.driver.next_change_s - self.now_s(), 0), REPEAT_S / 2))

    def fail(self, error: OSError) -> None:
        self.broken = self.broken or f"The valves do not answer: {error}. Check their cable, and start again."

    def publish_report(self) -> None:
        with self.changed:
            now_s = max(self.driver.now_s, 0.0)
            pulses = as_pulses(self.driver.take_openings(), now_s)
            fault = self.broken or self.driver.fault
        report = messages.pulses_to_message(pulses, set(), self.settings.boom.nozzles, messages.header(now_s))
        report.inhibited = fault
        self.reports.publish(report)
        self.report(Reason(Cause.VALVES, fault) if fault else None)

    def close(self) -> None:
        with self.changed:
            self.finished = True
            self.changed.notify()
        self.timing.join()
        with contextlib.suppress(OSError):  # It has been reported.
            self.driver.command(self.now_s(), [], self.now_s())
            self.outputs.close()
        self.publish_report()


def main() -> None:
    run(ValvesNode)
