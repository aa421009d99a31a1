import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Pose2, quaternion, rigid
from weed_core.poses import PoseBuffer

coordinates, angles = st.floats(-100, 100), st.floats(-3.1, 3.1)
poses = st.builds(Pose2, coordinates, coordinates, angles)


@given(poses, poses)
def test_composing_poses_equals_multiplying_their_matrices(a, b):
    assert np.allclose((a @ b).transform(), a.transform() @ b.transform())
    assert np.allclose((a @ a.inverse()).transform(), np.eye(4))


@given(angles, angles, angles)
def test_quaternions_round_trip(roll, pitch, yaw):
    transform = rigid((1, 2, 3), (roll, pitch, yaw))
    assert np.allclose(rigid((1, 2, 3), quaternion(transform)), transform)


def test_rotations_equal_tf_transformations():
    tf = pytest.importorskip("tf_transformations", reason="tf_transformations comes only with a full ROS install")
    assert np.allclose(rigid((0, 0, 0), (0.1, 0.2, 0.3)), tf.euler_matrix(0.1, 0.2, 0.3))


def test_a_quarter_circle_to_the_left_ends_ahead_and_left():
    assert np.allclose(Pose2().driven(1.0, 0.5, math.pi), (2, 2, math.pi / 2))


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.2, 0.05, 0.002, -0.001, 0.01)),
        ("rational_polynomial", (0.3, -0.05, 0.001, 0.002, 0.01, 0.5, 0.02, 0.003)),
        ("equidistant", (0.05, -0.02, 0.01, -0.002)),
    ],
)
def test_lens_models_equal_opencv(model, distortion):
    points = np.random.default_rng(0).uniform([-1, -0.7, 1.5], [1, 0.7, 3], (50, 3))
    matrix = np.array([[300, 0, 322], [0, 310, 236], [0, 0, 1.0]])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(points[:, None], np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0][:, 0]
    assert np.allclose(Lens((640, 480), (300, 310), (322, 236), model, distortion).project(points), expected)


def test_points_behind_or_beyond_the_fold_of_the_distortion_are_out_of_view():
    lens = Lens((640, 480), (300, 300), (320, 240), "plumb_bob", (-0.3, 0, 0, 0, 0))
    assert (lens.project(np.array([[0, 0, -1.0], [1.8, 0, 1]])) == -1).all()


def test_a_calibration_scales_to_another_resolution_but_not_to_another_shape():
    lens = Lens((1280, 960), (600, 600), (639.5, 479.5))
    assert lens.scaled_to((640, 480)) == Lens((640, 480), (300, 300), (319.5, 239.5))
    with pytest.raises(InputError, match="1280×960 but frames are 640×360"):
        lens.scaled_to((640, 360))


def test_poses_are_interpolated_through_the_tree_and_never_extrapolated():
    poses = PoseBuffer()
    poses.add("base", "camera", Pose2(1, 0, 0).transform(), None)
    poses.add("odom", "base", Pose2(0, 0, 3.0).transform(), 1.0)
    poses.add("odom", "base", Pose2(2, 0, -3.0).transform(), 1.2)
    assert np.allclose(poses.lookup("odom", "camera", 1.1), Pose2(0, 0, math.pi).transform())
    assert poses.lookup("odom", "camera", 1.21) is None
    assert poses.lookup("odom", "camera", 0.99) is None
    assert poses.lookup("odom", "elsewhere", 1.1) is None


def test_a_clock_that_jumps_back_forgets_the_old_poses():
    poses = PoseBuffer()
    poses.add("odom", "base", Pose2(9).transform(), 50.0)
    poses.add("odom", "base", Pose2(1).transform(), 2.0)
    assert poses.lookup("odom", "base", None)[0, 3] == 1
