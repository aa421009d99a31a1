"""grid, people and a goal → plan, local_plan, cmd_vel_planned, goal_status."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Path
from sensor_msgs.msg import BatteryState, NavSatFix
from std_msgs.msg import Bool, Header
from std_srvs.srv import SetBool

from weed_core import decoding
from weed_core.boundary import boundary_from_text
from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_core.ros import localisation, messages
from weed_core.ros.node import LATCHED, NEWEST, NEWEST_SENSOR, SENSOR, STEADY, StageNode, run
from weed_msgs.msg import Job, People, Progress, Rows
from weed_nav.planner import CAUSES, Planner
from weed_nav.settings import PlannerSettings
from weed_nav.supplies import battery_level

PLAN_STRIDE = 5
TRACK_STRIDE = 3
PLACING_PERIOD_S = 0.25
WARNING_PERIOD_S = 10.0


class PlannerNode(StageNode[PlannerSettings]):
    def __init__(self) -> None:
        super().__init__("planner", PlannerSettings)
        self.where = localisation.follow(self, self.process)
        self.planner = Planner(self.settings, self.where, self.now_s)
        self.planner.on_status = self.publish_status
        self.waiting: OccupancyGrid | None = None
        self.published_path: Floats | None = None
        self.job_id: int | None = None

        self.commands = self.create_publisher(TwistStamped, "cmd_vel_planned", 5)
        self.plans = self.create_publisher(Path, "plan", 5)
        self.tracks = self.create_publisher(Path, "local_plan", 5)
        self.statuses = self.create_publisher(DiagnosticStatus, "goal_status", LATCHED)
        self.create_subscription(PoseStamped, "goal_pose", self.on_goal, 5)
        self.create_subscription(OccupancyGrid, "map", partial(self.on_map, "map"), LATCHED)
        self.create_subscription(OccupancyGrid, "keepout_filter_mask", partial(self.on_map, "keepout"), LATCHED)
        self.create_subscription(TwistStamped, "cmd_vel_applied", self.on_applied, NEWEST)
        self.create_subscription(Bool, "armed", self.on_armed, LATCHED)
        self.create_subscription(People, "people", self.on_people, NEWEST)
        self.create_subscription(Rows, "rows", self.on_rows, NEWEST)
        self.create_subscription(OccupancyGrid, "crops", self.on_crops, NEWEST)
        self.create_subscription(OccupancyGrid, "coverage", self.on_coverage, NEWEST)
        self.create_subscription(Job, "job", self.on_job, LATCHED)
        self.create_subscription(Progress, "progress", self.on_progress, NEWEST)
        self.create_subscription(BatteryState, "battery", self.on_battery, NEWEST_SENSOR)
        self.create_subscription(NavSatFix, "fix", self.planner.add_fix, SENSOR)
        self.create_subscription(OccupancyGrid, "grid", self.on_grid, NEWEST)
        self.create_service(SetBool, "cover", self.on_cover)
        self.create_service(SetBool, "pause", self.on_pause)
        self.create_timer(PLACING_PERIOD_S, self.on_timer, clock=STEADY)
        if find_spec("nav2_msgs"):
            from weed_nav.nodes.nav2 import Nav2Interface

            self.nav2 = Nav2Interface(self, self.planner)
        self.publish_status()

    def on_timer(self) -> None:
        self.planner.place_goal()

    def on_goal(self, message: PoseStamped) -> None:
        self.planner.begin(self.planner.goal_at(message.header.frame_id, decoding.pose_from_message(message.pose)))

    def on_cover(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.planner.cover(request.data)
        response.success = True
        return response

    def on_pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.planner.pause(request.data)
        self.publish_problem()
        response.success = True
        return response

    def on_job(self, message: Job) -> None:
        """The weeder has checked the boundary. One from the settings is the planner's own too."""
        if self.job_id not in (None, message.id) and message.ordered:
            self.planner.forget_goal("Another job has begun.")
        self.job_id = message.id
        is_ordered = message.ordered and message.boundary
        self.planner.set_boundary(boundary_from_text(message.boundary, "the job") if is_ordered else None)

    def on_progress(self, message: Progress) -> None:
        self.planner.supplies.tank = message.tank

    def on_battery(self, message: BatteryState) -> None:
        self.planner.supplies.battery = battery_level(message)

    def on_armed(self, message: Bool) -> None:
        self.planner.armed = message.data

    def on_crops(self, message: OccupancyGrid) -> None:
        self.planner.view.crops = decoding.grid_from_message(message)

    def on_coverage(self, message: OccupancyGrid) -> None:
        self.planner.view.covered = decoding.grid_from_message(message)

    def on_map(self, layer: str, message: OccupancyGrid) -> None:
        try:
            self.planner.set_map(layer, decoding.grid_from_message(message), message.header.frame_id)
        except InputError as error:
            self.report(f"The {layer} is ignored. {error}")

    def on_applied(self, message: TwistStamped) -> None:
        self.planner.applied = decoding.velocity_from_message(message.twist)

    def on_rows(self, message: Rows) -> None:
        self.planner.view.rows = decoding.rows_from_message(message)

    def on_people(self, message: People) -> None:
        self.planner.people = decoding.people_from_message(message)

    def on_grid(self, message: OccupancyGrid) -> None:
        self.waiting = message
        self.process()

    def process(self) -> None:
        if (message := self.waiting) is None:
            return
        if (pose := self.where.in_odom(self.where.base_frame, decoding.seconds(message.header.stamp))) is None:
            return
        self.waiting = None
        planner = self.planner
        command = planner.step(decoding.grid_from_message(message), pose)
        header = Header(stamp=message.header.stamp, frame_id=self.where.base_frame)
        self.commands.publish(TwistStamped(header=header, twist=messages.velocity_to_message(command)))
        self.publish_paths(message.header)
        if planner.goal:
            self.publish_problem()
        if planner.maps and planner.in_odom(planner.map_frame) is None:
            unused = f"The map is unused: TF does not join {planner.map_frame!r} to odometry."
            self.get_logger().warning(unused, throttle_duration_sec=WARNING_PERIOD_S)

    def publish_paths(self, header: Header) -> None:
        path = self.planner.navigator.path
        if path is not self.published_path:
            self.published_path = path
            self.plans.publish(messages.path_to_message(np.vstack([path[:-1:PLAN_STRIDE], path[-1:]]), header))
        if self.tracks.get_subscription_count():
            self.tracks.publish(messages.path_to_message(self.planner.navigator.track[::TRACK_STRIDE], header))

    def publish_problem(self) -> None:
        self.note("paused", "yes" if self.planner.paused else "")
        self.report(self.planner.problem)

    def publish_status(self) -> None:
        navigator = self.planner.navigator
        level = DiagnosticStatus.ERROR if navigator.status in CAUSES else DiagnosticStatus.OK
        self.statuses.publish(DiagnosticStatus(level=level, name=navigator.status.value, message=navigator.detail))
        self.publish_problem()


def main() -> None:
    run(PlannerNode)
