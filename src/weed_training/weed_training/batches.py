"""Augmented training batches. A batch depends only on the seed and its step, so a resumed run sees the same ones."""

import tempfile
from collections.abc import Sequence

import cv2
import numpy as np
from rich.progress import track

from weed_core.console import console
from weed_core.images import Pixels, resize, resize_mask
from weed_eval.dataset import Dataset, Sample
from weed_training.recipe import Network, Recipe


class Source:
    """A data set's training images, decoded once at the model's input size into a file that is mapped to memory."""

    def __init__(self, dataset: Dataset, samples: Sequence[Sample], recipe: Recipe) -> None:
        self.rendered = dataset.description.rendered
        width, height = recipe.input_size
        with tempfile.TemporaryFile() as images, tempfile.TemporaryFile() as labels:
            self.images = np.memmap(images, np.uint8, "w+", shape=(len(samples), height, width, 3))
            self.labels = np.memmap(labels, np.uint8, "w+", shape=(len(samples), height, width))
        for index, sample in enumerate(track(samples, f"Reading {dataset.folder.name}", console=console)):
            rgb, label = dataset.read(sample, recipe.classes)
            self.images[index] = resize(rgb, recipe.input_size)
            self.labels[index] = resize_mask(label, recipe.input_size)

    def crop(self, rng: np.random.Generator, spec: Network) -> tuple[Pixels, Pixels]:
        size, index = spec.crop_size, rng.integers(len(self.images))
        image, label = self.images[index], self.labels[index]
        # Rendered frames already vary in pose, and mostly keep their exact pixels.
        resample = not self.rendered or rng.random() < 0.15
        linear = np.diag([rng.choice([-1.0, 1.0]), 1.0])
        if resample:
            angle = rng.normal(0, 0.08) if self.rendered else rng.uniform(-np.pi, np.pi)
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            linear = turn @ linear * np.exp(rng.uniform(-0.35, 0.35) + rng.uniform(-0.2, 0.2) * np.array([1, -1]))
        room = np.maximum(np.array(label.shape[::-1]) - size, 0)
        # Drawing past the limits and clipping shows the image's borders as often as its middle.
        corner = np.clip(np.round(rng.uniform(-0.25, 1.25, 2) * room), 0, room)
        middle = (np.array(size) - 1) / 2
        warp = np.column_stack([linear, corner + middle - linear @ middle])
        image, label = (
            cv2.warpAffine(pixels, warp, size, flags=mode | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REFLECT)
            for pixels, mode in ((image, cv2.INTER_LINEAR), (label, cv2.INTER_NEAREST))
        )
        if resample and rng.random() < 0.2:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
        if spec.any_colour:
            return _recolour(cv2.transform(image, rng.permutation(np.eye(3))), rng, 1.5), label
        return _recolour(image, rng, 0.4 if self.rendered else 1.0), label


def _recolour(rgb: Pixels, rng: np.random.Generator, strength: float) -> Pixels:
    saturation, contrast, gain = np.exp(rng.uniform(-1, 1, 3) * strength * [0.3, 0.2, 0.25])
    balance = gain * np.exp(rng.uniform(-0.06, 0.06, (3, 1)) * strength)
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(rgb, balance * np.column_stack([mix, np.full(3, 115 * (1 - contrast))]))


def batch(sources: Sequence[Source], spec: Network, seed: int, step: int) -> tuple[Pixels, Pixels, np.ndarray]:
    """Return a step's images, their labels, and whether each is rendered. Photos come first."""
    rng = np.random.default_rng([seed, step])
    chosen = [sources[(step * spec.batch_size + slot) % len(sources)] for slot in range(spec.batch_size)]
    chosen.sort(key=lambda source: source.rendered)
    images, labels = zip(*(source.crop(rng, spec) for source in chosen), strict=True)
    return np.stack(images), np.stack(labels), np.array([source.rendered for source in chosen])
