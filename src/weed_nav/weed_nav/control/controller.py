"""Local avoidance: MPPI along the path, unless a slow manoeuvre is under way."""

import math
from collections.abc import Sequence

from weed_core.geometry import Floats, Pose2, nearest_index, wrap_angle
from weed_core.grid import BLOCKED, STRADDLED, UNKNOWN, Grid, distances_m
from weed_core.robot import STOP, Body, Person, Velocity
from weed_nav.control import rollout
from weed_nav.control.blind_corners import bend_speed_mps, blind_corners, corner_speed_mps
from weed_nav.control.crowd import Crowd, is_anyone_within, on_the_move
from weed_nav.control.manoeuvres import Manoeuvres, Moment, braked
from weed_nav.control.mppi import Mppi
from weed_nav.control.rollout import Surroundings
from weed_nav.control.tasks import NO_POINTS, Guidance
from weed_nav.routing.footprint import clearance_of
from weed_nav.routing.route import points_in
from weed_nav.settings import Planning

GIVING_WAY_BELOW_MPS = 0.25
JUST_AHEAD_M = 0.2  # Beyond the body.


class Controller:
    """A pose that it is given is where the robot will be when the command acts."""

    def __init__(self, settings: Planning, body: Body) -> None:
        self.settings = settings
        self.body = body
        self._mppi = Mppi(settings, body)
        self.reach_m = self._mppi.reach_m
        self.reset()

    def reset(self) -> None:
        self._mppi.reset()
        self._crowd = Crowd(self.body)
        self.manoeuvres = Manoeuvres(self.settings, self.body)
        self.is_giving_way = False

    def command(
        self, grid: Grid, people: Sequence[Person], guidance: Guidance, pose: Pose2, last: Velocity, step_s: float
    ) -> tuple[Velocity, Floats]:
        """Return the next command and the track that it starts."""
        self._crowd.watch(people, pose, self.is_giving_way, step_s)
        pose = grid.origin.inverse() @ pose
        world = self._surroundings(grid, people, guidance.path, pose)
        if last == STOP and is_anyone_within(on_the_move(world.people), self.body, pose, self.settings.person_gap_m):
            return STOP, NO_POINTS  # They are stepping round us.
        if (manoeuvre := self.manoeuvres.command(Moment(world, pose, last, step_s))) is not None:
            return manoeuvre, NO_POINTS

        keeps_lane = guidance.lane_mps is not None
        top_mps = self._top_speed_mps(grid, world, pose, last, guidance)
        swerve_m = 0.0 if keeps_lane else self.settings.max_swerve_m
        # Before a turn on the spot, come to a stop, steering all the while.
        chosen = self._mppi.command(world, pose, last, step_s, 0.0 if self.manoeuvres.wants_spin else top_mps, swerve_m)
        if chosen is None:
            return braked(self.body, last, step_s, hard=True), NO_POINTS
        command, track = chosen

        is_slow = command.speed_mps < min(GIVING_WAY_BELOW_MPS, top_mps / 2)
        self.is_giving_way = bool(people) and is_slow and self._mppi.is_clear(world, pose, top_mps)
        if command.speed_mps == 0:
            self.manoeuvres.is_unseen_ahead = self._is_unseen_ahead(world, pose)
            self.manoeuvres.wants_spin |= not (self.is_giving_way or keeps_lane)
        return command, grid.origin.apply(track)

    def face(
        self, grid: Grid, people: Sequence[Person], yaw: float, pose: Pose2, last: Velocity, step_s: float
    ) -> Velocity | None:
        """Return the command that turns on the spot to a heading, or None if that is done or cannot be done."""
        error_rad = wrap_angle(yaw - pose.yaw)
        pose = grid.origin.inverse() @ pose
        now = Moment(self._surroundings(grid, people, grid.origin.apply([pose.xy] * 2), pose), pose, last, step_s)
        if abs(error_rad) < self.settings.yaw_tolerance_rad / 2 or not self.manoeuvres.can_turn(now, error_rad):
            return None
        return self.manoeuvres.turn(now, error_rad)

    def _top_speed_mps(self, grid: Grid, world: Surroundings, pose: Pose2, last: Velocity, guidance: Guidance) -> float:
        top_mps = self.body.max_speed_mps if guidance.lane_mps is None else guidance.lane_mps
        if top_mps <= self.settings.corner_speed_mps:
            return top_mps
        safe_mps = min(
            corner_speed_mps(blind_corners(grid, pose), world.path, self.body),
            bend_speed_mps(world.path, pose, last, self.body, self.settings.half_view_rad),
        )
        return min(top_mps, max(safe_mps, self.settings.corner_speed_mps))

    def _is_unseen_ahead(self, world: Surroundings, pose: Pose2) -> bool:
        cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
        ahead_m = world.path[: points_in(self.body.reach_m + JUST_AHEAD_M)]
        clearances = (rollout.clearances(world, x, y, cos, sin) for x, y in ahead_m)
        return any(unseen_m < 0 for _, unseen_m, _ in clearances)

    def _surroundings(self, grid: Grid, people: Sequence[Person], path: Floats, pose: Pose2) -> Surroundings:
        """Return all in the frame of the grid, where `pose` is already."""
        body = self.body
        side_m = grid.resolution_m
        path = grid.origin.to_local(path)
        ahead_m = path[min(nearest_index(path, pose.xy), len(path) - 2) :]
        obstacles, unseen = (
            clearance_of(distances_m(grid.cells == value, side_m), side_m, body.outline(side_m))
            for value in (BLOCKED, UNKNOWN)
        )
        to_crops_m = distances_m(grid.cells == STRADDLED, side_m) if body.track_m else obstacles.distance_m
        crops = clearance_of(to_crops_m, side_m, body.wheel_outline(side_m))
        return Surroundings(
            obstacles, unseen, crops, self._crowd.table(people, grid.origin.inverse(), ahead_m), ahead_m
        )
