"""Nav2's actions and services, as `nav2_simple_commander` calls them."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future as ThreadFuture
from typing import TYPE_CHECKING, Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs import action
from nav2_msgs.srv import ClearEntireCostmap
from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.task import Future
from std_srvs.srv import Trigger

from weed_core import decoding
from weed_core.geometry import Floats, Pose2
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, STEADY
from weed_nav.control.tasks import FollowPath, GoThrough, Status, Task, TaskError, require_finite
from weed_nav.nodes import nav2_versions
from weed_nav.nodes.job import Job, Place
from weed_nav.routing.astar import NoPathError
from weed_nav.routing.route import Router

if TYPE_CHECKING:
    from weed_nav.nodes.planner import PlannerNode

_STATES = ("bt_navigator", "planner_server", "controller_server", "waypoint_follower")
_AMCL_WAIT_S = 3.0
# Nav2's own codes, from FollowPath and ComputePathToPose.
_CODES = {Status.BAD_GOAL: 103, Status.STUCK: 105, Status.UNREACHABLE: 208, Status.CANCELLED: 100}
_TF_ERROR, _START_OUTSIDE, _GOAL_OUTSIDE, _NO_PATH, _UNKNOWN = 202, 203, 204, 208, 200


def _active(_: Any, response: GetState.Response) -> GetState.Response:
    response.current_state = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
    return response


def _duration(seconds: float) -> Any:
    return Duration(seconds=float(np.clip(seconds, 0, 1e6))).to_msg()


class Nav2Interface:
    """A goal is always accepted, so that a bad one can be aborted with its reason."""

    def __init__(self, node: "PlannerNode") -> None:
        self.node, self._started_s = node, time.monotonic()
        self._driving: Any = None
        self._router = Router(node.settings.planning, node.settings.body)
        self._searches: list[tuple[ThreadFuture[Floats], Future]] = []
        self._servers = [
            ActionServer(node, kind, name, execute, cancel_callback=lambda _: CancelResponse.ACCEPT)
            for kind, name, execute in (
                (action.NavigateToPose, "navigate_to_pose", self._navigate_to_pose),
                (action.NavigateThroughPoses, "navigate_through_poses", self._navigate_through_poses),
                (action.FollowWaypoints, "follow_waypoints", self._follow_waypoints),
                (action.FollowPath, "follow_path", self._follow_path),
                (action.ComputePathToPose, "compute_path_to_pose", self._compute_path),
            )
        ]
        for name in _STATES:
            node.create_service(GetState, f"{name}/get_state", _active)
        for scope in ("local", "global"):
            node.create_service(ClearEntireCostmap, f"{scope}_costmap/clear_entirely_{scope}_costmap", self._clear)
        self._clear_grid: Any = node.create_client(Trigger, "clear_grid")
        self._amcl: Any = None
        self._amcl_pose = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._said_pose = False
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, 1)
        node.create_timer(0.1, self._watch, clock=STEADY)
        node.create_timer(1.0, self._stand_in_for_amcl, clock=STEADY)

    def _watch(self) -> None:
        if self._driving and self._driving.is_cancel_requested:
            self.node.end(Status.CANCELLED, "The client cancelled it.")
        for search in [search for search in self._searches if search[0].done()]:
            self._searches.remove(search)
            search[1].set_result(None)

    def _stand_in_for_amcl(self) -> None:
        """A client waits for AMCL by default. Where there is none, answer for it, but never publish its transform."""
        node = self.node
        if ("amcl", node.get_namespace()) in node.get_node_names_and_namespaces():
            if self._amcl:
                node.destroy_service(self._amcl)
            self._amcl = node.assumed_map = None
        elif self._amcl is None and time.monotonic() - self._started_s > _AMCL_WAIT_S:
            self._amcl = node.create_service(GetState, "amcl/get_state", _active)
        if self._amcl and not self._said_pose and node.in_odom("map"):
            self._say_pose()

    def _say_pose(self) -> None:
        pose, self._said_pose = self._robot_in("map"), True
        message = PoseWithCovarianceStamped(header=pose.header)
        message.pose.pose = pose.pose
        self._amcl_pose.publish(message)

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        node, pose = self.node, decoding.pose_from_message(message.pose.pose)
        if self._amcl and node.where.odom_frame and np.isfinite(pose).all():
            node.assumed_map = node.where.pose @ pose.inverse()
            self._say_pose()

    def _clear(self, _: Any, response: Any) -> Any:
        self._clear_grid.call_async(Trigger.Request())
        if self.node.maps:
            self.node.maps.forget_obstacles()
        return response

    def _robot_in(self, frame: str) -> PoseStamped:
        pose = (self.node.in_odom(frame) or Pose2()).inverse() @ self.node.where.pose
        return PoseStamped(
            header=messages.header(self.node.now_s(), frame), pose=messages.pose_to_message(pose.transform())
        )

    async def _drive(
        self, handle: Any, headers: Sequence[Any], make: Callable[[Place], Task], feedback: Callable[[], Any]
    ) -> tuple[Status, str]:
        ended: Any = Future(executor=self.node.executor)
        frames = list(dict.fromkeys(header.frame_id for header in headers))
        job = Job(frames, make, lambda: handle.publish_feedback(feedback()), lambda *outcome: ended.set_result(outcome))
        self.node.begin(job)
        self._driving = handle
        status, detail = await ended
        self._driving = None if self._driving is handle else self._driving
        return status, detail

    @staticmethod
    def _close(handle: Any, result: Any, status: Status, detail: str, code: int | None = None) -> Any:
        if status is Status.ARRIVED:
            handle.succeed()
            return result
        handle.canceled() if handle.is_cancel_requested else handle.abort()
        return nav2_versions.filled(
            result, error_code=code or _CODES.get(status, 100), error_msg=f"{status.value}: {detail}"
        )

    async def _through(self, handle: Any, poses: Sequence[PoseStamped], feedback: Any) -> tuple[Status, str]:
        node, began_s = self.node, self.node.now_s()

        def make(place: Place) -> Task:
            placed = np.reshape([place(item.header, item.pose) for item in poses], (-1, 3))
            return GoThrough(node.navigator.router, placed[:, :2], placed[-1, 2] if len(placed) else None)

        def progress() -> Any:
            navigator = node.navigator
            nav2_versions.add_statuses(feedback, poses, self._poses_left(poses))
            left_m = navigator.remaining_m if math.isfinite(navigator.remaining_m) else 0.0
            return nav2_versions.filled(
                feedback,
                current_pose=self._robot_in(node.job.frame or "" if node.job else ""),
                navigation_time=_duration(node.now_s() - began_s),
                estimated_time_remaining=_duration(left_m / node.settings.body.max_speed_mps),
                number_of_recoveries=navigator.recoveries,
                distance_remaining=left_m,
                number_of_poses_remaining=self._poses_left(poses),
            )

        return await self._drive(handle, [item.header for item in poses], make, progress)

    async def _navigate_to_pose(self, handle: Any) -> Any:
        outcome = await self._through(handle, [handle.request.pose], action.NavigateToPose.Feedback())
        return self._close(handle, action.NavigateToPose.Result(), *outcome)

    async def _navigate_through_poses(self, handle: Any) -> Any:
        poses = nav2_versions.poses_of(handle.request)
        status, detail = await self._through(handle, poses, action.NavigateThroughPoses.Feedback())
        result = action.NavigateThroughPoses.Result()
        left = 0 if status is Status.ARRIVED else self._poses_left(poses)
        nav2_versions.add_statuses(result, poses, left)
        return self._close(handle, result, status, detail)

    def _poses_left(self, poses: Sequence[PoseStamped]) -> int:
        return len(getattr(self.node.navigator.task, "points_m", poses))

    async def _follow_waypoints(self, handle: Any) -> Any:
        """A waypoint that cannot be reached is listed as missed, and the robot goes on to the next."""
        request, result = handle.request, action.FollowWaypoints.Result()
        count, reached = len(request.poses), False
        status, detail = Status.BAD_GOAL, "There is no waypoint."
        for turn in range(request.goal_index, count * (1 + request.number_of_loops)):
            index = turn % count
            feedback = action.FollowWaypoints.Feedback(current_waypoint=index)
            status, detail = await self._through(handle, [request.poses[index]], feedback)
            if status is Status.CANCELLED:
                return self._close(handle, result, status, detail)
            reached |= status is Status.ARRIVED
            if status is not Status.ARRIVED:
                missed = nav2_versions.missed_waypoint(index, request.poses[index], _CODES.get(status, 100), detail)
                result.missed_waypoints.append(missed)
            if not reached and len(result.missed_waypoints) >= count:
                break
        return self._close(
            handle, result, Status.ARRIVED if reached else status, detail, nav2_versions.NO_VALID_WAYPOINTS
        )

    async def _follow_path(self, handle: Any) -> Any:
        node, path = self.node, handle.request.path

        def make(place: Place) -> Task:
            placed = np.reshape([place(path.header, item.pose) for item in path.poses], (-1, 3))
            return FollowPath(
                placed[:, :2], placed[-1, 2] if len(placed) else None, node.settings.planning.goal_tolerance_m
            )

        def progress() -> Any:
            left_m = min(node.navigator.remaining_m, 1e9)
            return nav2_versions.path_feedback(left_m, float(node.where.velocity.speed_mps))

        return self._close(
            handle, action.FollowPath.Result(), *await self._drive(handle, [path.header], make, progress)
        )

    async def _compute_path(self, handle: Any) -> Any:
        node, request, result = self.node, handle.request, action.ComputePathToPose.Result()
        began_s, ends = (
            time.monotonic(),
            [request.start if request.use_start else self._robot_in(node.where.odom_frame), request.goal],
        )
        if getattr(request, "viapoints", None):
            return self._close(handle, result, Status.BAD_GOAL, "Via points are not supported.", _UNKNOWN)
        frames = [node.in_odom(item.header.frame_id) for item in ends]
        if frames[0] is None or frames[1] is None:
            unknown = ends[frames.index(None)].header.frame_id
            return self._close(handle, result, Status.BAD_GOAL, f"TF does not join {unknown!r} to odometry.", _TF_ERROR)
        points_m = np.array(
            [
                (frame or Pose2()).apply(decoding.pose_from_message(item.pose).xy)
                for frame, item in zip(frames, ends, strict=True)
            ]
        )
        try:
            require_finite(points_m, "goal")
            if node.maps and (odom_from_map := node.in_odom(node.map_frame)):
                on_map = odom_from_map.to_local(points_m)
                for point_m, name, code in zip(on_map, ("start", "goal"), (_START_OUTSIDE, _GOAL_OUTSIDE), strict=True):
                    if not node.maps.holds(point_m):
                        return self._close(handle, result, Status.BAD_GOAL, f"The {name} is off the map.", code)
                search = node.maps.request(*on_map)
                found: Any = Future(executor=node.executor)
                self._searches.append((search, found))
                await found
                path_m = odom_from_map.apply(search.result())
            elif node.grid is None:
                return self._close(handle, result, Status.UNREACHABLE, "There is no map and no grid yet.", _UNKNOWN)
            else:
                path_m = self._router.route(node.grid, None, points_m[0], points_m[1])
                if math.dist(path_m[-1], points_m[1]) > node.settings.planning.goal_tolerance_m:  # Beyond the grid.
                    path_m = np.vstack([path_m, points_m[1]])
        except TaskError as error:
            return self._close(handle, result, error.status, str(error), _UNKNOWN)
        except NoPathError as error:
            return self._close(handle, result, Status.UNREACHABLE, str(error), _NO_PATH)
        header = messages.header(node.now_s(), request.goal.header.frame_id)
        result.path = messages.path_to_message(frames[1].to_local(path_m), header)
        result.path.poses[-1].pose.orientation = request.goal.pose.orientation
        result.planning_time = _duration(time.monotonic() - began_s)
        return self._close(handle, result, Status.CANCELLED if handle.is_cancel_requested else Status.ARRIVED, "")
