"""A folder of images and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import Field

from weed_core import config
from weed_core.errors import InputError
from weed_core.files import read_bytes
from weed_core.images import IMAGE_SUFFIXES, Pixels, read_image

DESCRIPTION_FILE = "dataset.yaml"
LABEL_COLOURS = {"soil": (0, 0, 0), "crop": (0, 255, 0), "weed": (255, 0, 0)}
_UNKNOWN = 255


class Description(config.Config):
    """The optional dataset.yaml."""

    classes: list[str] = Field(list(LABEL_COLOURS), max_length=255, description="Names of the ids in grey labels.")
    rendered: bool = Field(False, description="The frames come from a simulator, so the labels are exact.")


@dataclass(frozen=True)
class Sample:
    image: Path
    label: Path


def _by_stem(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        visible_image = path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
        if visible_image and files.setdefault(path.stem, path) != path:
            raise InputError(f"{files[path.stem]} and {path} share a name. Rename one.")
    return files


class Dataset:
    """`images/` beside `labels/` or `masks/`, matched by file stem, with optional lists such as `train.txt`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._label_folder = folder / ("masks" if (folder / "masks").is_dir() else "labels")
        if not (folder / "images").is_dir() or not self._label_folder.is_dir():
            raise InputError(f"{folder} is not a data set: it needs images/ beside labels/ or masks/.")
        described = folder / DESCRIPTION_FILE
        self.description = config.load(Description, described) if described.exists() else Description()
        self._images, self._labels = _by_stem(folder / "images"), _by_stem(self._label_folder)

    def samples(self, listing: Path | None = None) -> list[Sample]:
        """Return the samples that a text file names, one a line, or all of them."""
        stems = list(self._images)
        if listing is not None:
            listing = listing if listing.exists() or not (self.folder / listing).exists() else self.folder / listing
            lines = read_bytes(listing, 64 << 20).decode("utf-8-sig", "replace").splitlines()
            names = filter(None, map(str.strip, lines))
            stems = list(dict.fromkeys(name if name in self._images else Path(name).stem for name in names))
        if not stems:
            raise InputError(f"{listing or self.folder / 'images'} holds no images.")
        for files, folder in ((self._images, self.folder / "images"), (self._labels, self._label_folder)):
            if missing := [stem for stem in stems if stem not in files]:
                more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
                raise InputError(f"{folder} has no file for {', '.join(missing[:5])}{more}.")
        return [Sample(self._images[stem], self._labels[stem]) for stem in stems]

    def read(self, sample: Sample, classes: Sequence[str]) -> tuple[Pixels, Pixels]:
        """Return the RGB image and its label in the ids of `classes`."""
        rgb, stored = read_image(sample.image), read_image(sample.label, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if stored.shape[:2] != rgb.shape[:2]:
            sizes = [f"{pixels.shape[1]}×{pixels.shape[0]}" for pixels in (stored, rgb)]
            raise InputError(f"{sample.label} is {sizes[0]} but its image is {sizes[1]}.")
        if (
            stored.ndim == 3
            and np.array_equal(stored[..., 0], stored[..., 1])
            and np.array_equal(stored[..., 0], stored[..., 2])
        ):
            stored = stored[..., 0]  # Grey ids that were saved in colour.
        names, ids = self.description.classes, np.minimum(stored, _UNKNOWN).astype(np.uint8)
        if stored.ndim == 3:
            names, ids = list(LABEL_COLOURS), np.full(stored.shape[:2], _UNKNOWN, np.uint8)
            for index, colour in enumerate(LABEL_COLOURS.values()):
                ids[cv2.inRange(stored, colour, colour) > 0] = index
        table = np.full(256, _UNKNOWN, np.uint8)
        table[: len(names)] = [classes.index(name) if name in classes else _UNKNOWN for name in names]
        label = cv2.LUT(ids, table)
        if label.max() == _UNKNOWN:
            y, x = np.argwhere(label == _UNKNOWN)[0]
            if ids[y, x] < len(names):
                raise InputError(f"{sample.label} has the class {names[ids[y, x]]}; the model knows {list(classes)}.")
            raise InputError(
                f"{sample.label} has the unknown value {stored[y, x].tolist()} at x={x}, y={y}. Use black for soil, "
                f"green for crop and red for weed, or grey ids that `classes` in {DESCRIPTION_FILE} names."
            )
        return rgb, label
