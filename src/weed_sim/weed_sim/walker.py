"""A simulated person, who crosses just when a robot that ignored them would get there."""

import math

import numpy as np
from shapely import LineString, Point, get_coordinates

from weed_core.geometry import Floats, Pose2
from weed_core.robot import Body
from weed_sim.world.layout import PERSON_RADIUS_M, PERSON_SPEEDS_MPS, Crossing

NOTICE_S = 1.0
COMMIT_S = 2.0  # This long before the meeting, the pace is fixed.
BERTH_M = 0.55
SLOWEST_GUESS_MPS = 0.5
SLOWEST_GUESS_FROM_COVER_MPS = 0.25


class Walker:
    def __init__(self, crossing: Crossing, body: Body) -> None:
        self.crossing, self.body = crossing, body
        self.position_m = crossing.start.xy
        self.in_view_s = 0.0
        self.speed_mps = 0.0

    @property
    def noticed(self) -> bool:
        """The robot has had this person in view long enough to be held responsible, and stays so from then on."""
        return self.in_view_s >= NOTICE_S - 1e-6

    @property
    def counts(self) -> bool:
        """The robot must allow for someone behind cover, whom it has not seen."""
        return self.noticed or self.crossing.from_cover

    def gap_m(self, robot: Pose2) -> float:
        return float(self.body.distance_to(robot, self.position_m)) - PERSON_RADIUS_M

    def velocity(self, robot: Pose2, robot_speed_mps: float, robot_moves: bool, route: LineString) -> Floats:
        """Return this frame's velocity in the world, given the route that the robot means to drive."""
        start = self.crossing.start
        walked_m = start.to_local(self.position_m)[0]
        if walked_m >= self.crossing.length_m:
            return np.zeros(2)
        slowest_mps = SLOWEST_GUESS_FROM_COVER_MPS if self.crossing.from_cover else SLOWEST_GUESS_MPS
        self._time_meeting(robot, max(robot_speed_mps, slowest_mps), route, walked_m)
        heading = start.apply([walked_m + 1.5, 0]) - self.position_m
        towards = robot.xy - self.position_m
        yields = not robot_moves or not self.noticed
        if yields and self.gap_m(robot) < BERTH_M and heading @ towards > 0:
            round_it = np.array([-towards[1], towards[0]])
            heading = round_it * math.copysign(1, heading @ round_it)
        velocity: Floats = self.speed_mps * heading / np.linalg.norm(heading)
        return velocity

    def _time_meeting(self, robot: Pose2, robot_speed_mps: float, route: LineString, walked_m: float) -> None:
        line = self.crossing.line()
        meetings = [Point(point) for point in get_coordinates(route.intersection(line))]
        if not meetings:
            return
        meeting = min(meetings, key=route.project)
        until_s = (route.project(meeting) - route.project(Point(robot.xy))) / robot_speed_mps
        needed_mps = (line.project(meeting) - walked_m) / max(until_s, 1e-3)
        if not self.speed_mps:
            self.speed_mps = self.crossing.speed_mps if needed_mps >= self.crossing.speed_mps else 0.0
        elif until_s > COMMIT_S:
            self.speed_mps = float(np.clip(needed_mps, *PERSON_SPEEDS_MPS))
