"""Training batches. A batch depends only on the seed and its step, so a resumed run sees the same ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from weed_core.geometry import Floats
from weed_core.images import Pixels
from weed_eval.limited_view import limit_view
from weed_perception.boxes import measured_prompts
from weed_training import augment
from weed_training.networks.detector import CELL_PX
from weed_training.recipe import Network, Recipe
from weed_training.sources import Source

_GOLDEN = 0.6180339887
_PROMPT_PARTS = [4, 2, 3]  # Soil, light and stem, each of which is left out half of the time.


class Batch(NamedTuple):
    """The first `photos` images are not rendered. `whole` is `images` before the view was limited."""

    images: Tensor
    labels: Tensor
    photos: int
    whole: Tensor
    corners: Tensor | None = None
    prompts: Tensor | None = None


def cell_targets(boxes: Floats, columns: int, rows: int) -> tuple[Pixels, Floats]:
    """Return each cell's class and its 4 corners. A box owns its middle half, and always the cell at its centre."""
    y, x = (np.mgrid[:rows, :columns] + 0.5) / np.array([rows, columns])[:, None, None]
    labels, corners = np.zeros((rows, columns), np.uint8), np.zeros((4, rows, columns))
    for left, top, right, bottom, class_id in boxes[np.argsort(-(boxes[:, 2:4] - boxes[:, :2]).prod(1))]:
        own = np.abs(x - (left + right) / 2) <= max((right - left) / 4, 0.501 / columns)
        own &= np.abs(y - (top + bottom) / 2) <= max((bottom - top) / 4, 0.501 / rows)
        labels[own], corners[:, own] = class_id, [[left], [top], [right], [bottom]]
    return labels, corners


class Batches(torch.utils.data.Dataset):
    """Indexed by step. With several devices, each takes its `rank`'s part of the same batch."""

    def __init__(self, sources: Sequence[Source], spec: Network, recipe: Recipe, rank: int = 0, ranks: int = 1) -> None:
        self.sources = sorted(sources, key=lambda source: source.kind == "rendered")
        self.spec = spec if recipe.task == "segmentation" else spec.model_copy(update={"crop_size": None})
        self.recipe, self.slots = recipe, range(rank, max(spec.batch_size, 2 * ranks), ranks)
        rendered = np.array([source.kind == "rendered" for source in self.sources])
        shares = np.ones(len(sources))
        if spec.photo_share and 0 < rendered.sum() < len(sources):
            shares = np.where(rendered, (1 - spec.photo_share) / rendered.sum(), spec.photo_share / (~rendered).sum())
        self._bounds = np.cumsum(shares / shares.sum())[:-1]

    def __getitem__(self, step: int) -> Batch:
        places = (np.array(self.slots) + step * _GOLDEN % 1) / self.slots.stop
        chosen = [self.sources[index] for index in np.searchsorted(self._bounds, places, "right")]
        rows = [
            self._example(source, np.random.default_rng([self.recipe.seed, step, slot]))
            for source, slot in zip(chosen, self.slots, strict=True)
        ]
        images, labels, whole, *rest = (torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))
        photos = sum(source.kind != "rendered" for source in chosen)
        return Batch(images, labels, photos, whole, *(values.float() for values in rest))

    def _example(self, source: Source, rng: np.random.Generator) -> tuple[Any, ...]:
        spec, task, rendered = self.spec, self.recipe.task, source.kind == "rendered"
        size = source.images.shape[2], source.images.shape[1]
        crop, index = spec.crop_size or size, rng.integers(len(source))
        warp = augment.random_warp(rng, spec, size, rendered, upright=task != "segmentation")
        image, label = (
            augment.warped(source.images[index], warp, crop, task != "boxes"),
            source.labels[index % len(source.labels)],
        )
        if task == "boxes":
            boxes = augment.warped_boxes(source.boxes[index], warp, size, crop)
            image = augment.restyled(image, rng, spec, rendered)
            label, corners = cell_targets(boxes, crop[0] // CELL_PX, crop[1] // CELL_PX)
            stem = boxes[rng.integers(len(boxes)), :4].reshape(2, 2).mean(0) if len(boxes) else None
            prompts = measured_prompts(image, stem) * np.repeat(rng.random(3) < 0.5, _PROMPT_PARTS)
            return image, label, image, corners, prompts
        if task == "segmentation":
            label = augment.warped(label, warp, crop)
            if not rendered and rng.random() < spec.paste:
                index, warp = rng.integers(len(source)), augment.random_warp(rng, spec, size, rendered, False)
                plants = augment.warped(source.labels[index], warp, crop)
                cv2.copyTo(augment.warped(source.images[index], warp, crop), plants, image)
                cv2.copyTo(plants, plants, label)
        image = augment.restyled(image, rng, spec, rendered)
        return limit_view(image, label, self.recipe.limited_view, rng, size[1] / crop[1]), label, image
