"""grid, people, goal_pose and map → plan, local_plan, cmd_vel_planned, goal_status."""

from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Bool, Header

from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_core.grid import Grid
from weed_core.robot import STOP, Person
from weed_core.ros import messages
from weed_core.ros.localisation import Localisation
from weed_core.ros.node import LATCHED, NEWEST, StageNode, run
from weed_msgs.msg import People
from weed_nav.navigator import Navigator, Observation, Status
from weed_nav.settings import PlannerSettings

FRAME_WAIT_S = 2.0
MAX_GOAL_M = 1e7
_PLAN_STRIDE, _TRACK_STRIDE = 5, 3


class PlannerNode(StageNode[PlannerSettings]):
    def __init__(self) -> None:
        super().__init__("planner", PlannerSettings)
        self.navigator = Navigator(self.settings.planning, self.settings.body)
        self.goal_m, self.goal_frame, self.goal_known_s = np.zeros(2), "", 0.0
        self.known_map: tuple[Grid, str] | None = None
        self.people: list[Person] = []
        self.applied, self.armed = STOP, True
        self.waiting: OccupancyGrid | None = None
        self.published_path: Floats | None = None
        self.published_status: Status | None = None
        self.commands = self.create_publisher(TwistStamped, "cmd_vel_planned", 5)
        self.plans = self.create_publisher(Path, "plan", 5)
        self.tracks = self.create_publisher(Path, "local_plan", 5)
        self.statuses = self.create_publisher(DiagnosticStatus, "goal_status", LATCHED)
        self.localisation = Localisation(self, self.process)
        self.create_subscription(PoseStamped, "goal_pose", self.on_goal, 5)
        self.create_subscription(OccupancyGrid, "map", self.on_map, LATCHED)
        self.create_subscription(TwistStamped, "cmd_vel_applied", self.on_applied, NEWEST)
        self.create_subscription(Bool, "armed", self.on_armed, LATCHED)
        self.create_subscription(People, "people", self.on_people, NEWEST)
        self.create_subscription(OccupancyGrid, "grid", self.on_grid, NEWEST)
        self.publish_status()

    def on_goal(self, message: PoseStamped) -> None:
        self.goal_m = np.array([message.pose.position.x, message.pose.position.y])
        self.goal_frame, self.goal_known_s = message.header.frame_id, self.now_s()
        self.navigator.start()
        if not (np.abs(self.goal_m) < MAX_GOAL_M).all():
            self.navigator.finish(Status.BAD_GOAL, f"The goal {self.goal_m.tolist()} is not a finite position.")
        self.goal_in_odom()
        self.published_status = None
        self.publish_status()

    def on_map(self, message: OccupancyGrid) -> None:
        try:
            self.known_map = messages.grid_from_message(message), message.header.frame_id
        except InputError as error:
            self.get_logger().error(f"The map is ignored. {error}")

    def on_applied(self, message: TwistStamped) -> None:
        self.applied = messages.velocity_from_message(message.twist)

    def on_armed(self, message: Bool) -> None:
        self.armed = message.data

    def on_people(self, message: People) -> None:
        self.people = messages.people_from_message(message)

    def on_grid(self, message: OccupancyGrid) -> None:
        self.waiting = message
        self.process()

    def process(self) -> None:
        where, message = self.localisation, self.waiting
        if message is None or (pose := where.in_odom(where.base_frame, messages.seconds(message.header.stamp))) is None:
            return
        self.waiting = None
        grid = messages.grid_from_message(message)
        seen = Observation(grid, self.people, pose, where.velocity, self.applied, self.map_in_odom(), self.armed)
        command = self.navigator.step(seen, self.goal_in_odom())
        header = Header(stamp=message.header.stamp, frame_id=where.base_frame)
        self.commands.publish(TwistStamped(header=header, twist=messages.velocity_to_message(command)))
        path, track = self.navigator.path, self.navigator.track
        if path is not self.published_path:
            self.published_path = path
            self.plans.publish(messages.path_to_message(np.vstack([path[:-1:_PLAN_STRIDE], path[-1:]]), message.header))
        self.tracks.publish(messages.path_to_message(track[::_TRACK_STRIDE], message.header))
        self.publish_status()

    def map_in_odom(self) -> Grid | None:
        if self.known_map is None:
            return None
        grid, frame = self.known_map
        pose = self.localisation.in_odom(frame, None)
        if pose is None:
            self.get_logger().warning(
                f"The map is unused: TF does not join {frame!r} to odometry.", throttle_duration_sec=10
            )
            return None
        return replace(grid, origin=pose @ grid.origin)

    def goal_in_odom(self) -> Floats | None:
        if self.navigator.status is not Status.DRIVING:
            return None
        where = self.localisation
        if pose := where.in_odom(self.goal_frame, None):
            goal_m = pose.apply(self.goal_m)
            if where.poses.is_attached(self.goal_frame, where.base_frame):  # It would otherwise move with the robot.
                self.goal_m, self.goal_frame = goal_m, where.odom_frame
            return goal_m
        if abs(self.now_s() - self.goal_known_s) > FRAME_WAIT_S:
            self.navigator.finish(
                Status.BAD_GOAL, f"TF does not join the goal's frame {self.goal_frame!r} to odometry."
            )
        return None

    def publish_status(self) -> None:
        status, detail = self.navigator.status, self.navigator.detail
        if status is not self.published_status:
            self.published_status = status
            failed = status not in (Status.IDLE, Status.DRIVING, Status.ARRIVED)
            level = DiagnosticStatus.ERROR if failed else DiagnosticStatus.OK
            self.statuses.publish(DiagnosticStatus(level=level, name=status.value, message=detail))
            self.report(f"{status.value}: {detail}" if failed else None)


def main() -> None:
    run(PlannerNode)
