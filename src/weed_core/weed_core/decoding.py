"""Our types out of ROS messages. Needs no ROS: a bag reader's messages have the same fields."""

from typing import Any, NamedTuple

import numpy as np

from weed_core import config
from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2, rigid
from weed_core.grid import MAX_SIDE, Grid
from weed_core.jobs import JobDetails
from weed_core.robot import Person, Plant, Pulse, Velocity
from weed_core.rows import Rows


class Scan(NamedTuple):
    """The end of each ray in the sensor's frame, and whether it hit something there."""

    stamp_s: float
    frame: str
    ends_m: Floats
    hits: np.ndarray


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def frame_name(name: str) -> str:
    return name.lstrip("/")  # ROS 1 allowed a leading slash.


def lens_from_message(info: Any, rectified: bool = False) -> Lens:
    """A rectified image has the intrinsics of `p`, and no distortion left."""
    k, d, p = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdp")  # ROS 1 has capitals.
    fx, cx, fy, cy = map(float, (p[0], p[2], p[5], p[6]) if rectified else (k[0], k[2], k[4], k[5]))
    size = np.array([info.roi.width, info.roi.height] if info.roi.width else [info.width, info.height])
    centre = np.array([cx - info.roi.x_offset, cy - info.roi.y_offset])
    binning = np.maximum([info.binning_x, info.binning_y], 1)
    scaled = size // binning, np.array([fx, fy]) / binning, (centre + 0.5) / binning - 0.5
    size_px, focal_px, centre_px = (tuple(values.tolist()) for values in scaled)
    model = "equidistant" if info.distortion_model == "fisheye" else info.distortion_model
    return Lens(size_px, focal_px, centre_px, *(() if rectified else (model, tuple(map(float, d)))))


def transform_from_message(message: Any) -> Floats:
    """Take a Pose or a Transform."""
    is_pose = hasattr(message, "position")
    p, q = (message.position, message.orientation) if is_pose else (message.translation, message.rotation)
    return rigid((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def pose_from_message(message: Any) -> Pose2:
    return Pose2.from_transform(transform_from_message(message))


def grid_from_message(message: Any) -> Grid:
    info, origin = message.info, pose_from_message(message.info.origin)
    sound = 0 < len(message.data) == info.width * info.height and np.isfinite([*origin, info.resolution]).all()
    if not sound or info.resolution < 1e-3:
        raise InputError(f"A {info.width}×{info.height} grid at {info.resolution} m has {len(message.data)} cells.")
    if max(info.width, info.height) > MAX_SIDE:
        raise InputError(f"A {info.width}×{info.height} grid is past the limit of {MAX_SIDE} cells a side.")
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Grid(cells, round(float(info.resolution), 7), origin, seconds(message.header.stamp))


def scan_from_message(message: Any, inf_is_valid: bool) -> Scan:
    """A black or wet surface gives no return, so such a ray says nothing unless `inf_is_valid`. Nor does NaN."""
    ranges_m = np.array(message.ranges, float)
    angles = message.angle_min + message.angle_increment * np.arange(len(ranges_m))
    valid = (ranges_m >= max(message.range_min, 1e-3)) & np.isfinite(angles)
    hits = valid & (ranges_m < message.range_max)
    lengths_m = np.where(hits, ranges_m, np.where(valid & inf_is_valid, min(message.range_max, 1e3), 0))
    ends_m = np.nan_to_num(np.column_stack([np.cos(angles), np.sin(angles)]) * lengths_m[:, None])
    return Scan(seconds(message.header.stamp), frame_name(message.header.frame_id), ends_m, hits)


def path_from_message(message: Any) -> Floats:
    return np.array([(item.pose.position.x, item.pose.position.y) for item in message.poses]).reshape(-1, 2)


def velocity_from_message(twist: Any) -> Velocity:
    return Velocity(twist.linear.x, twist.angular.z)


def _xy(point: Any) -> Floats:
    return np.array([point.x, point.y])


def people_from_message(message: Any) -> list[Person]:
    return [Person(p.id, _xy(p.position), _xy(p.velocity), p.radius, p.unseen) for p in message.people]


def plants_from_message(message: Any) -> list[Plant]:
    return [
        Plant(_xy(p.position), p.radius, _xy(p.position) + np.reshape(p.crop, (-1, 2)), p.withheld)
        for p in message.plants
    ]


def rows_from_message(message: Any) -> Rows | None:
    if not len(message.rows):
        return None
    lines_m = np.array([row.points for row in message.rows]).reshape(len(message.rows), -1, 2)
    return Rows(lines_m, message.spacing, message.width)


def details_from_message(job: Any) -> JobDetails:
    """C++ reserves the word `operator`, so the message has another name for it."""
    values = {name: getattr(job, "operator_name" if name == "operator" else name) for name in JobDetails.model_fields}
    return config.validate(JobDetails, values, "The job")


def pulses_from_message(message: Any) -> list[Pulse]:
    return [Pulse(pulse.nozzle, pulse.start, pulse.end, pulse.weed_id) for pulse in message.pulses]
