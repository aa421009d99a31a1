"""Gazebo's sensor messages as ROS messages."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Quaternion, Vector3
from gz.msgs import camera_info_pb2, image_pb2, imu_pb2, odometry_pb2, pose_v_pb2
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, Imu
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from weed_core.ros import messages
from weed_sim import gazebo
from weed_sim.noise import PixelNoise


def _field(message: Any, key: str) -> str:
    return str(next(item.value[0] for item in message.header.data if item.key == key))


def header(message: Any, frame: str | None) -> Header:
    return messages.header(gazebo.stamp_s(message), frame or _field(message, "frame_id"))


def _vector(vector: Any) -> Vector3:
    return Vector3(x=vector.x, y=vector.y, z=vector.z)


def _camera_info(message: Any, frame: str | None) -> CameraInfo:
    k, p = list(message.intrinsics.k), list(message.projection.p)
    for matrix, index in ((k, 2), (k, 5), (p, 2), (p, 6)):
        matrix[index] -= 0.5  # Gazebo counts from a pixel's corner, and ROS from its centre.
    return CameraInfo(
        header=header(message, frame),
        width=message.width,
        height=message.height,
        distortion_model="plumb_bob",
        d=list(message.distortion.k),
        k=k,
        r=list(message.rectification_matrix),
        p=p,
    )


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


def _imu(message: Any, frame: str | None) -> Imu:
    # Gazebo's orientation is exact, which would be ground truth. A covariance of -1 says that there is none.
    return Imu(
        header=header(message, frame),
        orientation=Quaternion(),
        orientation_covariance=[-1.0] + [0.0] * 8,
        angular_velocity=_vector(message.angular_velocity),
        linear_acceleration=_vector(message.linear_acceleration),
    )


def converters(noise: PixelNoise) -> dict[str, tuple[Any, Any, Callable[[Any, str | None], Any]]]:
    """Return the Gazebo type, the ROS type and the conversion for each Gazebo type name."""

    def image(message: Any, frame: str | None) -> Image:
        return messages.image_to_message(noise(gazebo.pixels(message)), header(message, frame))

    return {
        "gz.msgs.CameraInfo": (camera_info_pb2.CameraInfo, CameraInfo, _camera_info),
        "gz.msgs.Image": (image_pb2.Image, Image, image),
        "gz.msgs.IMU": (imu_pb2.IMU, Imu, _imu),
        "gz.msgs.Odometry": (odometry_pb2.Odometry, Odometry, _odometry),
        "gz.msgs.Pose_V": (pose_v_pb2.Pose_V, TFMessage, _transforms),
    }
