"""A whole mission with no ROS, Gazebo or network: true masks, the robot's own stages, and the referee."""

import cv2
import numpy as np

from sprayer import fix_at, write_boundary
from weed_bringup.simulation import load_mission
from weed_core.geometry import Pose2
from weed_core.localisation import Localisation
from weed_core.robot import STOP
from weed_nav.control.tasks import Status
from weed_nav.planner import Planner
from weed_nav.safety.gate import INPUTS, SafetyGate
from weed_perception.mapping.mapper import Mapper
from weed_sim.localiser import draw_map
from weed_sim.referee.judge import Referee
from weed_sim.world import make_layout
from weed_treatment.hoe import HoeGuide
from weed_treatment.valves.report import as_pulses
from weed_treatment.weeder import Sight, Weeder

RING = np.column_stack([np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)])
NEAR_M = 0.05


def solid(outline, low, high, top_share=1.0):
    top = outline.mean(0) + top_share * (outline - outline.mean(0))
    return np.vstack([np.insert(outline, 2, low, axis=1), np.insert(top, 2, high, axis=1)])


class FlatWorld:
    """The odometry frame is the true one. `step` drives one frame, and `run` to the end."""

    def __init__(self, folder, scenario, seed, *settings):
        self.mission = mission = load_mission(scenario, seed, [f"treatment.log={folder / 'field.db'}", *settings])
        self.layout = layout = make_layout(mission, mission.body.track_m)
        if mission.boundary:
            boundary = str(write_boundary(folder / "field.geojson", layout.boundary))
            self.mission = mission.model_copy(
                update={"coverage": mission.coverage.model_copy(update={"boundary": boundary})}
            )
        self.referee = Referee(mission, layout, mission.body, mission.boom, mission.hoe)
        self.lens, self.mount = mission.camera.lens(), mission.camera.base_from_optical()
        self.step_s, self.now_s = mission.camera.timing.frame_s, 0.0
        self.pose, self.velocity, self.command = layout.start, STOP, STOP
        self.obstacles = [solid(np.array(item.shape.exterior.coords), 0, item.height_m) for item in layout.obstacles]
        plants = [("crop", plant) for plant in layout.crops] + [("weed", plant) for plant in layout.weeds]
        self.plant_names = [name for name, _ in plants]
        self.plants = np.reshape(
            [solid((x, y) + r * RING, 0.3 * h, h * 0.8, 0.5) for _, (x, y, r, h) in plants], (-1, 16, 3)
        )
        self.weeder = None
        self.referee.begin()
        self.start()

    def start(self):
        """As after a power cut: only the log is left."""
        mission = self.mission
        if self.weeder:
            self.weeder.log.close()
        self.where = Localisation()
        self.where.add_pose(self.pose.transform(), STOP, self.now_s)
        self.mapper = Mapper(mission.mapping, mission.body, self.layout.classes, mission.row_settings())
        self.planner = Planner(mission.planner_settings(), self.where, lambda: self.now_s)
        self.gate = SafetyGate(mission.safety.model_copy(update={"armed": True, "dry_run": False}), mission.body)
        self.weeder = Weeder(mission.weeder_settings(True)) if mission.is_field else None
        self.hoe = HoeGuide(mission.hoe)
        if mission.map:
            self.planner.set_map("map", draw_map(self.layout), "odom")
        if mission.is_field:
            self.planner.cover(True)
        else:
            self.planner.begin(self.planner.goal_at("odom", Pose2(*self.layout.goal)))

    def run(self, until=lambda: False):
        while not (self.referee.reason or until()):
            self.step()
        return self

    def coast(self, seconds):
        self.command = STOP
        for _ in range(round(seconds / self.step_s)):
            self.move()

    def step(self):
        planner, gate = self.planner, self.gate
        self.where.add_pose(self.pose.transform(), self.velocity, self.now_s)
        scene = self.mapper.update(self.mask(), self.now_s, self.lens, self.mount, self.pose)
        gate.pose, gate.measured, gate.grid, gate.people = self.pose, self.velocity, scene.grid, scene.people
        for name in INPUTS:
            gate.heard(name, self.now_s)
        if self.weeder:
            self.treat(scene)
        planner.people, planner.applied, planner.armed = scene.people, self.command, gate.armed
        planner.view.crops, planner.view.rows = scene.crops, scene.rows
        command, self.objection = gate.check(planner.step(scene.grid, self.pose), 0, self.now_s)
        self.move()
        self.command = command
        if planner.navigator.status is Status.ARRIVED:
            self.referee.robot_says_arrived()
        elif planner.navigator.status is not Status.DRIVING:
            self.referee.end(planner.problem.text)

    def treat(self, scene):
        weeder, now_s, driver = self.weeder, self.now_s, self.referee.spray.driver
        fix = fix_at(self.pose.xy, now_s)
        self.planner.add_fix(fix)
        weeder.earth.add_fix(fix)
        weeder.locate(self.where)
        pulses = weeder.update(Sight(now_s, self.pose, self.velocity, scene.plants, scene.view_m, scene.crops))
        self.gate.hold = weeder.hold.text if weeder.hold else ""
        reason = self.gate.inhibit_tools(0, now_s)
        pulses = [] if reason else pulses
        self.referee.spray.command(now_s, pulses)
        weeder.witness.sent(now_s, pulses, reason.text if reason else "", now_s)
        weeder.witness.reported(driver.now_s, as_pulses(driver.take_openings(), driver.now_s), "")
        if now_s % 0.5 < self.step_s:
            self.planner.view.covered = weeder.covered(self.pose, now_s)
            self.planner.supplies.tank = weeder.tank
        if self.referee.hoeing:
            shift_m, lifted_for = self.hoe.update(scene.rows, self.pose, self.velocity, now_s)
            self.referee.hoeing.command(now_s, not (reason or lifted_for), shift_m)

    def move(self):
        referee, most = self.referee, self.mission.base_accel_mps2 * self.step_s / 2
        walks = referee.frame(self.planner.navigator.path)
        for _ in range(2):
            speed = self.velocity.speed_mps + np.clip(self.command.speed_mps - self.velocity.speed_mps, -most, most)
            self.velocity = self.command._replace(speed_mps=float(speed))
            self.pose = self.pose.driven(*self.velocity, self.step_s / 2)
            self.now_s += self.step_s / 2
            for walker, velocity in zip(referee.walkers, walks, strict=True):
                walker.position_m = walker.position_m + velocity * self.step_s / 2
            referee.move(self.now_s, self.pose)

    def mask(self):
        camera = np.linalg.inv(self.pose.transform() @ self.mount)
        people = [solid(walker.position_m + 0.2 * RING, 0, 1.7) for walker in self.referee.walkers]
        solids = [("obstacle", each) for each in self.obstacles] + [("person", each) for each in people]
        drawn = [(name, _before_lens(points @ camera[:3, :3].T + camera[:3, 3])) for name, points in solids]
        plants = self.plants @ camera[:3, :3].T + camera[:3, 3]
        depths = plants[..., 2].min(1)
        drawn += [
            (self.plant_names[index], plants[index]) for index in np.flatnonzero((depths > NEAR_M) & (depths < 6))
        ]
        mask = np.zeros(self.lens.size[::-1], np.uint8)
        for name, points in sorted(
            (each for each in drawn if len(each[1])), key=lambda each: -np.abs(each[1]).sum(1).mean()
        ):
            pixels = points[:, :2] / points[:, 2:] * self.lens.focal_px + self.lens.centre_px
            cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(pixels).astype(np.int32)), self.layout.classes.index(name))
        return mask


def _before_lens(points):
    front, behind = points[points[:, 2] > NEAR_M], points[points[:, 2] <= NEAR_M]
    shares = (front[:, None, 2:] - NEAR_M) / (front[:, None, 2:] - behind[:, 2:])
    return np.vstack([front, (front[:, None] + shares * (behind - front[:, None])).reshape(-1, 3)])
