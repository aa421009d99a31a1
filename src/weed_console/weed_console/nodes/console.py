"""The robot's topics → the operator's page → its services, cmd_vel_teleop and test_nozzle."""

import asyncio
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import BatteryState, NavSatFix
from std_msgs.msg import Bool, UInt16
from std_srvs.srv import SetBool, Trigger

from weed_console.link import JobNews, News, NodeNews
from weed_console.nodes.picture import Picture
from weed_console.server import Server
from weed_console.settings import ConsoleSettings
from weed_core import decoding
from weed_core.boundary import Boundary, boundary_from_text
from weed_core.causes import Cause, Reason
from weed_core.errors import InputError
from weed_core.gnss import fix_from_message
from weed_core.jobs import JobDetails
from weed_core.robot import Velocity
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, NEWEST_SENSOR, SENSOR, StageNode, run
from weed_msgs.msg import Job, Progress, Rows
from weed_msgs.srv import ChooseModel, StartJob
from weed_nav.supplies import battery_level

ANSWER_S = 3.0
LOADING_S = 600.0  # TensorRT builds an engine for a new model.
POLL_S = 0.01
SERVICES = {
    **dict.fromkeys(("arm", "dry_run", "cover", "pause"), SetBool),
    "refill": Trigger,
    "start_job": StartJob,
    "choose_model": ChooseModel,
}


class ConsoleNode(StageNode[ConsoleSettings]):
    """It is the server's Link. Streams are heard best-effort, so that no publisher ever waits for it."""

    def __init__(self) -> None:
        super().__init__("console", ConsoleSettings)
        self.news = News()
        self.camera = Picture(self)
        self.callers: dict[str, Any] = {name: self.create_client(kind, name) for name, kind in SERVICES.items()}
        self.teleop = self.create_publisher(TwistStamped if self.settings.stamped else Twist, "cmd_vel_teleop", 1)
        self.tests = self.create_publisher(UInt16, "test_nozzle", 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self.on_diagnostics, SENSOR)
        self.create_subscription(Bool, "armed", self.on_armed, LATCHED)
        self.create_subscription(Bool, "dry", self.on_dry, LATCHED)
        self.create_subscription(DiagnosticStatus, "goal_status", self.on_goal, LATCHED)
        self.create_subscription(Job, "job", self.on_job, LATCHED)
        self.create_subscription(Progress, "progress", self.on_progress, NEWEST_SENSOR)
        self.create_subscription(OccupancyGrid, "overview", self.on_overview, NEWEST_SENSOR)
        self.create_subscription(Rows, "rows", self.on_rows, NEWEST_SENSOR)
        self.create_subscription(BatteryState, "battery", self.on_battery, NEWEST_SENSOR)
        self.create_subscription(NavSatFix, "fix", self.on_fix, NEWEST_SENSOR)
        self.server = Server(self.settings, self)
        self.report(None)

    def on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            namespace, _, name = status.name.rpartition("/")
            if namespace == self.get_namespace().rstrip("/") and name in self.settings.nodes:
                notes = {item.key: item.value for item in status.values}
                reason = Reason(Cause(notes["cause"]), status.message) if notes.get("cause") else None
                self.news.nodes[name] = NodeNews(reason, notes)

    def on_armed(self, message: Bool) -> None:
        self.news.armed = message.data

    def on_dry(self, message: Bool) -> None:
        self.news.dry_run = message.data

    def on_goal(self, status: DiagnosticStatus) -> None:
        self.news.goal = status.name

    def on_job(self, message: Job) -> None:
        if self.news.job and self.news.job.id != message.id:
            self.news.overview = None
        boundary = boundary_from_text(message.boundary, "the job") if message.boundary else None
        self.news.job = JobNews(message.id, decoding.details_from_message(message), boundary)

    def on_progress(self, message: Progress) -> None:
        self.news.progress = message
        if not message.covered:
            self.news.overview = None

    def on_overview(self, message: OccupancyGrid) -> None:
        self.news.overview = decoding.grid_from_message(message)

    def on_rows(self, message: Rows) -> None:
        self.camera.rows = message
        self.news.mode = message.mode

    def on_battery(self, message: BatteryState) -> None:
        self.news.battery = battery_level(message)

    def on_fix(self, message: NavSatFix) -> None:
        self.news.fix = fix_from_message(message)
        self.news.fix_s = time.monotonic()
        if self.news.fix:
            self.news.on_fix(self.news.fix)

    async def switch(self, service: str, on: bool) -> None:
        await self.ask(service, SetBool.Request(data=on))

    async def refill(self) -> None:
        await self.ask("refill", Trigger.Request())

    async def start_job(self, details: JobDetails, boundary: Boundary | None, amend: bool) -> None:
        job = messages.job_to_message(details, boundary.as_text() if boundary else "")
        await self.ask("start_job", StartJob.Request(job=job, amend=amend))

    async def choose_model(self, model: str) -> None:
        await self.ask("choose_model", ChooseModel.Request(model=model), LOADING_S)

    async def ask(self, service: str, request: Any, patience_s: float = ANSWER_S) -> None:
        caller = self.callers[service]
        silent = InputError(f"The robot does not answer ({service}). Is it switched on?")
        if not caller.service_is_ready():
            raise silent
        reply = caller.call_async(request)
        deadline_s = time.monotonic() + patience_s
        while not reply.done():
            if time.monotonic() > deadline_s:
                caller.remove_pending_request(reply)
                raise silent
            await asyncio.sleep(POLL_S)
        if not reply.result().success:
            raise InputError(reply.result().message)

    def test_nozzle(self, nozzle: int) -> None:
        self.tests.publish(UInt16(data=nozzle))

    def steer(self, velocity: Velocity) -> None:
        twist = messages.velocity_to_message(velocity)
        stamped = self.settings.stamped
        self.teleop.publish(TwistStamped(header=messages.header(self.now_s()), twist=twist) if stamped else twist)

    def picture(self) -> bytes | None:
        return self.camera.jpeg()

    def close(self) -> None:
        self.server.close()


def main() -> None:
    run(ConsoleNode)
