"""Triangle meshes with a colour per face, saved as OBJ with a palette texture."""

import colorsys
import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from weed_core.geometry import Floats
from weed_core.images import write_image


def hsv(rng: np.random.Generator, low: tuple[float, float, float], high: tuple[float, float, float]) -> Floats:
    """Draw an RGB colour in 0–1 from a box of hue, saturation and value."""
    return np.array(colorsys.hsv_to_rgb(*rng.uniform(low, high)))


def write_obj(path: Path, triangles: Floats, normals: Floats, texture_points: Floats) -> None:
    """Write N×3×3 triangles with N×3 normals and N×3×2 texture coordinates."""
    corners = np.arange(1, 3 * len(triangles) + 1).reshape(-1, 3)
    faces = np.stack([corners, corners, (corners + 2) // 3], -1)
    with path.open("w") as file:
        for pattern, values in (
            ("v %.4f %.4f %.4f\n", triangles.reshape(-1, 3)),
            ("vt %.6f %.6f\n", texture_points.reshape(-1, 2)),
            ("vn %.3f %.3f %.3f\n", normals),
            ("f %d/%d/%d %d/%d/%d %d/%d/%d\n", faces),
        ):
            file.write(pattern * len(values) % tuple(values.ravel().tolist()))


class Mesh:
    """Collects faces, wound anticlockwise as seen from outside."""

    def __init__(self) -> None:
        self._triangles: list[Floats] = []
        self._normals: list[Floats] = []
        self._colours: list[ArrayLike] = []

    def face(self, corners: Floats, colour: ArrayLike, both_sides: bool = False) -> None:
        """Add a convex polygon. One with both sides is lit as from above on either, like a thin leaf."""
        fan = corners[[(0, index, index + 1) for index in range(1, len(corners) - 1)],]
        (ax, ay, az), (bx, by, bz) = (fan[:, 1] - fan[:, 0]).T, (fan[:, 2] - fan[:, 0]).T
        normals = np.column_stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
        if both_sides:
            fan, normals = np.vstack([fan, fan[:, ::-1]]), np.tile(normals * np.copysign(1, normals[:, 2:]), (2, 1))
        self._triangles.append(fan)
        self._normals.append(normals)
        self._colours.append(colour)

    def loft(self, bottom: Floats, top: Floats, colour: ArrayLike) -> None:
        """Add the solid between two anticlockwise rings of 3D points."""
        for index in range(len(bottom)):
            self.face(np.array([bottom[index - 1], bottom[index], top[index], top[index - 1]]), colour)
        self.face(top, colour)
        self.face(bottom[::-1], colour)

    def prism(self, outline: Floats, bottom_m: float, top_m: float, colour: ArrayLike) -> None:
        """Add the upright solid over an anticlockwise outline."""
        bottom, top = (np.column_stack([outline, np.full(len(outline), z)]) for z in (bottom_m, top_m))
        self.loft(bottom, top, colour)

    def save(self, path: Path) -> None:
        """Write the OBJ file and, beside it, its PNG."""
        side = 2 ** math.ceil(math.log2(len(self._colours) + 1) / 2)
        texels = np.zeros((side * side, 3))
        texels[: len(self._colours)] = self._colours
        pixels = (texels.clip(0, 1) * 255).astype(np.uint8).reshape(side, side, 3)
        write_image(path.with_suffix(".png"), pixels.repeat(2, 0).repeat(2, 1))
        texel = np.repeat(np.arange(len(self._colours)), [len(fan) for fan in self._triangles])
        texture_points = np.column_stack([texel % side + 0.5, side - 0.5 - texel // side]) / side
        normals = np.vstack(self._normals)
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
        write_obj(path, np.vstack(self._triangles), normals, texture_points[:, None].repeat(3, 1))
