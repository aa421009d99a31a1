"""Scenes and models that the tests make for themselves."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from weed_core.camera import Lens
from weed_core.geometry import BODY_FROM_OPTICAL, Pose2, rigid

CLASSES = ["soil", "crop", "weed", "obstacle", "person"]
SOIL, CROP, WEED, OBSTACLE, PERSON = range(5)
LENS = Lens((640, 480), (230.0, 230.0), (319.5, 239.5))
MOUNT = rigid((0.2, 0, 0.7), (0, 0.7, 0)) @ BODY_FROM_OPTICAL


def weed(*arguments, **options):
    command = [sys.executable, "-m", "weed_bringup", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def scene(pose=None, things=()):
    """Draw the mask seen from `pose`, with OpenCV's projection. A thing is (class, x, y, radius, height)."""
    camera_from_world = np.linalg.inv((pose or Pose2()).transform() @ MOUNT)
    matrix = np.array([[230.0, 0, 319.5], [0, 230.0, 239.5], [0, 0, 1]])
    mask = np.zeros((480, 640), np.uint8)
    angles = np.linspace(0, 2 * np.pi, 24)
    for kind, x, y, radius, height in things:
        ring = [(x + radius * np.cos(a), y + radius * np.sin(a), z, 1) for a in angles for z in (0, height)]
        points = (np.array(ring) @ camera_from_world.T)[:, :3]
        points = np.ascontiguousarray(points[points[:, 2] > 0.05])
        if len(points):
            pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, None)[0]
            cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(pixels).astype(np.int32)), kind)
    return mask


def linear_model(path, weights, bias, classes, size=(640, 480), described=True):
    """Write a float NCHW model whose scores are a linear function of each pixel's colour."""
    height, width = size[::-1] if size else ("h", "w")
    constants = [
        numpy_helper.from_array(np.float32(weights).reshape(-1, 3, 1, 1), "weights"),
        numpy_helper.from_array(np.float32(bias), "bias"),
    ]
    graph = helper.make_graph(
        [helper.make_node("Conv", ["input", "weights", "bias"], ["scores"])],
        "linear",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, height, width])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, len(bias), height, width])],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if described:
        helper.set_model_props(model, {"weed": json.dumps({"classes": classes})})
    onnx.save(model, path)
    return path


def colour_model(path, **options):
    """Blue is soil, green is crop and red is weed."""
    return linear_model(path, np.eye(3)[::-1], [0, 0, 0], CLASSES[:3], **options)


def blind_model(path, classes):
    """Calls everything free ground."""
    return linear_model(path, np.zeros((len(classes), 3)), np.eye(len(classes))[0], classes, size=(64, 48))


def blocks(width, height, seed=0):
    """Return an image of 4 × 4 blocks in colour_model's colours, and its true mask."""
    ids = np.random.default_rng(seed).integers(0, 3, (4, 4), dtype=np.uint8)
    mask = ids[np.arange(height) * 4 // height][:, np.arange(width) * 4 // width]
    return (np.eye(3, dtype=np.uint8)[::-1] * 255)[mask], mask


def write_dataset(folder, count=6, size=(96, 64)):
    """Write blocks as photos with colour labels. The last two are the validation list."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        rgb, _ = blocks(*size, seed=index)
        cv2.imwrite(str(folder / "images" / f"{index}.png"), rgb[..., ::-1])
        cv2.imwrite(str(folder / "labels" / f"{index}.png"), rgb[..., ::-1] * np.uint8([0, 1, 1]))
    (folder / "train.txt").write_text("\n".join(map(str, range(count - 2))))
    (folder / "val.txt").write_text(f"{count - 2}\n{count - 1}\n")
    return folder
