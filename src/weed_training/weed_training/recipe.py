"""The settings of a training run."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from weed_core import config
from weed_core.config import Config
from weed_core.files import named_file
from weed_data.limited_view import LimitedView
from weed_perception.segmentation.model_info import Task

Side = Annotated[int, Field(ge=64, le=4096, multiple_of=8)]
Architecture = Literal[
    "patch", "pspnet", "psp-edge", "sswo", "unet", "oposs", "lraspp",
    "unet++", "deeplabv3", "deeplabv3+", "fpn", "segformer",
    "tiles", "detector",
]  # fmt: skip
Method = Literal["logits", "soft-targets", "fitnet", "at", "fsp", "sp", "cwd", "mlp", "srd", "attnfd", "kdoss"]
Point = Literal["mid", "last", "logit"]
CELL_PX = 32  # Of an encoder's last features.
_NEEDS_NO_ENCODER = ("sswo", "unet", "oposs", "lraspp")
_TASKS = {"tiles": "tiles", "detector": "boxes"}


class Shape(Config):
    """What a network is made of."""

    architecture: Architecture = Field("patch", description="The kind of network: see [Papers](papers.md#networks).")
    encoder: str = Field("", description="A timm model name.")
    half_resolution_context: bool = Field(False, description="Give the encoder the image at half size.")
    width: int = Field(32, ge=8, le=512, description="Channels of the decoder; in a U-Net, of its first level.")
    detail_width: int = Field(32, ge=8, le=512, description="`patch`, `detector`: channels of the detail branch.")
    pixel_gate: bool = Field(False, description="`patch`: a learned colour threshold per pixel, for tiny plants.")
    head_slopes: bool = Field(False, description="`patch`: learn shared slopes across a patch, for smoother edges.")
    dense_decoder: bool = Field(False, description="`patch`: merge scales with full 3×3 convolutions.")
    output_stride: Literal[8, 16, 32] = Field(8, description="PSPNets: pixels per cell of the dilated encoder.")
    whole_frame: bool = Field(False, description="`tiles`: read the frame whole, so that a tile has its context.")
    prompts: bool = Field(False, description="`detector`: also take soil colour, light and stem position, if known.")


class Network(Shape):
    """One network and how it is trained."""

    pretrained: bool = Field(True, description="Start from the encoder's published weights, from Hugging Face.")
    start: str = Field("", description="Start from a shipped model's weights, or from a run's .safetensors file.")
    keep_start: float = Field(0.0, ge=0, lt=1, description="End on the mean with those weights, at this share of them.")
    steps: int | None = Field(None, ge=0, le=10**7, description="Optimiser steps. They override `epochs`.")
    epochs: int = Field(100, ge=1, le=10**5, description="Passes over the training images.")
    batch_size: int = Field(8, ge=2, le=1024, description="Images a step, over all devices.")
    photo_share: float | None = Field(
        None, gt=0, lt=1, description="Photos' share of a batch. Unset, sets share by their `weight`."
    )
    crop_size: tuple[Side, Side] | None = Field((320, 320), description="Size of the crops; null for whole images.")
    augment: Literal["none", "blur", "turns", "field", "rand", "auto"] = Field(
        "field", description="`field` warps, blurs and recolours; `rand` and `auto` are RandAugment and AutoAugment."
    )
    zoom: float = Field(0.3, ge=0, le=2, description="A warp enlarges by at most e to this power.")
    any_colour: bool = Field(False, description="Shuffle the colour channels, except in `upright` photos.")
    harsh_light: float = Field(0.0, ge=0, le=1, description="How often an `upright` photo gets shadows or flare.")
    paste: float = Field(0.0, ge=0, le=1, description="How often other photos' plants are pasted in; boxes: a mosaic.")
    paste_figures: float = Field(
        0.0, ge=0, le=1, description="How often a view ahead gets people or objects pasted in from `upright` photos."
    )
    erase: float = Field(0.0, ge=0, le=1, description="How often a rectangle is replaced by noise (Random Erasing).")
    loss: Literal["ce+iou", "ce", "dice"] = Field("ce+iou", description="Cross-entropy, with soft IoU or not, or Dice.")
    patch_stride: int = Field(1, ge=1, le=9, description="`patch`: train faster, on every n-th column of patches.")
    class_weights: list[Annotated[float, Field(gt=0)]] = Field([], description="Cross-entropy's weight of each class.")
    upright_weights: list[Annotated[float, Field(gt=0)]] = Field([], description="The same, in `upright` data sets.")
    balance: float = Field(
        0.0, ge=0, le=1, description="On rendered frames, weigh a pixel by its class's area to minus this power."
    )
    boundary_weight: float = Field(0.0, ge=0, le=100, description="Weight of the Sobel boundary loss and edge branch.")
    box_weight: float = Field(5.0, ge=0, le=100, description="`detector`: weight of the IoU loss.")
    optimiser: Literal["adamw", "adam", "sgd", "muon"] = Field("adamw", description="`muon` learns fastest per step.")
    schedule: Literal["cosine", "constant", "step"] = Field("cosine", description="`step` divides by 10 at 40%.")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="Peak rate in the decoder.")
    encoder_rate_factor: float = Field(0.1, ge=0, le=1, description="The encoder's share of that rate; 0 freezes it.")
    frozen_statistics: bool = Field(False, description="Keep the starting weights' batch-normalisation statistics.")
    muon_rate: float = Field(0.005, gt=0, le=1, description="`muon`: peak step, as a share of each kernel's norm.")

    @model_validator(mode="after")
    def _fits(self) -> "Network":
        if self.pixel_gate and not self.half_resolution_context:
            raise ValueError("pixel_gate needs half_resolution_context")
        if self.patch_stride > 1 and (self.architecture != "patch" or self.boundary_weight):
            raise ValueError("patch_stride needs the architecture patch, and no boundary_weight")
        if self.keep_start and not self.start:
            raise ValueError("keep_start needs start")
        if not self.encoder and self.architecture not in _NEEDS_NO_ENCODER:
            raise ValueError(f"the architecture {self.architecture} needs an encoder")
        return self


class Distillation(Config):
    """How the student learns from the teacher."""

    method: Method = Field("soft-targets", description="See [Papers](papers.md#distillation-methods).")
    weight: float = Field(1.0, ge=0, le=100, description="Weight of that loss. At 0, the teacher only labels photos.")
    label_weight: float = Field(1.0, ge=0, le=100, description="Weight of the loss against the labels beside it.")
    temperature: float = Field(2.0, ge=1, le=20, description="Softens both networks' probabilities.")
    points: list[Point] = Field(
        ["mid", "last", "logit"], min_length=1, description="Feature methods: the encoder's end, the decoder's, scores."
    )
    expansion: Literal["mlp", "linear", "none"] = Field("mlp", description="`kdoss`: how the teacher's mid is widened.")
    grad_cam_weight: float = Field(0.0, ge=0, le=100, description="Boxes: draws attention to the teacher's Grad-CAM.")
    judge: str = Field("", description="A timm encoder that corrects `crop` and `weed` in model-labelled masks.")
    data: Literal["photos", "all"] = Field("all", description="`photos`: the teacher skips exact labels.")
    baseline: bool = Field(True, description="Also train the student alone, with the same budget, to compare.")


class Outpainting(Config):
    """The GAN inside an `oposs` teacher. It has that teacher's budget, unless it has steps of its own."""

    steps: int | None = Field(None, ge=1, le=10**7, description="Optimiser steps.")
    learning_rate: float = Field(1e-4, gt=0, le=1, description="Of the generator and its critic.")
    perceptual_encoder: str = Field("vgg19.tv_in1k", description="The timm model whose features ID-MRF compares.")
    pixel_weight: float = Field(1.0, ge=0, le=100, description="Weight of the L1 loss.")
    adversarial_weight: float = Field(0.1, ge=0, le=100, description="Weight of the Wasserstein loss.")
    mrf_weight: float = Field(0.01, ge=0, le=100, description="Weight of the ID-MRF loss.")
    segmentation_weight: float = Field(0.01, ge=0, le=100, description="Weight of a trained U-Net's cross-entropy.")
    gradient_penalty: float = Field(20.0, ge=0, le=1000, description="Weight of the critic's gradient penalty.")
    object_prediction: bool = Field(True, description="Guide the GAN with a network that predicts where plants are.")


class Compression(Config):
    """What is done to the finished student."""

    prune: float = Field(0.0, ge=0, le=0.9, description="Share of each layer's channels to remove.")
    retrain: float = Field(0.3, gt=0, le=10, description="Training after that, as a share of the student's budget.")
    int8: bool = Field(False, description="Quantise weights and activations to 8 bits.")
    most_loss: float = Field(0.02, ge=0, le=1, description="If both cost more of the validation score, the run fails.")


class Recipe(Config):
    """A whole run: teacher, distilled student and, for comparison, the student alone."""

    task: Task = Field(
        "segmentation", description="What the model labels: `segmentation` (pixels), `tiles` or `boxes`."
    )
    classes: list[str] = Field(min_length=2, max_length=255, description="Class names in id order, ground first.")
    input_size: tuple[Side, Side] = Field((640, 480), description="Width and height of the model's input.")
    tile_px: Side = Field(240, description="Tiles: the side of one, at the input size.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds weights and augmentation, but not the split.")
    teacher: Network | None = Field(None, description="Without one, the student learns alone.")
    student: Network
    refined: Network | None = Field(None, description="A last stage on the labels alone. It has the student's shape.")
    distillation: Distillation = Distillation()
    outpainting: Outpainting = Outpainting()
    compression: Compression = Compression()
    limited_view: LimitedView = Field("none", description="Blank the top (`fixed`) or a `random` part of each image.")
    crf: bool = Field(False, description="Also score the model with a dense CRF after it.")
    rehearse: bool = Field(False, description="Mix in the shipped rendered frames, to keep obstacles and people.")
    label_people: bool = Field(False, description="Let DETR and SAM label the people and objects in the photos.")
    folds: int = Field(1, ge=1, le=20, description="Cross-validate: test on each n-th image in turn.")
    test: bool = Field(False, description="Also score on the test images. Do so once, for final figures.")
    max_labels: int | None = Field(None, ge=1, description="Use this many training labels, and the rest as unlabelled.")
    max_steps: int | None = Field(None, ge=1, description="Cut every stage to this many steps, for a trial.")
    devices: int = Field(1, ge=1, le=64, description="GPUs, or CPU processes, on each machine.")
    machines: int = Field(1, ge=1, le=1024, description="Machines that run this command on one shared folder.")
    opset: int = Field(17, ge=13, le=17, description="ONNX opset.")
    training_data: str = Field("", description="Credit for the data, stored in the model.")
    licence: str = Field("", description="Licence of the weights, stored in the model.")

    @model_validator(mode="before")
    @classmethod
    def _refined_has_the_students_shape(cls, values: Any) -> Any:
        student, refined = (values.get(key) if isinstance(values, dict) else None for key in ("student", "refined"))
        if not (isinstance(student, dict) and isinstance(refined, dict)):
            return values
        return values | {"refined": {key: student[key] for key in Shape.model_fields if key in student} | refined}

    @model_validator(mode="after")
    def _fits(self) -> "Recipe":
        for spec in filter(None, (self.teacher, self.student, self.refined)):
            if _TASKS.get(spec.architecture, "segmentation") != self.task:
                raise ValueError(f"the architecture {spec.architecture} does not do the task {self.task}")
            for name in ("class_weights", "upright_weights"):
                if len(getattr(spec, name)) not in (0, len(self.classes)):
                    raise ValueError(f"{name} needs a weight for each of the {len(self.classes)} classes")
        if self.student.patch_stride > 1 and self.teacher and self.distillation.weight:
            raise ValueError("student.patch_stride needs a distillation.weight of 0")
        if self.student.architecture == "oposs" or (self.is_outpainting and self.limited_view == "none"):
            raise ValueError("oposs is a teacher, and needs limited_view")
        if self.task == "tiles" and any(side % self.tile_px for side in self.input_size):
            raise ValueError("input_size must be a multiple of tile_px")
        if self.tile_px % CELL_PX and any(spec and spec.whole_frame for spec in (self.teacher, self.student)):
            raise ValueError(f"whole_frame needs a tile_px that is a multiple of {CELL_PX}")
        if self.task != "segmentation" and (self.crf or self.rehearse or self.label_people):
            raise ValueError("crf, rehearse and label_people are for segmentation")
        if self.task != "boxes" and self.distillation.grad_cam_weight:
            raise ValueError("distillation.grad_cam_weight is for boxes")
        if self.label_people and "person" not in self.classes:
            raise ValueError("label_people needs the class person")
        return self

    @property
    def is_outpainting(self) -> bool:
        return self.teacher is not None and self.teacher.architecture == "oposs"

    def steps(self, spec: Network, images: int) -> int:
        wanted = math.ceil(spec.epochs * images / spec.batch_size) if spec.steps is None else spec.steps
        return min(wanted, self.max_steps or wanted)


def load_recipe(name: str, shipped: Path, dotted: Mapping[str, Any]) -> Recipe:
    """Read a recipe, with dotted keys on top. Its `base` may name a shipped one to start from."""
    path = named_file(name, shipped, ".yaml", "recipe")
    values = config.read_yaml(path)
    while base := values.pop("base", None):
        values = config.with_dotted(
            config.read_yaml(named_file(Path(str(base)).stem, shipped, ".yaml", "base recipe")), config.flatten(values)
        )
    return config.overridden(Recipe, values, dotted, path)
