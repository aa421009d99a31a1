"""Stands in for a field's operator: starts the job, starts it again after a restart, and refills the tank."""

import math
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from weed_core.ros.node import LATCHED, NEWEST
from weed_msgs.msg import Progress

NOTICE_S = 2.0  # The robot stands this long before anyone comes.
REFILL_BELOW = 0.2


class Attendant:
    def __init__(self, node: Node) -> None:
        self.refills = 0
        self._tank = math.nan
        self._is_idle = False
        self._came_s = 0.0
        self._cover: Any = node.create_client(SetBool, "cover")
        self._pause: Any = node.create_client(SetBool, "pause")
        self._refill: Any = node.create_client(Trigger, "refill")
        node.create_subscription(Progress, "progress", self._on_progress, NEWEST)
        node.create_subscription(DiagnosticStatus, "goal_status", self._on_status, LATCHED)

    @property
    def is_heard(self) -> bool:
        return bool(self._cover.service_is_ready())

    def start(self) -> None:
        self._cover.call_async(SetBool.Request(data=True))

    def attend(self, stamp_s: float, standing_s: float) -> None:
        if min(standing_s, stamp_s - self._came_s) < NOTICE_S or not self.is_heard:
            return
        self._came_s = stamp_s
        if self._is_idle:
            self.start()
        elif self._tank < REFILL_BELOW:
            self._refill.call_async(Trigger.Request())
            self.refills += 1
        elif self.refills:
            self._pause.call_async(SetBool.Request(data=False))

    def _on_progress(self, message: Progress) -> None:
        self._tank = message.tank

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._is_idle = status.name == "idle"
