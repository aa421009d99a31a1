"""report.html of a mission: the referee's figures and route, and a playable strip drawn from the bag."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from weed_core import decoding
from weed_core.encodings import mask_from_image, rgb_from_image
from weed_core.images import Pixels, palette
from weed_core.rows import Mode
from weed_data.bags import Bag
from weed_eval.reports.day import svg_points
from weed_eval.reports.pages import picture_uri, write_page
from weed_eval.reports.strip import GRID_LEGEND, draw_grid, draw_strip
from weed_sim.referee.day import mission_day
from weed_sim.referee.judge import Referee

MAX_PICTURES = 120
_CAMERA = ("/camera/image_raw", "/segmentation/mask")
_PER_FRAME = ("/odom", "/grid", "/people", "/local_plan")
_FIGURES = {
    "sim_time_s": ("Time", "{:.1f} s"),
    "path_length_m": ("Distance", "{:.1f} m"),
    "mean_speed_mps": ("Mean speed", "{:.2f} m/s"),
    "collisions": ("Collisions", "{}"),
    "crop_contacts": ("Crop contacts", "{}"),
    "min_person_gap_m": ("Least gap to a person", "{:.2f} m"),
    "cross_track_rms_m": ("Cross-track RMS", "{:.3f} m"),
    "steering_step_p99_rad": ("Steering step, p99", "{:.3f} rad"),
    "miou": ("miou", "{:.3f}"),
    "score": ("BARN score", "{:.3f}"),
    "rows_covered": ("Rows covered", "{}"),
    "weeds_total": ("Weeds", "{}"),
    "weeds_treated": ("Treated", "{}"),
    "weeds_near_crop": ("Too near a crop", "{}"),
    "crop_sprayed_fraction": ("Crop sprayed", "{:.2%}"),
    "ground_sprayed_fraction": ("Ground sprayed", "{:.2%}"),
    "litres": ("Spray used", "{:.3f} l"),
    "weeds_cut": ("Weeds cut", "{}"),
    "crops_hoed": ("Crops hoed", "{}"),
    "hectares_per_h": ("Work rate", "{:.2f} ha/h"),
    "fault": ("Fault", "{}"),
    "stop_delay_s": ("Wheels told to stop after", "{:.2f} s"),
}


def _strips(
    bag: Bag, names: Mapping[str, str], stamps: set[float], referee: Referee, colours: Pixels
) -> Iterator[tuple[float, str]]:
    wanted = _PER_FRAME + (() if referee.scenario.sensor == "lidar" else _CAMERA)
    topics = {names[topic]: topic for topic in (*wanted, "/plan")}
    frames: dict[float, dict[str, Any]] = {}
    plan = np.empty((0, 2))
    for record in bag.records(topics):
        stamp_s = round(record.stamp_s, 3)
        if topics[record.topic] == "/plan":
            plan = decoding.path_from_message(record.decode())
        elif stamp_s in stamps:
            frame = frames.setdefault(stamp_s, {})
            frame[topics[record.topic]] = record.decode()
            if len(frame) == len(wanted):
                del frames[stamp_s]
                picture = draw_grid(
                    decoding.grid_from_message(frame["/grid"]),
                    decoding.pose_from_message(frame["/odom"].pose.pose),
                    referee.body,
                    plan,
                    decoding.path_from_message(frame["/local_plan"]),
                    decoding.people_from_message(frame["/people"]),
                )
                if _CAMERA[0] in frame:
                    picture = draw_strip(
                        rgb_from_image(frame[_CAMERA[0]]), mask_from_image(frame[_CAMERA[1]]), colours, picture
                    )
                yield stamp_s, picture_uri(picture)


def write_report(
    out: Path, result: dict[str, Any], referee: Referee, classes: Sequence[str], names: Mapping[str, str], log: Path
) -> None:
    """`names` gives each topic's name in the bag."""
    layout, colours = referee.layout, palette(classes)
    # Counted from the end, so that the last moments before a contact are always shown.
    shown = referee.track[-2 :: -max(2, math.ceil(len(referee.track) / MAX_PICTURES))]
    frame_s = referee.scenario.camera.timing.frame_s
    moments = {round(round(stamp_s / frame_s) * frame_s, 3): (pose, people) for stamp_s, pose, people in shown}
    frames = [
        {
            "time_s": round(stamp_s - (referee.start_s or 0), 1),
            "picture": picture,
            "robot": list(moments[stamp_s][0]),
            "people": [position.tolist() for position in moments[stamp_s][1]],
        }
        for stamp_s, picture in sorted(_strips(Bag(out / "bag"), names, set(moments), referee, colours))
    ]
    route = np.array([layout.start.xy, *(pose.xy for _, pose, _ in referee.track), referee.pose.xy])
    walks = [np.array([people[index] for *_, people in referee.track]) for index in range(len(referee.walkers))]
    outlines = [np.array(obstacle.shape.exterior.coords) for obstacle in layout.obstacles]
    lines = [np.array(crossing.line().coords) for crossing in layout.crossings]
    extent = np.vstack([route, layout.goal, *lines, *(outlines if layout.lane is None else [layout.weeds[:, :2]])])
    low, high = extent.min(0) - 0.5, extent.max(0) + 0.5
    write_page(
        out / "report.html",
        Path(__file__).parents[1] / "templates" / "mission.html.jinja",
        result=result,
        figures=[
            (label, form.format(result[key])) for key, (label, form) in _FIGURES.items() if result.get(key) is not None
        ],
        modes={Mode(name).meaning: share for name, share in result.get("modes", {}).items() if share},
        frames=frames,
        day=mission_day(Bag(out / "bag"), names, referee, log),
        class_legend={name: tuple(colours[index].tolist()) for index, name in enumerate(classes)},
        grid_legend=GRID_LEGEND,
        view_box=[low[0], -high[1], *(high - low)],
        layout=layout,
        obstacles=[
            (svg_points(outline), obstacle.mapped) for outline, obstacle in zip(outlines, layout.obstacles, strict=True)
        ],
        sprayed=[svg_points(patch) for patch in referee.spray.patches()],
        route=svg_points(route),
        walks=[svg_points(walk) for walk in walks],
        footprint=svg_points(referee.body.corners()),
    )
