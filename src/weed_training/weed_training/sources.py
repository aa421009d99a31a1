"""Training images, decoded once at the model's input size into a file that is mapped to memory."""

import hashlib
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
from rich.progress import track

from weed_core.console import console
from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_core.images import Pixels, read_image, resize, resize_mask
from weed_eval.dataset import Dataset
from weed_eval.labels.discovery import Sample
from weed_eval.labels.masks import IGNORED
from weed_eval.tiles import read_tiles
from weed_training.recipe import Recipe

MAX_LISTED_PROBLEMS = 20
Example = tuple[Pixels, Pixels | Floats]  # An image, and its mask or its boxes.
Kind = Literal["photos", "pseudo", "rendered"]
T = TypeVar("T")


class Source:
    """`labels` holds masks, or `boxes` holds boxes. `areas` counts each class id's pixels or boxes."""

    def __init__(self, examples: Iterable[Example], kind: Kind) -> None:
        self.kind, self.areas = kind, np.zeros(256, np.int64)
        self.boxes: list[Floats] = []
        with tempfile.TemporaryFile() as images, tempfile.TemporaryFile() as labels:
            for image, label in examples:
                images.write(image.tobytes())
                if label.dtype == np.uint8:
                    labels.write(label.tobytes())
                else:
                    self.boxes.append(label.astype(float))
                self.areas += np.bincount((label[:, 4].astype(int) if self.boxes else label).ravel(), minlength=256)
            if not images.tell():
                raise InputError("No image is left to train on.")
            images.flush()
            labels.write(b"\0" * bool(self.boxes))
            labels.flush()
            self.images = np.memmap(images, np.uint8, "r").reshape(-1, *image.shape)
            self.labels = np.memmap(labels, np.uint8, "r").reshape(-1, *((1, 1) if self.boxes else label.shape))

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha1(self.labels.data)
        for part in (*self.boxes, self.images[:, ::16, ::16]):
            digest.update(np.asarray(part).tobytes())
        return digest.hexdigest()


def examples(dataset: Dataset, sample: Sample, recipe: Recipe) -> list[Example]:
    """Return one image at the input size, or its tiles."""
    if recipe.task == "boxes":
        return [(resize(read_image(sample.image), recipe.input_size), dataset.boxes(sample, recipe.classes))]
    if recipe.task == "segmentation":
        rgb, mask = dataset.read(sample, recipe.classes)
        return [(resize(rgb, recipe.input_size), resize_mask(mask, recipe.input_size))]
    side = recipe.tile_px
    rgb, grid = read_tiles(dataset, sample, recipe.classes, *(length // side for length in recipe.input_size))
    tiles = resize(rgb, (grid.shape[1] * side, len(grid) * side)).reshape(len(grid), side, -1, side, 3)
    return [
        (tiles[row, :, column], np.full((1, 1), grid[row, column]))
        for row, column in itertools.product(*map(range, grid.shape))
        if grid[row, column] != IGNORED
    ]


def read_all(items: Sequence[T], read: Callable[[T], list[Example]], title: str) -> Iterator[Example]:
    """Yield what can be read, and then name every file that cannot."""
    problems: dict[str, None] = {}
    for item in track(items, title, console=console, transient=True):
        try:
            yield from read(item)
        except InputError as error:
            problems[str(error)] = None
    if problems:
        more = len(problems) - MAX_LISTED_PROBLEMS
        raise InputError("\n".join([*list(problems)[:MAX_LISTED_PROBLEMS], *[f"And {more} more."] * (more > 0)]))
