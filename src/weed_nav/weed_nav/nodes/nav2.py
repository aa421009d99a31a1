"""Nav2's actions and services, as `nav2_simple_commander` calls them."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future as ThreadFuture
from enum import IntEnum
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.srv import GetState
from nav2_msgs import action
from nav2_msgs.srv import ClearEntireCostmap
from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from weed_core import decoding
from weed_core.geometry import Floats, Pose2
from weed_core.ros import messages
from weed_core.ros.node import STEADY
from weed_nav.control.follow_path import FollowPath
from weed_nav.control.go_through import GoThrough
from weed_nav.control.tasks import Status, Task, TaskError, require_finite
from weed_nav.nodes import nav2_versions
from weed_nav.nodes.amcl import AmclStandIn, answer_active, robot_in
from weed_nav.planner import Goal, Planner
from weed_nav.routing.astar import NoPathError
from weed_nav.routing.map_route import MapRouter
from weed_nav.routing.route import Router

SERVERS = ("bt_navigator", "planner_server", "controller_server", "waypoint_follower")
WATCH_PERIOD_S = 0.1
LONGEST_S = 1e6
FARTHEST_M = 1e9


class Code(IntEnum):
    """Nav2's own, from FollowPath and ComputePathToPose."""

    UNKNOWN = 100
    INVALID_PATH = 103
    NO_PROGRESS = 105
    PLANNING_FAILED = 200
    TF_ERROR = 202
    START_OFF_MAP = 203
    GOAL_OFF_MAP = 204
    NO_PATH = 208


CODES = {Status.BAD_GOAL: Code.INVALID_PATH, Status.STUCK: Code.NO_PROGRESS, Status.UNREACHABLE: Code.NO_PATH}

type Outcome = tuple[Status, str]


class _PlanningError(Exception):
    def __init__(self, code: Code, detail: str, status: Status = Status.BAD_GOAL) -> None:
        super().__init__(detail)
        self.code = code
        self.status = status


def _duration(seconds: float) -> Any:
    return Duration(seconds=float(np.clip(seconds, 0, LONGEST_S))).to_msg()


def _last_yaw(poses: Floats) -> float | None:
    return float(poses[-1, 2]) if len(poses) else None


def _code(status: Status) -> int:
    return int(CODES.get(status, Code.UNKNOWN))


def _close(handle: Any, result: Any, status: Status, detail: str, code: int | None = None) -> Any:
    if status is Status.ARRIVED:
        handle.succeed()
        return result
    if handle.is_cancel_requested:
        handle.canceled()
    else:
        handle.abort()
    return nav2_versions.filled(result, error_code=code or _code(status), error_msg=f"{status.value}: {detail}")


class Nav2Interface:
    """A goal is always accepted, so that a bad one can be aborted with its reason."""

    def __init__(self, node: Node, planner: Planner) -> None:
        self._node = node
        self._planner = planner
        self._router = Router(planner.settings.planning, planner.settings.body)
        self._amcl = AmclStandIn(node, planner)
        self._driving: Any = None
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
        for name in SERVERS:
            node.create_service(GetState, f"{name}/get_state", answer_active)
        for scope in ("local", "global"):
            node.create_service(ClearEntireCostmap, f"{scope}_costmap/clear_entirely_{scope}_costmap", self._clear)
        self._clear_grid: Any = node.create_client(Trigger, "clear_grid")
        node.create_timer(WATCH_PERIOD_S, self._watch, clock=STEADY)

    def _watch(self) -> None:
        if self._driving and self._driving.is_cancel_requested:
            self._planner.end(Status.CANCELLED, "The client cancelled it.")
        for search, awaited in [pair for pair in self._searches if pair[0].done()]:
            self._searches.remove((search, awaited))
            awaited.set_result(None)

    def _clear(self, _: Any, response: Any) -> Any:
        self._clear_grid.call_async(Trigger.Request())
        if self._planner.maps:
            self._planner.maps.forget_obstacles()
        return response

    async def _drive(
        self,
        handle: Any,
        poses: Sequence[tuple[str, Pose2]],
        make: Callable[[Floats], Task],
        feedback: Callable[[], Any],
    ) -> Outcome:
        ended: Any = Future(executor=self._node.executor)
        goal = Goal(
            poses, make, lambda: handle.publish_feedback(feedback()), lambda *outcome: ended.set_result(outcome)
        )
        self._planner.begin(goal)
        self._driving = handle
        outcome: Outcome = await ended
        if self._driving is handle:
            self._driving = None
        return outcome

    async def _through(self, handle: Any, poses: Sequence[PoseStamped], feedback: Any) -> Outcome:
        planner = self._planner
        navigator = planner.navigator
        began_s = planner.clock()

        def progress() -> Any:
            nav2_versions.add_statuses(feedback, poses, self._poses_left(poses))
            left_m = navigator.remaining_m if math.isfinite(navigator.remaining_m) else 0.0
            return nav2_versions.filled(
                feedback,
                current_pose=robot_in((planner.goal and planner.goal.frame) or "", planner),
                navigation_time=_duration(planner.clock() - began_s),
                estimated_time_remaining=_duration(left_m / planner.settings.body.max_speed_mps),
                number_of_recoveries=navigator.recoveries,
                distance_remaining=left_m,
                number_of_poses_remaining=self._poses_left(poses),
            )

        def make(placed: Floats) -> Task:
            return GoThrough(navigator.router, placed[:, :2], _last_yaw(placed))

        stated = [(item.header.frame_id, decoding.pose_from_message(item.pose)) for item in poses]
        return await self._drive(handle, stated, make, progress)

    def _poses_left(self, poses: Sequence[PoseStamped]) -> int:
        task = self._planner.navigator.task
        return len(task.points_m if isinstance(task, GoThrough) else poses)

    async def _navigate_to_pose(self, handle: Any) -> Any:
        outcome = await self._through(handle, [handle.request.pose], action.NavigateToPose.Feedback())
        return _close(handle, action.NavigateToPose.Result(), *outcome)

    async def _navigate_through_poses(self, handle: Any) -> Any:
        poses = nav2_versions.poses_of(handle.request)
        status, detail = await self._through(handle, poses, action.NavigateThroughPoses.Feedback())
        result = action.NavigateThroughPoses.Result()
        nav2_versions.add_statuses(result, poses, 0 if status is Status.ARRIVED else self._poses_left(poses))
        return _close(handle, result, status, detail)

    async def _follow_waypoints(self, handle: Any) -> Any:
        """A waypoint that cannot be reached is listed as missed, and the robot goes on to the next."""
        request = handle.request
        result = action.FollowWaypoints.Result()
        count = len(request.poses)
        has_reached_any = False
        status, detail = Status.BAD_GOAL, "There is no waypoint."
        for turn in range(request.goal_index, count * (1 + request.number_of_loops)):
            index = turn % count
            feedback = action.FollowWaypoints.Feedback(current_waypoint=index)
            status, detail = await self._through(handle, [request.poses[index]], feedback)
            if status is Status.CANCELLED:
                return _close(handle, result, status, detail)
            if status is Status.ARRIVED:
                has_reached_any = True
                continue
            missed = nav2_versions.missed_waypoint(index, request.poses[index], _code(status), detail)
            result.missed_waypoints.append(missed)
            if not has_reached_any and len(result.missed_waypoints) >= count:
                break
        status = Status.ARRIVED if has_reached_any else status
        return _close(handle, result, status, detail, nav2_versions.NO_VALID_WAYPOINTS)

    async def _follow_path(self, handle: Any) -> Any:
        planner = self._planner
        path = handle.request.path

        def make(placed: Floats) -> Task:
            return FollowPath(placed[:, :2], _last_yaw(placed), planner.settings.planning.goal_tolerance_m)

        def progress() -> Any:
            left_m = min(planner.navigator.remaining_m, FARTHEST_M)
            return nav2_versions.path_feedback(left_m, float(planner.where.velocity.speed_mps))

        stated = [(path.header.frame_id, decoding.pose_from_message(item.pose)) for item in path.poses]
        return _close(handle, action.FollowPath.Result(), *await self._drive(handle, stated, make, progress))

    async def _compute_path(self, handle: Any) -> Any:
        goal = handle.request.goal
        result = action.ComputePathToPose.Result()
        began_s = time.monotonic()
        try:
            path_m = self._in_odom(goal.header.frame_id).to_local(await self._route(handle.request))
        except _PlanningError as error:
            return _close(handle, result, error.status, str(error), int(error.code))
        except TaskError as error:
            return _close(handle, result, error.status, str(error), int(Code.PLANNING_FAILED))
        except NoPathError as error:
            return _close(handle, result, Status.UNREACHABLE, str(error))
        result.path = messages.path_to_message(path_m, messages.header(self._planner.clock(), goal.header.frame_id))
        result.path.poses[-1].pose.orientation = goal.pose.orientation
        result.planning_time = _duration(time.monotonic() - began_s)
        return _close(handle, result, Status.CANCELLED if handle.is_cancel_requested else Status.ARRIVED, "")

    def _in_odom(self, frame: str) -> Pose2:
        if (placed := self._planner.in_odom(frame)) is None:
            raise _PlanningError(Code.TF_ERROR, f"TF does not join {frame!r} to odometry.")
        return placed

    async def _route(self, request: Any) -> Floats:
        """Return the path in the odometry frame."""
        planner = self._planner
        if getattr(request, "viapoints", None):
            raise _PlanningError(Code.PLANNING_FAILED, "Via points are not supported.")
        start = request.start if request.use_start else robot_in(planner.where.odom_frame, planner)
        start_m, goal_m = (
            self._in_odom(end.header.frame_id).apply(decoding.pose_from_message(end.pose).xy)
            for end in (start, request.goal)
        )
        require_finite(np.array([start_m, goal_m]), "goal")
        if planner.maps and (odom_from_map := planner.in_odom(planner.map_frame)):
            return odom_from_map.apply(await self._across(planner.maps, *odom_from_map.to_local([start_m, goal_m])))
        if planner.grid is None:
            raise _PlanningError(Code.PLANNING_FAILED, "There is no map and no grid yet.", Status.UNREACHABLE)
        path_m = self._router.route(planner.grid, None, start_m, goal_m)
        is_beyond_grid = math.dist(path_m[-1], goal_m) > planner.settings.planning.goal_tolerance_m
        return np.vstack([path_m, goal_m]) if is_beyond_grid else path_m

    async def _across(self, maps: MapRouter, start_m: Floats, goal_m: Floats) -> Floats:
        if not maps.holds(start_m):
            raise _PlanningError(Code.START_OFF_MAP, "The start is off the map.")
        if not maps.holds(goal_m):
            raise _PlanningError(Code.GOAL_OFF_MAP, "The goal is off the map.")
        search = maps.request(start_m, goal_m)
        awaited: Any = Future(executor=self._node.executor)
        self._searches.append((search, awaited))
        await awaited
        return search.result()
