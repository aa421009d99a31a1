"""A client of Nav2 waits for AMCL by default. Where there is none, this answers for it."""

import time
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.node import Node

from weed_core import decoding
from weed_core.geometry import Pose2
from weed_core.ros import messages
from weed_core.ros.node import LATCHED, STEADY
from weed_nav.planner import Planner

WAIT_S = 3.0  # For a real one to show itself.
PERIOD_S = 1.0


def answer_active(_: Any, response: GetState.Response) -> GetState.Response:
    response.current_state = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
    return response


def robot_in(frame: str, planner: Planner) -> PoseStamped:
    pose = (planner.in_odom(frame) or Pose2()).inverse() @ planner.where.pose
    return PoseStamped(header=messages.header(planner.clock(), frame), pose=messages.pose_to_message(pose.transform()))


class AmclStandIn:
    """It never publishes AMCL's transform."""

    def __init__(self, node: Node, planner: Planner) -> None:
        self._node = node
        self._planner = planner
        self._started_s = time.monotonic()
        self._service: Any = None
        self._has_said_pose = False
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, 1)
        node.create_timer(PERIOD_S, self._look_for_amcl, clock=STEADY)

    def _look_for_amcl(self) -> None:
        node = self._node
        if ("amcl", node.get_namespace()) in node.get_node_names_and_namespaces():
            if self._service:
                node.destroy_service(self._service)
            self._service = None
            self._planner.assumed_map = None
        elif self._service is None and time.monotonic() - self._started_s > WAIT_S:
            self._service = node.create_service(GetState, "amcl/get_state", answer_active)
        if self._service and not self._has_said_pose and self._planner.in_odom("map"):
            self._say_pose()

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        where = self._planner.where
        pose = decoding.pose_from_message(message.pose.pose)
        if self._service and where.odom_frame and np.isfinite(pose).all():
            self._planner.assumed_map = where.pose @ pose.inverse()
            self._say_pose()

    def _say_pose(self) -> None:
        pose = robot_in("map", self._planner)
        message = PoseWithCovarianceStamped(header=pose.header)
        message.pose.pose = pose.pose
        self._poses.publish(message)
        self._has_said_pose = True
