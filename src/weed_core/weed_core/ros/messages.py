"""ROS messages out of our types. `weed_core.decoding` goes the other way."""

import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, TransformStamped, Twist, Vector3
from nav_msgs.msg import OccupancyGrid, Path
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from weed_core.geometry import Floats, quaternion
from weed_core.grid import Grid
from weed_core.images import Pixels
from weed_core.jobs import JobDetails
from weed_core.robot import Person, Plant, Pulse, Velocity
from weed_core.rows import Mode, Rows
from weed_msgs import msg as weed_msgs


def header(stamp_s: float, frame: str = "") -> Header:
    sec, nanosec = divmod(round(stamp_s * 1e9), 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame)


def image_to_message(pixels: Pixels, head: Header) -> Image:
    message = Image(header=head, height=pixels.shape[0], width=pixels.shape[1], step=pixels[0].size)
    message.encoding = "mono8" if pixels.ndim == 2 else "rgb8"
    message.data = array.array("B", pixels.tobytes())  # Any other type is checked byte by byte.
    return message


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


def velocity_to_message(velocity: Velocity) -> Twist:
    return Twist(linear=Vector3(x=float(velocity.speed_mps)), angular=Vector3(z=float(velocity.turn_radps)))


def people_to_message(people: list[Person], head: Header) -> weed_msgs.People:
    message = weed_msgs.People(header=head)
    for person in people:
        item = weed_msgs.Person(id=person.id, radius=person.radius_m, unseen=person.unseen_s)
        item.position.x, item.position.y = person.position_m.tolist()
        item.velocity.x, item.velocity.y = person.velocity_mps.tolist()
        message.people.append(item)
    return message


def plants_to_message(plants: list[Plant], view_m: Floats, head: Header) -> weed_msgs.Plants:
    message = weed_msgs.Plants(header=head, view=view_m.ravel().tolist())
    for plant in plants:
        item = weed_msgs.Plant(radius=plant.radius_m, crop=array.array("f", (plant.crop_m - plant.position_m).ravel()))
        item.withheld = plant.withheld
        item.position.x, item.position.y = plant.position_m.tolist()
        message.plants.append(item)
    return message


def rows_to_message(rows: Rows | None, lines_px: list[Floats], mode: Mode, head: Header) -> weed_msgs.Rows:
    message = weed_msgs.Rows(header=head, trusted=mode is Mode.MODEL, mode=mode.value)
    if rows:
        message.rows = [
            weed_msgs.Row(
                points=array.array("d", line_m.tobytes()), pixels=array.array("f", np.float32(line_px).tobytes())
            )
            for line_m, line_px in zip(rows.lines_m, lines_px, strict=True)
        ]
        message.spacing = rows.spacing_m
        message.width = rows.width_m
    return message


def job_to_message(details: JobDetails, boundary: str) -> weed_msgs.Job:
    values = details.model_dump()
    return weed_msgs.Job(operator_name=values.pop("operator"), boundary=boundary, **values)


def pulses_to_message(pulses: list[Pulse], opened: set[int], nozzles: int, head: Header) -> weed_msgs.Nozzles:
    items = [weed_msgs.Pulse(nozzle=p.nozzle, start=p.start_s, end=p.end_s, weed_id=p.weed_id) for p in pulses]
    return weed_msgs.Nozzles(header=head, open=[index in opened for index in range(nozzles)], pulses=items)
