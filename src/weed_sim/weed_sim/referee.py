"""Judges a mission from the true poses and labels, which nothing else reads."""

import math
from typing import Any

import numpy as np
from shapely import LineString, MultiPolygon, Point, Polygon

from weed_core.geometry import Floats, Pose2, arc_lengths, wrap_angle
from weed_core.robot import STEERING_MIN_SPEED_MPS, STOP, Body, Velocity
from weed_eval.metrics import Scores
from weed_sim.scenario import FRAME_PERIOD_S, Scenario
from weed_sim.walker import Walker
from weed_sim.world.layout import ROW_SPACING_M, Layout

MIN_PERSON_GAP_M = 0.3
GOAL_RADIUS_M = 0.5
MOVING_MPS, MOVING_RADPS = 0.02, 0.05
SUCCESSES = ("reached the goal", "reached the end of the rows")


class Referee:
    """The mission runs from `begin` until `reason` is set. The first contact ends it."""

    def __init__(self, scenario: Scenario, layout: Layout, body: Body) -> None:
        self.scenario, self.layout, self.body = scenario, layout, body
        self.walkers = [Walker(crossing, body) for crossing in layout.crossings]
        self.scores = Scores([*layout.classes, "other"])
        self.reason: str | None = None
        self.start_s: float | None = None
        self.pose, self.stamp_s, self.velocity = layout.start, 0.0, STOP
        self.track: list[tuple[float, Pose2, list[Floats]]] = []
        self._obstacles = MultiPolygon([obstacle.shape for obstacle in layout.obstacles])
        self._collisions = self._crop_contacts = 0
        self._min_gap_m = math.inf
        self._commands: list[Velocity] = []

    @property
    def moving(self) -> bool:
        return self.velocity.speed_mps > MOVING_MPS or abs(self.velocity.turn_radps) > MOVING_RADPS

    def begin(self) -> None:
        self.start_s = self.stamp_s

    def end(self, reason: str) -> None:
        self.reason = self.reason or reason

    def move(self, stamp_s: float, pose: Pose2) -> None:
        """Take the robot's true pose, several times a frame. The walkers' positions must be of the same moment."""
        if (step_s := stamp_s - self.stamp_s) > 0:
            self.velocity = Velocity(
                math.dist(pose.xy, self.pose.xy) / step_s, wrap_angle(pose.yaw - self.pose.yaw) / step_s
            )
        self.pose, self.stamp_s = pose, stamp_s
        if self.reason:
            return
        crops = self.layout.crops
        gaps_m = [walker.gap_m(pose) for walker in self.walkers]
        counted = [gap for gap, walker in zip(gaps_m, self.walkers, strict=True) if walker.noticed and self.moving]
        self._min_gap_m = min([self._min_gap_m, *counted])
        # Gazebo stops the robot at an obstacle's surface, so a touch is a distance of next to nothing.
        hit_obstacle = Polygon(pose.apply(self.body.corners())).dwithin(self._obstacles, 0.005)
        self._crop_contacts = int((self.body.distance_to(pose, crops[:, :2]) < crops[:, 2]).sum())
        self._collisions = hit_obstacle + sum(gap <= 0 for gap in gaps_m)
        if self._collisions:
            self.end(f"collided with {'an obstacle' if hit_obstacle else 'a person'}")
        elif self._crop_contacts:
            self.end("touched a crop")

    def commanded(self, command: Velocity) -> None:
        """Take each command that is sent to the wheels. One answers each frame."""
        self._commands.append(command)

    def frame(self, route: Floats) -> list[Floats]:
        """Judge one frame period, given the robot's plan. Return the walkers' next velocities."""
        if self.start_s is None:
            return [np.zeros(2) for _ in self.walkers]
        self.track.append((self.stamp_s, self.pose, [walker.position_m for walker in self.walkers]))
        lane = self.layout.lane
        if lane is not None and abs(self._cross_track_m(self.pose.xy[None])[0]) > ROW_SPACING_M / 2:
            self.end("left its lane")
        if lane is not None and self.pose.x >= lane[-1, 0]:
            self.end("reached the end of the rows")
        if self.stamp_s - self.start_s >= self.scenario.time_limit_s:
            self.end("ran out of time")
        for walker in self.walkers:
            walker.in_view_s += FRAME_PERIOD_S * (not walker.noticed and self._sees(walker.position_m))
        line = LineString(route if len(route) > 1 else [self.pose.xy, self.layout.goal])
        return [walker.velocity(self.pose, self.velocity.speed_mps, self.moving, line) for walker in self.walkers]

    def robot_says_arrived(self) -> None:
        miss_m = math.dist(self.pose.xy, self.layout.goal)
        self.end("reached the goal" if miss_m <= GOAL_RADIUS_M else f"stopped {miss_m:.1f} m from the goal")

    def result(self) -> dict[str, Any]:
        points = np.array([pose.xy for _, pose, _ in self.track] + [self.pose.xy])
        time_s = 0.0 if self.start_s is None else round(self.stamp_s - self.start_s, 3)
        length_m = float(arc_lengths(points)[-1])
        steps = [
            abs(second.steering_rad - first.steering_rad)
            for first, second in zip(self._commands, self._commands[1:], strict=False)
            if min(first.speed_mps, second.speed_mps) > STEERING_MIN_SPEED_MPS
        ]
        reason, scores = self.reason, self.scores.summary()
        if reason in SUCCESSES and self._min_gap_m < MIN_PERSON_GAP_M:
            reason = f"came within {MIN_PERSON_GAP_M} m of a person while moving"
        result = {
            "success": reason in SUCCESSES,
            "reason": reason,
            "sim_time_s": time_s,
            "path_length_m": length_m,
            "mean_speed_mps": length_m / time_s if time_s else 0.0,
            "collisions": int(self._collisions),
            "miou": scores["miou"],
            "iou": scores["iou"],
            "frames": scores["images"],
            "steering_step_p99_rad": float(np.percentile(steps or [0], 99)),
        }
        if self.walkers:
            result["min_person_gap_m"] = self._min_gap_m if math.isfinite(self._min_gap_m) else None
        if self.layout.lane is not None:
            result["crop_contacts"] = self._crop_contacts
            result["cross_track_rms_m"] = float(np.sqrt(np.mean(self._cross_track_m(points) ** 2)))
        return result

    def _cross_track_m(self, points: Floats) -> Floats:
        assert self.layout.lane is not None
        return points[:, 1] - np.interp(points[:, 0], *self.layout.lane.T)

    def _sees(self, person_m: Floats) -> bool:
        camera = self.scenario.camera
        world_from_optical = self.pose.transform() @ camera.base_from_optical()
        body_points = np.array([[*person_m, height_m, 1] for height_m in (0.0, 0.5, 1.0)])
        in_frame = (camera.lens().project(np.linalg.solve(world_from_optical, body_points.T).T[:, :3]) >= 0).any()
        sight = LineString([world_from_optical[:2, 3], Point(person_m)])
        tall = (obstacle for obstacle in self.layout.obstacles if obstacle.height_m > camera.height_m)
        return bool(in_frame) and not any(obstacle.shape.intersects(sight) for obstacle in tall)
