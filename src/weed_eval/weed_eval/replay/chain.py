"""The stages after the segmenter, fed from a recording. The robot moves as it was recorded, whatever they plan."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from weed_core import decoding
from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2
from weed_core.images import Pixels
from weed_core.localisation import Localisation
from weed_core.robot import DRY_RUN
from weed_eval.stack import Stack
from weed_nav.settings import Coverage
from weed_perception.mapping.feed import CameraSetup, Feed, Frame
from weed_perception.mapping.mapper import Scene

if TYPE_CHECKING:
    from weed_nav.planner import Planner
    from weed_treatment.weeder import Weeder

MOST_PROBLEMS = 10
POSE_WAIT_S = 1.0
AHEAD_M = 4.0
_NO_POINTS = np.empty((0, 2))


class Replay(Stack):
    """What a replay needs to know of the robot."""

    camera: CameraSetup = CameraSetup()


@dataclass
class Step:
    """One frame on its way through. `fault` says why it cannot be trusted, and `times_ms` what each stage took."""

    name: str
    stamp_s: float
    frame_id: str
    rgb: Pixels
    mask: Pixels
    beyond: Pixels | None
    times_ms: dict[str, float]
    fault: str | None = None
    scene: Scene | None = None
    pose: Pose2 = field(default_factory=Pose2)
    plan: Floats = field(default_factory=lambda: _NO_POINTS)
    track: Floats = field(default_factory=lambda: _NO_POINTS)
    photo: Path | None = None


class Chain:
    """`roles` are the kinds of message that the recording has. `problems` counts why frames went unmapped."""

    def __init__(self, settings: Replay, classes: list[str], roles: set[str], goal: tuple[float, float] | None) -> None:
        self.settings = settings
        self.roles = roles
        self.where = Localisation()
        self.has_odometry = "odom" in roles
        if not self.has_odometry:
            self.where.follow_transforms()
        self.problems: dict[str, int] = {}
        self.fix_troubles: Counter[str] = Counter()

        sensors = {"camera": True, "scan": settings.mapping.scan and "scan" in roles}
        mapping = settings.mapping.model_copy(update=sensors)
        self.feed = Feed(settings.camera, mapping, settings.row_settings(), settings.body, self.where, False)
        self.feed.wait_s = POSE_WAIT_S
        try:
            self.feed.set_classes(classes)
        except InputError as error:
            self.problems[str(error)] = 0
        has_lens = settings.camera.file or "camera_info" in roles
        has_mount = settings.camera.mount or roles & {"tf", "tf_static"}
        self.maps = bool(self.feed.mapper and has_lens and has_mount)

        self.planner: Planner | None = None
        self.weeder: Weeder | None = None
        self._given_goal = Pose2(*goal) if goal else None
        self._recorded_goal: tuple[str, Pose2] | None = None
        self._stamp_s = 0.0
        self._verdicts: deque[tuple[float, str]] = deque()
        self._inhibited = "Safety has not answered yet." if "nozzles" in roles else DRY_RUN
        if self.maps:
            self._start_stages()

    def _start_stages(self) -> None:
        """They are imported late, since Numba takes long to load."""
        from weed_nav.planner import Planner
        from weed_treatment.weeder import Weeder

        settings = self.settings
        roaming = settings.planner_settings().model_copy(update={"coverage": Coverage()})
        self.planner = Planner(roaming, self.where, lambda: self._stamp_s)
        self.planner.armed = False  # So that a recorded stop is not taken for being stuck.
        if settings.mapping.plants and self.has_odometry and settings.treatment.log:
            self.weeder = Weeder(settings.weeder_settings())

    def hear(self, role: str, message: Any) -> None:
        match role:
            case "odom":
                self.where.add_odometry(message)
            case "tf" | "tf_static":
                self.where.add_transforms(message, static=role == "tf_static")
            case "imu":
                self.where.add_imu(message)
            case "camera_info":
                self.feed.info = message
            case "scan":
                self.feed.add_scan(message)
            case "goal_pose" if self.planner and not self._given_goal:
                self._take_goal(self.planner, message)
            case "map" if self.planner:
                self.planner.set_map("map", decoding.grid_from_message(message), message.header.frame_id, waits=True)
            case "fix" if self.weeder:
                self.weeder.earth.add_fix(message)
            case "nozzles" if self.weeder:
                self._verdicts.append((decoding.seconds(message.header.stamp), message.inhibited))

    def add(self, step: Step) -> Iterator[Step]:
        """Take a frame, and yield those that are now done."""
        if step.fault or not self.maps:
            yield step
            return
        if not self._moves:
            self.where.stand_still(step.frame_id)
        self.feed.add_frame(Frame(step.stamp_s, step.frame_id, step.mask, step.beyond, step))
        yield from self.done()

    def done(self, flush: bool = False) -> Iterator[Step]:
        began_s = time.perf_counter()
        for frame, scene in self.feed.scenes(flush):
            assert frame is not None
            step: Step = frame.tag
            problem = self.feed.problem
            if scene:
                step.times_ms["map"] = (time.perf_counter() - began_s) * 1e3
                self._act(step, scene)
            elif problem and (problem in self.problems or len(self.problems) < MOST_PROBLEMS):
                self.problems[problem] = self.problems.get(problem, 0) + 1
            yield step
            began_s = time.perf_counter()

    @property
    def _moves(self) -> bool:
        return self.has_odometry or self.where.moves

    def _take_goal(self, planner: "Planner", message: Any) -> None:
        goal = decoding.pose_from_message(message.pose)
        if np.isfinite(goal.xy).all():
            self._recorded_goal = message.header.frame_id, goal
            planner.begin(planner.goal_at(*self._recorded_goal))
        else:
            self.problems[f"The recorded goal {goal.xy.tolist()} is not a finite position."] = 0

    def _act(self, step: Step, scene: Scene) -> None:
        assert self.planner and self.feed.mapper
        began_s = time.perf_counter()
        self._stamp_s = step.stamp_s
        step.scene = scene
        step.pose = self.where.in_odom(self.where.base_frame, step.stamp_s) or self.where.pose
        self._plan(self.planner, step, scene)
        if self.weeder:
            self._treat(self.weeder, step, scene)
        if not self._moves:  # Each frame stands alone.
            self.feed.mapper.reset()
            self.planner.cover(False)
        step.times_ms["plan"] = (time.perf_counter() - began_s) * 1e3

    def _plan(self, planner: "Planner", step: Step, scene: Scene) -> None:
        """Without a goal, it plans to a point that stays ahead of the robot."""
        where = self.where
        if planner.goal is None:
            stated = (where.odom_frame, self._given_goal) if self._given_goal else self._recorded_goal
            planner.begin(planner.goal_at(*stated or (where.base_frame, Pose2(AHEAD_M)), travels=stated is None))
        planner.people = scene.people
        planner.applied = where.velocity._replace(speed_mps=max(where.velocity.speed_mps, 0.0))
        planner.step(scene.grid, step.pose)
        step.plan = planner.navigator.path
        step.track = planner.navigator.track

    def _treat(self, weeder: "Weeder", step: Step, scene: Scene) -> None:
        """This model's pulses reach the valves whenever the recorded safety node let any through."""
        from weed_treatment.weeder import Sight

        while self._verdicts and self._verdicts[0][0] <= step.stamp_s:
            _, self._inhibited = self._verdicts.popleft()
        weeder.locate(self.where)
        sight = Sight(step.stamp_s, step.pose, self.where.velocity, scene.plants, scene.view_m, scene.crops)
        weeder.witness.sent(step.stamp_s, weeder.update(sight), self._inhibited, step.stamp_s)
        if "fix" in self.roles and (trouble := weeder.earth.trouble):
            self.fix_troubles[trouble] += 1
