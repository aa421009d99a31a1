"""What a model file says about itself, in its metadata or in a YAML file beside it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from weed_core import config
from weed_core.errors import InputError
from weed_core.files import named_file

METADATA_KEY = "weed"
SHIPPED_MODELS = Path(__file__).parents[1] / "models"
LEAST_PEOPLE_SEEN = 0.95  # For arming where people may come. It makes no certified safety function.
Side = Annotated[int, Field(ge=16, le=8192)]
Task = Literal["segmentation", "tiles", "boxes"]
Spread = Annotated[float, Field(gt=0)]


class ModelInfo(config.Config):
    """Describes a model."""

    format: Literal[1] = Field(1, description="Version of this description.")
    task: Task = Field(
        "segmentation", description="What the model labels: `segmentation` (pixels), `tiles` or `boxes`."
    )
    classes: list[str] = Field(min_length=2, max_length=255, description="Class names in id order.")
    input_size: tuple[Side, Side] | None = Field(None, description="Width and height, if the graph leaves them open.")
    mean: tuple[float, float, float] = Field(
        (0, 0, 0), description="Float input only: subtracted from RGB in 0–1, or in 0–255 if it or `std` is over 1."
    )
    std: tuple[Spread, Spread, Spread] = Field((1, 1, 1), description="Float input only: divides the result.")
    tile_px: int = Field(240, ge=16, le=8192, description="Tiles only: the side of a tile, at the input size.")
    outpaints: float = Field(0.0, ge=0, le=1, description="How far it predicts above the image, in image heights.")
    real_obstacles: bool = Field(False, description="It has learned people and obstacles from real images.")
    people_seen: float | None = Field(None, ge=0, le=1, description="The share of real people that it saw in a test.")
    people_test: str = Field("", description="The data and the rule of that test.")
    training_data: str = Field("", description="What the model learned from.")
    licence: str = Field("", description="Licence of the weights.")

    @property
    def sees_people(self) -> bool:
        return self.real_obstacles and (self.people_seen or 0.0) >= LEAST_PEOPLE_SEEN


def find_model(name_or_file: str | Path) -> Path:
    return named_file(str(name_or_file), SHIPPED_MODELS, ".onnx", "model")


def read_info(path: Path, metadata: Mapping[str, str]) -> ModelInfo:
    beside = path.with_suffix(".yaml")
    if METADATA_KEY in metadata:
        try:
            return config.validate(ModelInfo, json.loads(metadata[METADATA_KEY]), f"The metadata of {path}")
        except json.JSONDecodeError as error:
            raise InputError(f"The metadata of {path} is damaged. Export the model again.") from error
    if beside.exists():
        return config.load(ModelInfo, beside)
    raise InputError(f"{path} does not name its classes. Write `classes: [soil, crop, weed]` or the like in {beside}.")
