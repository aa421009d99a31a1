"""What the networks share. Each takes N×H×W×3 uint8 RGB and returns `Outputs`, so any teacher meets any student."""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_core.errors import InputError


class Outputs(NamedTuple):
    """N×classes×h×w scores, and the last feature maps of the encoder and of the decoder.

    `extra` holds edge scores, box corners or the scores of overlapping tiles, where a network has them.
    """

    scores: Tensor
    mid: Tensor
    last: Tensor
    extra: Tensor | None = None


def normalise(rgb: Tensor) -> Tensor:
    return (rgb.permute(0, 3, 1, 2).float() - 115.0) * (1 / 58.0)  # ImageNet's mean and spread.


def blanked(rgb: Tensor) -> Tensor:
    """Return N×1×H×W, with 1 where a limited view has left a pixel exactly black."""
    return (rgb.float().sum(3)[:, None] == 0).float()


def conv(inputs: int, outputs: int, kernel: int = 1, groups: int = 1, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def scaled_like(features: Tensor, other: Tensor) -> Tensor:
    if features.shape[2:] == other.shape[2:]:
        return features
    return functional.interpolate(features, [int(side) for side in other.shape[2:]], mode="bilinear")


class _Fp32Conv(nn.Conv2d):
    """On a CPU, the backward pass of a wide or strided depthwise convolution is many times slower in bf16."""

    def forward(self, features: Tensor) -> Tensor:
        if not self.training or features.device.type != "cpu":
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


class Encoder(nn.Module):
    """A timm backbone that returns up to its last four feature maps, finest first.

    A transformer's maps come from four of its depths, all with one cell for every 16 pixels.
    """

    def __init__(self, name: str, pretrained: bool, output_stride: int = 32, whole: bool = False) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise InputError(f"timm has no encoder named {name}.")
        self.is_transformer = name.startswith(("vit_", "deit"))
        options = {"dynamic_img_size": True, "out_indices": (-10, -7, -4, -1)} if self.is_transformer else {}
        options |= {"output_stride": output_stride} if output_stride != 32 and not self.is_transformer else {}
        try:
            backbone = timm.create_model(name, pretrained=pretrained, features_only=True, **options)
        except Exception as error:  # The hub's errors share no narrower base.
            raise InputError(
                f"Cannot load the encoder {name}: {str(error).strip().splitlines()[0]} "
                "Set another encoder, or pretrained=false."
            ) from error
        for layer in backbone.modules():
            if type(layer) is nn.Conv2d and layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] == 5):
                layer.__class__ = _Fp32Conv
            if hasattr(layer, "fused_attn"):
                layer.fused_attn = torch.cuda.is_available()  # On a CPU, plain products take half the time.
        self.backbone = backbone
        self.channels: list[int] = backbone.feature_info.channels()[-4:]
        if name.startswith("mobilenet") and not whole:
            # The last block only widens the features for ImageNet's 1000 classes.
            self.channels[-1] = backbone.blocks[-1][0].conv.in_channels
            backbone.blocks[-1] = nn.Identity()
        if self.is_transformer:
            backbone.norm = True

    def forward(self, image: Tensor) -> list[Tensor]:
        if self.is_transformer:
            size = self._transformer_size(image)
            image = image if list(image.shape[2:]) == size else functional.interpolate(image, size, mode="bilinear")
        features: list[Tensor] = self.backbone(image)
        return features[-4:]

    def fix_size(self, image: Tensor) -> None:
        """Resample a transformer's position codes for one size of image, since ONNX cannot."""
        if self.is_transformer:
            self.backbone.model.set_input_size(self._transformer_size(image))

    def _transformer_size(self, image: Tensor) -> list[int]:
        patch_px = self.backbone.model.patch_embed.patch_size[0]
        return [max(1, round(int(side) / 16)) * patch_px for side in image.shape[2:]]
