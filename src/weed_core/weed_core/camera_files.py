"""Camera files as ROS, OpenCV and Kalibr write them."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from weed_core import config
from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.files import read_bytes

_MODELS = {"radtan": "plumb_bob", "equi": "equidistant", "fisheye": "equidistant", "none": "plumb_bob"}


def _opencv_values(text: str) -> dict[str, Any]:
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    nodes = {key: storage.getNode(key) for key in storage.root().keys()}  # noqa: SIM118  It is no dict.
    values: dict[str, Any] = {key: node.real() for key, node in nodes.items() if node.isInt() or node.isReal()}
    values |= {key: node.string() for key, node in nodes.items() if node.isString()}
    maps = {key: node for key, node in nodes.items() if node.isMap() and not node.getNode("rows").empty()}
    return values | {key: {"data": node.mat().ravel()} for key, node in maps.items()}


def read_camera_file(path: Path, rectified: bool = False) -> Lens:
    """With `rectified`, return the lens of the images that image_proc makes from this camera's."""
    text = read_bytes(path, config.MAX_CONFIG_BYTES).decode("utf-8-sig", "replace")
    try:
        values = _opencv_values(text) if re.match(r"\s*(%YAML|<\?xml)", text) else config.read_yaml(path)
        if "cam0" in values:
            camera = values["cam0"]
            if camera.get("camera_model", "pinhole") != "pinhole":
                raise InputError(f"Kalibr's {camera['camera_model']} model is not supported. Use pinhole-equi.")
            fx, fy, cx, cy = map(float, camera["intrinsics"])
            size, model, distortion = camera["resolution"], camera["distortion_model"], camera["distortion_coeffs"]
        else:
            matrix = values["projection_matrix" if rectified and "projection_matrix" in values else "camera_matrix"]
            (fx, _, cx), (_, fy, cy) = np.array(matrix["data"], float).reshape(3, -1)[:2, :3].tolist()
            size, distortion = (
                (values["image_width"], values["image_height"]),
                values["distortion_coefficients"]["data"],
            )
            plain = "rational_polynomial" if len(distortion) > 5 else "plumb_bob"
            model = values.get("distortion_model") or ("equidistant" if values.get("fisheye_model") else plain)
        width, height = map(int, size)
        if rectified:
            return Lens((width, height), (fx, fy), (cx, cy))
        model = _MODELS.get(model.lower(), model.lower())
        return Lens((width, height), (fx, fy), (cx, cy), model, tuple(map(float, distortion)))
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError, AttributeError, SystemError, cv2.error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "its values have the wrong form"
        raise InputError(f"{path} is not a ROS, OpenCV or Kalibr camera file: {cause}.") from error


def write_camera_file(path: Path, lens: Lens) -> None:
    """Write the YAML that camera_info_manager reads."""

    def matrix(values: Any) -> dict[str, Any]:
        rows, columns = np.shape(values)
        return {"rows": rows, "cols": columns, "data": np.ravel(values).tolist()}

    document = {
        "image_width": lens.size[0],
        "image_height": lens.size[1],
        "camera_name": "camera",
        "camera_matrix": matrix(lens.matrix()),
        "distortion_model": lens.model,
        "distortion_coefficients": matrix([lens.distortion]),
        "rectification_matrix": matrix(np.eye(3)),
        "projection_matrix": matrix(lens.matrix() @ np.eye(3, 4)),
    }
    path.write_text(yaml.safe_dump(document, sort_keys=False, default_flow_style=None), encoding="utf-8")
