"""A mission's day. The referee says which weeds were missed, and the robot's own records say why."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from weed_core.earth import Plane
from weed_core.geometry import Floats
from weed_data.bags import Bag
from weed_eval.reports.day import Day, Diary, Explainer
from weed_sim.localiser import ORIGIN
from weed_sim.referee.judge import Referee
from weed_treatment.log.store import FieldLog

SAME_WEED_M = 0.1
UNSEEN = "The robot never took it for a weed."
BESIDE = "The robot sprayed, and wetted too little of it."
TOPICS = {"/diagnostics": "diagnostics", "/nozzles": "nozzles", "/fix": "fix"}


def mission_day(bag: Bag, names: Mapping[str, str], referee: Referee, log_path: Path) -> Day:
    """`names` gives each topic's name in the bag."""
    diary = Diary()
    roles = {names[topic]: role for topic, role in TOPICS.items()}
    for record in bag.records(roles):
        diary.hear(roles[record.topic], record.decode(), record.recorded_s)
    start_s = referee.start_s or 0.0
    day = Day([event for event in diary.finish() if event.end_s >= start_s], start_s, diary.errors_m)
    if referee.layout.area and referee.spray.boom.nozzles and log_path.is_file():
        day.boundary = referee.layout.boundary
        day.track_m = np.reshape([pose.xy for _, pose, _ in referee.track], (-1, 2))
        with contextlib.closing(FieldLog(log_path, read_only=True)) as log:
            explain = Explainer(day.events)
            for x, y in referee.spray.missed_m:
                near = log.weeds_near(*_in_log(np.array([x, y]), log, referee), SAME_WEED_M)
                day.missed = [*day.missed, (x, y, (explain(near[0]) or BESIDE) if near else UNSEEN)]
    return day


def _in_log(point_m: Floats, log: FieldLog, referee: Referee) -> tuple[float, float]:
    if log.job.origin:
        x, y = Plane(*log.job.origin).to_metres(Plane(*ORIGIN).to_degrees(point_m))[0]
    else:
        x, y = referee.layout.start.to_local(point_m)
    return float(x), float(y)
