"""Conversions between ROS messages and our types."""

import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, TransformStamped, Twist, Vector3
from nav_msgs.msg import OccupancyGrid, Path
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2, quaternion, rigid
from weed_core.grid import Grid
from weed_core.images import Pixels
from weed_core.robot import Person, Velocity
from weed_msgs import msg as weed_msgs


def seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def header(stamp_s: float, frame: str = "") -> Header:
    sec, nanosec = divmod(round(stamp_s * 1e9), 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame)


def image_to_message(pixels: Pixels, head: Header) -> Image:
    message = Image(header=head, height=pixels.shape[0], width=pixels.shape[1], step=pixels[0].size)
    message.encoding = "mono8" if pixels.ndim == 2 else "rgb8"
    message.data = array.array("B", pixels.tobytes())  # Any other type is checked byte by byte.
    return message


def lens_from_message(info: CameraInfo) -> Lens:
    k = [float(value) for value in info.k]
    size, centre = (info.width, info.height), (k[2], k[5])
    if info.roi.width:
        size, centre = (info.roi.width, info.roi.height), (k[2] - info.roi.x_offset, k[5] - info.roi.y_offset)
    return Lens(size, (k[0], k[4]), centre, info.distortion_model, tuple(info.d))


def transform_from_message(message: Pose | Transform) -> Floats:
    is_pose = isinstance(message, Pose)
    p, q = (message.position, message.orientation) if is_pose else (message.translation, message.rotation)
    return rigid((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def pose_from_message(message: Pose) -> Pose2:
    return Pose2.from_transform(transform_from_message(message))


def pose_to_message(transform: Floats) -> Pose:
    (x, y, z), (qx, qy, qz, qw) = transform[:3, 3].tolist(), quaternion(transform)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def transform_to_message(parent_from_child: Floats, head: Header, child: str) -> TransformStamped:
    pose = pose_to_message(parent_from_child)
    translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    transform = Transform(translation=translation, rotation=pose.orientation)
    return TransformStamped(header=head, child_frame_id=child, transform=transform)


def grid_to_message(grid: Grid, head: Header) -> OccupancyGrid:
    message = OccupancyGrid(header=head)
    message.info.height, message.info.width = grid.cells.shape
    message.info.resolution = grid.resolution_m
    message.info.origin = pose_to_message(grid.origin.transform())
    message.data = array.array("b", grid.cells.tobytes())
    return message


def grid_from_message(message: OccupancyGrid) -> Grid:
    info, origin = message.info, pose_from_message(message.info.origin)
    sound = 0 < len(message.data) == info.width * info.height and np.isfinite([*origin, info.resolution]).all()
    if not sound or info.resolution < 1e-3:
        raise InputError(f"A {info.width}×{info.height} grid at {info.resolution} m has {len(message.data)} cells.")
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Grid(cells, round(info.resolution, 7), origin, seconds(message.header.stamp))


def path_to_message(points: Floats, head: Header) -> Path:
    message = Path(header=head)
    steps = np.gradient(points, axis=0) if len(points) > 1 else np.zeros_like(points)
    half_yaws = np.arctan2(steps[:, 1], steps[:, 0]) / 2
    for x, y, z, w in np.column_stack([points, np.sin(half_yaws), np.cos(half_yaws)]).tolist():
        stamped = PoseStamped(header=head)
        position, orientation = stamped.pose.position, stamped.pose.orientation
        position.x, position.y, orientation.z, orientation.w = x, y, z, w
        message.poses.append(stamped)
    return message


def path_from_message(message: Path) -> Floats:
    return np.array([(item.pose.position.x, item.pose.position.y) for item in message.poses]).reshape(-1, 2)


def velocity_to_message(velocity: Velocity) -> Twist:
    return Twist(linear=Vector3(x=float(velocity.speed_mps)), angular=Vector3(z=float(velocity.turn_radps)))


def velocity_from_message(twist: Twist) -> Velocity:
    return Velocity(twist.linear.x, twist.angular.z)


def people_to_message(people: list[Person], head: Header) -> weed_msgs.People:
    message = weed_msgs.People(header=head)
    for person in people:
        item = weed_msgs.Person(id=person.id, radius=person.radius_m)
        item.position.x, item.position.y = person.position_m.tolist()
        item.velocity.x, item.velocity.y = person.velocity_mps.tolist()
        message.people.append(item)
    return message


def people_from_message(message: weed_msgs.People) -> list[Person]:
    return [
        Person(p.id, np.array([p.position.x, p.position.y]), np.array([p.velocity.x, p.velocity.y]), p.radius)
        for p in message.people
    ]
