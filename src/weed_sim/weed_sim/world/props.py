"""Shapes of obstacles and people."""

import math

import numpy as np
from shapely.geometry.polygon import orient

from weed_core.geometry import Floats
from weed_sim.world.layout import Obstacle
from weed_sim.world.mesh import Mesh, hsv


def _paint(rng: np.random.Generator, saturation: float = 0.8) -> Floats:
    return hsv(rng, (0, 0, 0.2), (1, saturation, 0.95))


def add_obstacle(mesh: Mesh, obstacle: Obstacle, rng: np.random.Generator) -> None:
    outline = np.array(orient(obstacle.shape).exterior.coords)[:-1]
    if obstacle.kind == "shelf":
        _add_shelf(mesh, outline, obstacle.height_m, rng)
        return
    if obstacle.kind == "cylinder":
        mesh.prism(outline, 0, obstacle.height_m, hsv(rng, (0, 0, 0.25), (1, 0.9, 0.95)))
        return
    wooden = obstacle.kind in ("crate", "post") and rng.random() < 0.6
    body = hsv(rng, (0.06, 0.3, 0.45), (0.14, 0.7, 0.85)) if wooden else _paint(rng, 0.4)
    band_m = min(rng.uniform(0.08, 0.5), obstacle.height_m / 2)
    mesh.prism(outline, 0, band_m, _paint(rng) if rng.random() < 0.6 else body * 0.8)
    mesh.prism(outline, band_m, obstacle.height_m, body)


def _add_shelf(mesh: Mesh, outline: Floats, height_m: float, rng: np.random.Generator) -> None:
    if math.dist(outline[0], outline[1]) < math.dist(outline[1], outline[2]):
        outline = np.roll(outline, 1, 0)
    axes = np.array([outline[1] - outline[0], outline[3] - outline[0]])

    def part(start: float, end: float, inset: float = 0.0) -> Floats:
        corners: Floats = (
            outline[0] + np.array([[start, inset], [end, inset], [end, 1 - inset], [start, 1 - inset]]) @ axes
        )
        return corners

    frame = _paint(rng)
    for start, end, inset in ((0, 0.02, 0), (0.98, 1, 0), (0, 1, 0.48)):
        mesh.prism(part(start, end, inset), 0, height_m, frame * 0.85)
    for level_m in np.arange(0, height_m - 0.4, 0.5):
        board_m = level_m + (0.04 if level_m else 0.12)
        mesh.prism(part(0.02, 0.98), level_m, board_m, frame)
        for start in np.arange(0.04, 0.85, 0.155)[rng.random(6) < 0.75]:
            mesh.prism(
                part(start, start + rng.uniform(0.08, 0.14), 0.08),
                board_m,
                board_m + rng.uniform(0.15, 0.35),
                _paint(rng),
            )


def person(rng: np.random.Generator) -> Mesh:
    """Return a figure in mid-stride that faces +x, within a radius of 0.25 m."""
    mesh, scale, stride = Mesh(), rng.uniform(0.9, 1.06), rng.uniform(0.03, 0.11)
    trousers, shirt, shoes = _paint(rng, 0.7) * 0.75, _paint(rng), _paint(rng, 0.5) * 0.5
    skin = hsv(rng, (0.04, 0.25, 0.35), (0.09, 0.55, 0.95))
    angles = np.arange(8) * math.tau / 8

    def ring(x: float, y: float, z: float, depth: float, width: float) -> Floats:
        return np.column_stack([x + depth * np.cos(angles), y + width * np.sin(angles), np.full(8, z * scale)])

    for side in (-1, 1):
        x, y = side * stride, side * 0.09
        mesh.loft(ring(x + 0.02, y, 0, 0.11, 0.05), ring(x, y, 0.09, 0.06, 0.05), shoes)
        mesh.loft(ring(x, y, 0.09, 0.055, 0.055), ring(0, y, 0.9, 0.095, 0.09), trousers)
        mesh.loft(ring(-x, side * 0.21, 0.85, 0.035, 0.035), ring(0, side * 0.2, 1.43, 0.05, 0.045), shirt * 0.9)
        mesh.loft(ring(-x, side * 0.21, 0.74, 0.03, 0.02), ring(-x, side * 0.21, 0.85, 0.035, 0.025), skin)
    mesh.loft(ring(0, 0, 0.86, 0.11, 0.18), ring(0, 0, 1.46, 0.11, 0.19), shirt)
    mesh.loft(ring(0, 0, 1.46, 0.06, 0.05), ring(0, 0, 1.6, 0.1, 0.08), skin)
    mesh.loft(ring(0, 0, 1.6, 0.1, 0.08), ring(0, 0, 1.74, 0.07, 0.06), shoes)
    return mesh
