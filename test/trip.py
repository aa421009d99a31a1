"""The planner and the safety gate drive an ideal robot over hand-made grids."""

from dataclasses import replace

import numpy as np

from weed_core.geometry import Pose2
from weed_core.grid import BLOCKED, Grid
from weed_core.localisation import Localisation
from weed_core.robot import STOP, Body
from weed_nav.control.tasks import Status
from weed_nav.planner import Goal, Planner
from weed_nav.safety.gate import INPUTS, SafetyGate
from weed_nav.settings import PlannerSettings, Planning, Safety

BODY = Body()


def ground(*boxes, value=BLOCKED):
    """Return 12 × 12 m of free ground with boxes of (x0, y0, x1, y1)."""
    grid = Grid(np.zeros((240, 240), np.int8), 0.05, Pose2(-3, -6))
    for box in boxes:
        (x0, y0), (x1, y1) = grid.to_cells(np.reshape(box, (2, 2)) + 1e-6)
        grid.cells[y0:y1, x0:x1] = value
    return grid


class Trip:
    """`goal` is a position or a task. `grid` may be a function of the pose."""

    def __init__(self, grid, goal, start=None, people=lambda _: [], known_map=None, seconds=40, body=BODY, **planning):
        now_s = 0.0
        where = Localisation()
        where.add_pose((start or Pose2()).transform(), STOP, now_s)
        planner = Planner(PlannerSettings(body=body, planning=Planning(**planning)), where, lambda: now_s)
        planner.begin(planner.goal_at("odom", Pose2(*goal)) if isinstance(goal, tuple) else Goal([], lambda _: goal))
        self.navigator = planner.navigator
        gate = SafetyGate(Safety(armed=True), body)
        self.poses, self.commands, self.plans, self.body = [start or Pose2()], [STOP, STOP], [], body
        if known_map:
            planner.set_map("map", known_map, "odom")
        for frame in range(seconds * 10):
            now_s, pose = frame / 10, self.poses[-1]
            gate.grid = replace(grid(pose) if callable(grid) else grid, stamp_s=now_s)
            gate.people, gate.pose, gate.measured = people(now_s), pose, self.commands[-2]
            for name in INPUTS:
                gate.heard(name, now_s)
            where.add_pose(pose.transform(), gate.measured, now_s)
            planner.people = gate.people
            planner.applied = self.commands[-1]
            command = gate.check(planner.step(gate.grid, pose), 0, now_s)[0]
            self.poses.append(pose.driven(*self.commands[-1], 0.1))  # A command acts one frame later.
            self.commands.append(command)
            self.plans.append(self.navigator.path)
            if self.navigator.status is not Status.DRIVING:
                break
        self.status, self.seconds = self.navigator.status, now_s

    def touches(self, grid, value=BLOCKED):
        return any((grid.at(pose.apply(self.body.outline(0.02))) == value).any() for pose in self.poses)
