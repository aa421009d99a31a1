"""The settings of a training run."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from weed_core.config import Config

Side = Annotated[int, Field(ge=64, le=4096, multiple_of=8)]


class Network(Config):
    """One network and its training budget."""

    encoder: str = Field(description="A timm model name.")
    pretrained: bool = Field(True, description="Start from the encoder's ImageNet weights, from Hugging Face.")
    half_resolution_context: bool = Field(False, description="Give the encoder the image at half size.")
    width: int = Field(32, ge=8, le=512, description="Channels of the decoder.")
    detail_width: int = Field(32, ge=8, le=512, description="Channels of the detail branch.")
    pixel_gate: bool = Field(False, description="Add a learned colour threshold per pixel, for very small plants.")
    head_slopes: bool = Field(False, description="Learn shared slopes across each patch, for smoother edges.")
    dense_decoder: bool = Field(False, description="Merge scales with full 3×3 convolutions, not separable ones.")
    balance: float = Field(
        0.0, ge=0, le=1, description="On rendered frames, weigh a pixel by its class's area to minus this power."
    )
    crop_size: tuple[Side, Side] = Field((320, 320), description="Width and height of the training crops.")
    batch_size: int = Field(8, ge=2, le=1024, description="Crops a step, shared evenly among the data sets.")
    any_colour: bool = Field(False, description="Shuffle the colour channels, for scenes in which hue means nothing.")
    steps: int = Field(ge=1, le=10**7, description="Optimiser steps.")
    learning_rate: float = Field(2e-3, gt=0, le=1, description="Peak rate of AdamW in the decoder.")
    encoder_rate_factor: float = Field(0.1, ge=0, le=1, description="The encoder's share of that rate.")

    @model_validator(mode="after")
    def _gate_fits(self) -> "Network":
        if self.pixel_gate and not self.half_resolution_context:
            raise ValueError("pixel_gate needs half_resolution_context")
        return self


class Distillation(Config):
    """Soft-target distillation."""

    weight: float = Field(1.0, ge=0, le=100, description="Weight of the teacher's soft targets beside the labels.")
    temperature: float = Field(2.0, ge=1, le=20, description="Softens both networks' class probabilities.")
    data: Literal["photos", "all"] = Field("all", description="What the teacher learns from and teaches on.")
    baseline: bool = Field(True, description="Also train the student alone, with the same budget, to compare.")


class Recipe(Config):
    """A whole run: teacher, distilled student and, for comparison, the student alone."""

    task: Literal["segmentation"] = Field("segmentation", description="What the model does.")
    classes: list[str] = Field(min_length=2, max_length=255, description="Class names in id order, ground first.")
    input_size: tuple[Side, Side] = Field((640, 480), description="Width and height of the model's input.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds weights and augmentation.")
    teacher: Network
    student: Network
    refined: Network | None = Field(None, description="A last stage, from the distilled weights, on the labels alone.")
    distillation: Distillation = Distillation()
    training_data: str = Field("", description="Credit for the data, stored in the model.")
    licence: str = Field("", description="Licence of the weights, stored in the model.")
