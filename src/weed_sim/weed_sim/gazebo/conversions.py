"""Gazebo's sensor messages as ROS messages."""

import array
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from transforms3d.euler import quat2euler

from weed_core.geometry import rigid
from weed_core.ros import messages
from weed_sim.gazebo import bindings
from weed_sim.gazebo import client as gazebo
from weed_sim.gazebo.optics import Optics
from weed_sim.localiser import Wander
from weed_sim.scenario import Camera

camera_info_pb2 = bindings.messages("camera_info")
image_pb2 = bindings.messages("image")
imu_pb2 = bindings.messages("imu")
laserscan_pb2 = bindings.messages("laserscan")
odometry_pb2 = bindings.messages("odometry")
pose_v_pb2 = bindings.messages("pose_v")

TILT_SPREAD_RAD = 0.002


def _field(message: Any, key: str) -> str:
    return str(next(item.value[0] for item in message.header.data if item.key == key))


def header(message: Any, frame: str | None) -> Header:
    return messages.header(gazebo.stamp_s(message), frame or _field(message, "frame_id"))


def _vector(vector: Any) -> Vector3:
    return Vector3(x=vector.x, y=vector.y, z=vector.z)


def _odometry(message: Any, frame: str | None) -> Odometry:
    odometry = Odometry(header=header(message, frame), child_frame_id=_field(message, "child_frame_id"))
    odometry.pose.pose = messages.pose_to_message(gazebo.transform(message.pose))
    odometry.twist.twist.linear = _vector(message.twist.linear)
    odometry.twist.twist.angular = _vector(message.twist.angular)
    return odometry


def _transforms(message: Any, frame: str | None) -> TFMessage:
    return TFMessage(
        transforms=[
            messages.transform_to_message(gazebo.transform(pose), header(pose, frame), _field(pose, "child_frame_id"))
            for pose in message.pose
        ]
    )


def _scan(message: Any, frame: str | None) -> LaserScan:
    return LaserScan(
        header=header(message, frame),
        angle_min=message.angle_min,
        angle_max=message.angle_max,
        angle_increment=message.angle_step,
        range_min=message.range_min,
        range_max=message.range_max,
        ranges=array.array("f", message.ranges),
    )


def converters(camera: Camera, seed: int) -> dict[str, tuple[Any, Any, Callable[[Any, str | None], Any]]]:
    """Return the Gazebo type, the ROS type and the conversion for each Gazebo type name."""
    optics = Optics(camera, seed)
    lens = camera.lens()
    tilt_error = Wander(seed, [TILT_SPREAD_RAD] * 2, camera.timing.frame_s)

    def image(message: Any, frame: str | None) -> Image:
        return messages.image_to_message(optics.picture(gazebo.pixels(message)), header(message, frame))

    def camera_info(message: Any, frame: str | None) -> CameraInfo:
        k, p = lens.matrix().ravel(), (lens.matrix() @ np.eye(3, 4)).ravel()
        info = CameraInfo(header=header(message, frame), k=k, r=np.eye(3).ravel(), p=p, distortion_model=lens.model)
        (info.width, info.height), info.d = lens.size, list(lens.distortion) or [0.0] * 5
        return info

    def imu(message: Any, frame: str | None) -> Imu:
        # Like a six-axis IMU with its own filter, it knows roll and pitch roughly, and its heading not at all.
        q = message.orientation
        roll, pitch = np.array(quat2euler((q.w, q.x, q.y, q.z))[:2]) + tilt_error()
        return Imu(
            header=header(message, frame),
            orientation=messages.pose_to_message(rigid((0, 0, 0), (roll, pitch, 0))).orientation,
            orientation_covariance=np.diag([TILT_SPREAD_RAD**2] * 2 + [1e6]).ravel(),
            angular_velocity=_vector(message.angular_velocity),
            linear_acceleration=_vector(message.linear_acceleration),
        )

    return {
        "gz.msgs.CameraInfo": (camera_info_pb2.CameraInfo, CameraInfo, camera_info),
        "gz.msgs.Image": (image_pb2.Image, Image, image),
        "gz.msgs.IMU": (imu_pb2.IMU, Imu, imu),
        "gz.msgs.LaserScan": (laserscan_pb2.LaserScan, LaserScan, _scan),
        "gz.msgs.Odometry": (odometry_pb2.Odometry, Odometry, _odometry),
        "gz.msgs.Pose_V": (pose_v_pb2.Pose_V, TFMessage, _transforms),
    }
