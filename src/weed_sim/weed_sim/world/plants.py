"""Crop and weed shapes. Both draw their colour from the same range, so only shape and size tell them apart."""

import math

import numpy as np

from weed_core.geometry import Floats
from weed_sim.world.mesh import Mesh, hsv

# Leaf outlines, as (share of the length, share of the half-width).
_OVAL = np.array([[0, 0], [0.35, -0.85], [0.78, -0.9], [1, 0], [0.78, 0.9], [0.35, 0.85]])
_POINTED = np.array([[0, 0], [0.45, -1], [1, 0], [0.45, 1]])
_GOLDEN_ANGLE = 2.39996


def _green(rng: np.random.Generator) -> Floats:
    return hsv(rng, (0.21, 0.45, 0.4), (0.37, 0.85, 0.75))


def _leaf(
    mesh: Mesh, outline: Floats, base: Floats, tip: Floats, half_width_m: float, roll: float, colour: Floats
) -> None:
    along = tip - base
    across = np.array([-along[1], along[0], 0]) / math.hypot(*along[:2]) * math.cos(roll) + [0, 0, math.sin(roll)]
    corners = base + outline[:, :1] * along + outline[:, 1:] * across * half_width_m
    corners[:, 2] = np.maximum(corners[:, 2], 0.004)
    mesh.face(corners, colour, both_sides=True)


def add_crop(mesh: Mesh, plant: Floats, rng: np.random.Generator) -> None:
    """Add a stem with a spiral of broad leaves, the lowest reaching the plant's radius and the highest its top."""
    x, y, radius, height = plant
    green, count, first = _green(rng), rng.integers(8, 12), rng.uniform(0, math.tau)
    mesh.prism(plant[:2] + 0.004 * np.array([[1, 0], [-0.5, 0.9], [-0.5, -0.9]]), 0, 0.75 * height, green * 0.8)
    for index, level in enumerate(np.linspace(0, 1, count)):
        angle, reach = first + index * _GOLDEN_ANGLE, radius * (1 - 0.4 * level**2)
        base = np.array([x, y, height * (0.15 + 0.6 * level)])
        tip = np.array([x + reach * math.cos(angle), y + reach * math.sin(angle), height * (0.3 + 0.7 * level)])
        _leaf(
            mesh, _OVAL, base, tip, reach * rng.uniform(0.26, 0.36), rng.normal(0, 0.25), green * rng.uniform(0.8, 1.2)
        )


def add_weed(mesh: Mesh, plant: Floats, rng: np.random.Generator) -> None:
    """Add a seedling with round leaves, a rosette of pointed ones, or a tuft of blades."""
    x, y, radius, height = plant
    outline, count, width = ((_OVAL, 4, 0.36), (_POINTED, 6, 0.3), (_POINTED, 7, 0.15))[rng.integers(3)]
    green = _green(rng)
    for angle in rng.uniform(0, math.tau) + math.tau * (np.arange(count) + rng.uniform(-0.2, 0.2, count)) / count:
        reach = radius * rng.uniform(0.8, 1)
        tip = np.array(
            [x + reach * math.cos(angle), y + reach * math.sin(angle), min(height, reach) * rng.uniform(0.5, 1)]
        )
        _leaf(
            mesh,
            outline,
            np.array([x, y, 0.004]),
            tip,
            reach * width,
            rng.normal(0, 0.2),
            green * rng.uniform(0.8, 1.2),
        )
