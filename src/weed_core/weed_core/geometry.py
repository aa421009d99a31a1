"""Poses in the plane and rigid transforms in space. `a_from_b` takes points in frame b to frame a."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat, quat2mat

type Floats = NDArray[np.float64]


def wrap_angle(angle_rad: float) -> float:
    return (angle_rad + math.pi) % math.tau - math.pi


class Pose2(NamedTuple):
    """A position in metres and a heading in radians; also the transform out of the frame that sits there."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @classmethod
    def from_transform(cls, transform: Floats) -> "Pose2":
        return cls(float(transform[0, 3]), float(transform[1, 3]), math.atan2(transform[1, 0], transform[0, 0]))

    @classmethod
    def at(cls, point: Floats, yaw: float = 0.0) -> "Pose2":
        return cls(float(point[0]), float(point[1]), yaw)

    @property
    def xy(self) -> Floats:
        return np.array(self[:2], float)

    def transform(self) -> Floats:
        return rigid((self.x, self.y, 0.0), (0.0, 0.0, self.yaw))

    def affine(self) -> Floats:
        """Return the 3×3 matrix that acts on (x, y, 1)."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin, self.x], [sin, cos, self.y], [0, 0, 1]])

    def apply(self, points: ArrayLike) -> Floats:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        moved: Floats = np.asarray(points, float) @ np.array([[cos, sin], [-sin, cos]])
        moved += self[:2]
        return moved

    def to_local(self, points: ArrayLike) -> Floats:
        """The opposite of `apply`: return points as they are seen from this pose."""
        return self.inverse().apply(points)

    def __matmul__(self, other: "Pose2") -> "Pose2":
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + cos * other.x - sin * other.y, self.y + sin * other.x + cos * other.y
        return Pose2(float(x), float(y), wrap_angle(self.yaw + other.yaw))

    def inverse(self) -> "Pose2":
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose2(float(-cos * self.x - sin * self.y), float(sin * self.x - cos * self.y), -self.yaw)

    def driven(self, speed_mps: float, turn_radps: float, duration_s: float) -> "Pose2":
        """Return the pose after following an arc."""
        half_turn = turn_radps * duration_s / 2
        chord = speed_mps * duration_s * (math.sin(half_turn) / half_turn if half_turn else 1.0)
        return self @ Pose2(chord * math.cos(half_turn), chord * math.sin(half_turn), 2 * half_turn)


def rigid(translation: Sequence[float] | Floats, rotation: Sequence[float] | Floats) -> Floats:
    """Build a 4×4 transform from (roll, pitch, yaw) or from a quaternion in ROS's order (x, y, z, w)."""
    transform = np.eye(4)
    transform[:3, :3] = euler2mat(*rotation) if len(rotation) == 3 else quat2mat([rotation[3], *rotation[:3]])
    transform[:3, 3] = translation
    return transform


def quaternion(transform: Floats) -> tuple[float, float, float, float]:
    """Return the rotation of a transform as (x, y, z, w)."""
    w, x, y, z = mat2quat(transform[:3, :3]).tolist()
    return x, y, z, w


def placed(poses: ArrayLike, points: Floats) -> Floats:
    """Return points of the robot's frame at each of some (x, y, yaw), pose by pose, as one list."""
    x, y, yaw = np.transpose(poses)[..., None]
    ahead, left = points.T
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.stack([x + cos * ahead - sin * left, y + sin * ahead + cos * left], axis=-1).reshape(-1, 2)


def heading(start: Floats, end: Floats) -> float:
    """Return the direction from one point to another."""
    return math.atan2(end[1] - start[1], end[0] - start[0])


def nearest_index(points: Floats, point: Floats) -> int:
    return int(np.linalg.norm(points - point, axis=1).argmin())


def arc_lengths(points: Floats) -> Floats:
    """Return the distance along a polyline to each of its points."""
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])


def resample(points: Floats, spacing: float) -> Floats:
    """Return evenly spaced points along a polyline, at most `spacing` apart, with both its ends."""
    along = arc_lengths(points)
    wanted = np.linspace(0, along[-1], max(2, math.ceil(along[-1] / spacing) + 1))
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])


BODY_FROM_OPTICAL = rigid((0, 0, 0), (-math.pi / 2, 0, -math.pi / 2))
