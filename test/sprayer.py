"""A weeder on an ideal robot, with the simulation's valves and a receiver, and no ROS."""

import json
from types import SimpleNamespace

import numpy as np

from weed_core.earth import Plane
from weed_core.geometry import Pose2
from weed_core.localisation import Localisation
from weed_core.robot import Body, Plant, Velocity
from weed_sim.referee.spray import Spray
from weed_treatment.settings import Boom, Treatment, WeederSettings
from weed_treatment.valves.report import as_pulses
from weed_treatment.weeder import Sight, Weeder

VIEW_M = np.array([[0.5, -1], [3.5, -1], [3.5, 1], [0.5, 1]])
NO_CROP = np.empty((0, 2))
PLANE = Plane(5.66, 51.98)


def weed_at(x, y, crop=NO_CROP, radius_m=0.02):
    return Plant(np.array([x, y]), radius_m, np.reshape(crop, (-1, 2)))


def fix_at(point_m, stamp_s, status=2, variance_m2=1e-4, frame=""):
    ((longitude, latitude),) = PLANE.to_degrees(np.array(point_m, float))
    return SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=stamp_s, nanosec=0), frame_id=frame),
        status=SimpleNamespace(status=status),
        longitude=longitude,
        latitude=latitude,
        position_covariance=np.eye(3).ravel() * variance_m2,
    )


def rtk(pose, stamp_s):
    return fix_at(pose.xy, stamp_s)


def write_boundary(path, shape):
    rings = [PLANE.to_degrees(np.array(ring.coords)).tolist() for ring in (shape.exterior, *shape.interiors)]
    path.write_text(json.dumps({"type": "Polygon", "coordinates": rings}))
    return path


class Sprayer:
    """The odometry frame is the true one. `poses` has one for each millisecond of the last drive."""

    def __init__(self, log="", latency_s=0.05, jitter_s=0.0, margin_m=0.0, nozzles=10, tank_l=0.0, **settings):
        treatment = Treatment(log=str(log), margin_m=margin_m)
        boom = Boom(nozzles=nozzles, tank_l=tank_l)
        settings = {"valves_report": True} | settings
        self.weeder = Weeder(WeederSettings(body=Body(max_speed_mps=2), boom=boom, treatment=treatment, **settings))
        self.valves = Spray(boom, latency_s, jitter_s)
        self.where = Localisation()

    def drive(self, plants, seconds=6.0, rate_hz=10, speed_at=lambda _: 1.0, turn=0.0, start=None, **frame):
        """`plants` and `inhibited` may be functions of the time."""
        self.poses = [start or Pose2()]
        from_s = frame.pop("from_s", 0.0)
        for step in range(round(seconds * 1000)):
            self.poses.append(self.poses[-1].driven(speed_at(step / 1000), turn, 0.001))
            if step % 10 == 0:
                self.valves.move(from_s + step / 1000, self.poses[step])
        for step in np.arange(0, seconds * 1000, 1000 / rate_hz).round().astype(int):
            time_s = step / 1000
            velocity = Velocity(speed_at(time_s), turn)
            self._frame(from_s + time_s, self.poses[step], velocity, _at(plants, time_s), time_s, **frame)
        return self

    def _frame(self, stamp_s, pose, velocity, plants, time_s, inhibited="", fix=None, crops=None):
        weeder = self.weeder
        self.where.add_pose(pose.transform(), velocity, stamp_s)
        if fix and (message := fix(pose, stamp_s)):
            weeder.earth.add_fix(message)
        weeder.locate(self.where)
        seen = [plant for plant in plants if 0.5 < pose.inverse().apply(plant.position_m)[0] < 3.5]
        pulses = weeder.update(Sight(stamp_s, pose, velocity, seen, pose.apply(VIEW_M), crops))
        inhibited = _at(inhibited, time_s)
        pulses = [] if inhibited else pulses
        self.valves.command(stamp_s, pulses)
        driver = self.valves.driver
        weeder.timeline.hear_nozzles(SimpleNamespace(open=[False], inhibited=inhibited), stamp_s)
        weeder.witness.sent(stamp_s, pulses, inhibited, driver.now_s)
        weeder.witness.reported(driver.now_s, as_pulses(driver.take_openings(), driver.now_s), "")

    @property
    def wet(self):
        return self.valves.wet()

    @property
    def states(self):
        return [state for (state,) in self.weeder.log.rows("SELECT state FROM weeds WHERE job = :job")]

    def close(self):
        self.weeder.close()
        return self


def _at(value, time_s):
    return value(time_s) if callable(value) else value
