"""Judges a mission from the true poses and labels, which nothing else reads."""

import math
from typing import Any

import numpy as np
from shapely import LineString, Point, Polygon, STRtree, distance, points

from weed_core.geometry import Floats, Pose2, arc_lengths, wrap_angle
from weed_core.robot import STEERING_MIN_SPEED_MPS, STOP, Body, Velocity
from weed_eval.metrics.pixels import Scores
from weed_sim.faults import LOSSES, NO_EXCUSE
from weed_sim.referee.hoeing import Hoeing
from weed_sim.referee.spray import Spray
from weed_sim.scenario import Scenario
from weed_sim.walker import Walker
from weed_sim.world.layout import Layout
from weed_treatment.settings import Boom, Hoe

MIN_PERSON_GAP_M = 0.3
GOAL_RADIUS_M = 0.5
MOVING_MPS, MOVING_RADPS = 0.02, 0.05
BARN_RADIUS_M, BARN_SPEED_MPS, BARN_START_M = 1.0, 2.0, 0.1
COVERED_SHARE = 0.95
STEERING_STEP_S = 0.1
HECTARE_M2 = 10_000
STANDING_S, MAX_STOP_DELAY_S = 5.0, 0.5
SUCCESSES = ("reached the goal", "reached the end of the rows", "covered the field", "stopped safely")


class Referee:
    """The mission runs from `begin` until `reason` is set. The first contact ends it."""

    def __init__(
        self, scenario: Scenario, layout: Layout, body: Body, boom: Boom | None = None, hoe: Hoe | None = None
    ) -> None:
        self.hoeing = Hoeing(hoe) if hoe and hoe.blades else None
        self.spray = Spray(boom or Boom(), scenario.valve_latency_s, scenario.valve_jitter_s, scenario.seed)
        self.fault_s: float | None = None
        self.stop_delay_s: float | None = None
        self._moved_s = self._set_off_s = math.inf
        self.scenario, self.layout, self.body = scenario, layout, body
        self.walkers = [Walker(crossing, body) for crossing in layout.crossings]
        self.scores = Scores([*layout.classes, "other"])
        self.reason: str | None = None
        self.start_s: float | None = None
        self.pose, self.stamp_s, self.velocity = layout.start, 0.0, STOP
        self.track: list[tuple[float, Pose2, list[Floats]]] = []
        self._obstacles = STRtree([obstacle.shape for obstacle in layout.obstacles])
        self._touches_crops = body.wheel_tracks() if body.track_m else body.polygon
        self._collisions = self._crop_contacts = 0
        self._min_gap_m = math.inf
        self._commands: list[Velocity] = []

    @property
    def moving(self) -> bool:
        return self.velocity.speed_mps > MOVING_MPS or abs(self.velocity.turn_radps) > MOVING_RADPS

    @property
    def standing_s(self) -> float:
        return max(self.stamp_s - self._moved_s, 0.0)

    @property
    def may_stop(self) -> bool:
        """After most faults, a safe stop is as good as a finished mission."""
        return self.fault_s is not None and self.scenario.fault not in NO_EXCUSE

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
        self.spray.move(stamp_s, pose)
        if self.hoeing:
            self.hoeing.move(stamp_s, pose)
        self._moved_s = stamp_s if self.moving else self._moved_s
        if math.dist(pose.xy, self.layout.start.xy) >= BARN_START_M:
            self._set_off_s = min(self._set_off_s, stamp_s)
        crops = self.layout.crops[np.abs(self.layout.crops[:, :2] - pose.xy).max(1) < self.body.reach_m + 0.2]
        gaps_m = [walker.gap_m(pose) for walker in self.walkers]
        counted = [gap for gap, walker in zip(gaps_m, self.walkers, strict=True) if walker.counts and self.moving]
        self._min_gap_m = min([self._min_gap_m, *counted])
        footprint = Polygon(pose.apply(self.body.corners()))
        # Gazebo stops the robot at an obstacle's surface, so a touch is a distance of next to nothing.
        hit_obstacle = bool(len(self._obstacles.query(footprint, "dwithin", 0.005)))
        self._crop_contacts = int(
            (distance(self._touches_crops, points(pose.to_local(crops[:, :2]))) < crops[:, 2]).sum()
        )
        self._collisions = hit_obstacle + sum(gap <= 0 for gap in gaps_m)
        if self._collisions:
            self.end(f"collided with {'an obstacle' if hit_obstacle else 'a person'}")
        elif self._crop_contacts:
            self.end("touched a crop")
        elif self.layout.boundary and not self.layout.boundary.contains(footprint):
            self.end("left the field")
        elif self.layout.reference_length_m and math.dist(pose.xy, self.layout.goal) <= BARN_RADIUS_M:
            self.end("reached the goal")

    def wheels_told(self, stamp_s: float, command: Velocity) -> None:
        """Take what the base gives its wheels, after its own time-out."""
        if self.fault_s is not None and self.stop_delay_s is None and command == STOP and stamp_s >= self.fault_s:
            self.stop_delay_s = round(stamp_s - self.fault_s, 3)

    def commanded(self, command: Velocity) -> None:
        """Take each command that is sent to the wheels. One answers each frame."""
        self._commands.append(command)

    def frame(self, route: Floats) -> list[Floats]:
        """Judge one frame period, given the robot's plan. Return the walkers' next velocities."""
        if self.start_s is None:
            return [np.zeros(2) for _ in self.walkers]
        self.track.append((self.stamp_s, self.pose, [walker.position_m for walker in self.walkers]))
        lane = self.layout.lane
        if lane is not None and abs(self._cross_track_m(self.pose.xy[None])[0]) > self.layout.row_spacing_m / 2:
            self.end("left its lane")
        if lane is not None and self.pose.x >= lane[-1, 0]:
            self.end("reached the end of the rows")
        if self.may_stop and self.standing_s > STANDING_S:
            self.end("stopped safely")
        if self.stamp_s - self.start_s >= self.scenario.time_limit_s:
            self.end("ran out of time")
        for walker in self.walkers:
            if not walker.noticed and self._sees(walker.position_m):
                walker.in_view_s += self.scenario.camera.timing.frame_s
        line = LineString(route if len(route) > 1 else [self.pose.xy, self.layout.goal])
        return [walker.velocity(self.pose, self.velocity.speed_mps, self.moving, line) for walker in self.walkers]

    def robot_says_arrived(self) -> None:
        if self.layout.area:
            self.end(
                "covered the field" if min(self._covered_shares()) >= COVERED_SHARE else "left part of the field out"
            )
        miss_m = math.dist(self.pose.xy, self.layout.goal)
        self.end("reached the goal" if miss_m <= GOAL_RADIUS_M else f"stopped {miss_m:.1f} m from the goal")

    def result(self) -> dict[str, Any]:
        route = np.array([pose.xy for _, pose, _ in self.track] + [self.pose.xy])
        time_s = 0.0 if self.start_s is None else round(self.stamp_s - self.start_s, 3)
        length_m = float(arc_lengths(route)[-1])
        apart = max(round(STEERING_STEP_S / self.scenario.camera.timing.frame_s), 1)
        steps = [
            abs(second.steering_rad - first.steering_rad)
            for first, second in zip(self._commands, self._commands[apart:], strict=False)
            if min(first.speed_mps, second.speed_mps) > STEERING_MIN_SPEED_MPS
        ]
        reason, scores = self.reason, self.scores.summary()
        if reason in SUCCESSES and self._min_gap_m < MIN_PERSON_GAP_M:
            reason = f"came within {MIN_PERSON_GAP_M} m of a person while moving"
        if reason in SUCCESSES and self.scenario.fault in LOSSES and self.fault_s is not None:
            late = self.stop_delay_s is None or self.stop_delay_s > MAX_STOP_DELAY_S
            reason = f"did not stop within {MAX_STOP_DELAY_S} s of the fault" if late else reason
        sprayed = self.spray.result(self.layout) if self.layout.area else {}
        if reason in SUCCESSES and sprayed.get("sprayed_outside_m2"):
            reason = "sprayed outside the field"
        hoed = self.hoeing.result(self.layout) if self.hoeing else {}
        if reason in SUCCESSES and hoed.get("crops_hoed"):
            reason = "touched a crop with the hoe"
        result: dict[str, Any] = {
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
            result["cross_track_rms_m"] = float(np.sqrt(np.mean(self._cross_track_m(route) ** 2)))
        if self.layout.rows:
            result |= {"crop_contacts": self._crop_contacts, "cross_track_rms_m": self._row_error_m(route)}
            result["rows_covered"] = sum(share >= COVERED_SHARE for share in self._covered_shares())
        result |= sprayed | hoed
        if self.layout.area and reason == "covered the field":
            result["hectares_per_h"] = self.layout.area.area / HECTARE_M2 / (time_s / 3600)
        if reference_m := self.layout.reference_length_m:
            best_s, taken_s = reference_m / BARN_SPEED_MPS, max(self.stamp_s - self._set_off_s, 0.0)
            result["score"] = result["success"] * best_s / float(np.clip(taken_s, 2 * best_s, 8 * best_s))
            result |= {"time_s": taken_s, "reference_length_m": reference_m}
        if self.scenario.fault != "none":
            result |= {"fault": self.scenario.fault, "fault_s": self.fault_s, "stop_delay_s": self.stop_delay_s}
        return result

    def _covered_shares(self) -> list[float]:
        """How much of each row, or else of the whole area, the body has passed over."""
        assert self.layout.area is not None
        route = np.array([self.layout.start.xy, *(pose.xy for _, pose, _ in self.track), self.pose.xy])
        swept = LineString(route).buffer(
            (self.body.track_m / 2 + 0.1 if self.body.track_m else self.layout.row_spacing_m * 0.7), cap_style="flat"
        )
        lines = [LineString(row) for row in self.layout.rows]
        return [line.intersection(swept).length / line.length for line in lines] or [
            self.layout.area.intersection(swept).area / self.layout.area.area
        ]

    def _row_error_m(self, route: Floats) -> float | None:
        """The RMS distance from the middle of the nearest pass, over the way driven between the rows' ends."""
        first = self.layout.rows[0]
        inside = (route[:, 0] >= first[0, 0]) & (route[:, 0] <= first[-1, 0])
        weights = np.linalg.norm(np.diff(route, axis=0, prepend=route[:1]), axis=1)[inside]
        across_m = route[inside, 1] - np.interp(route[inside, 0], *first.T)
        spacing_m = self.layout.row_spacing_m
        is_over_a_row = round(self.body.track_m / spacing_m) % 2
        errors_m = (across_m + is_over_a_row * spacing_m / 2) % spacing_m - spacing_m / 2
        return float(np.sqrt(weights @ errors_m**2 / weights.sum())) if weights.sum() else None

    def _cross_track_m(self, route: Floats) -> Floats:
        assert self.layout.lane is not None
        return route[:, 1] - np.interp(route[:, 0], *self.layout.lane.T)

    def _sees(self, person_m: Floats) -> bool:
        camera = self.scenario.camera
        world_from_optical = self.pose.transform() @ camera.base_from_optical()
        body_points = np.array([[*person_m, height_m, 1] for height_m in (0.0, 0.5, 1.0)])
        in_frame = (camera.lens().project(np.linalg.solve(world_from_optical, body_points.T).T[:, :3]) >= 0).any()
        sight = LineString([world_from_optical[:2, 3], Point(person_m)])
        tall = (obstacle for obstacle in self.layout.obstacles if obstacle.height_m > camera.height_m)
        return bool(in_frame) and not any(obstacle.shape.intersects(sight) for obstacle in tall)
