"""KDOSS-Net's teacher, OPOSS-Net: predict where plants are, paint what the view lacks, and segment the result."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import spectral_norm

from weed_training.networks.parts import Outputs, blanked, normalise, scaled_like
from weed_training.networks.unet import UNet


class _Gated(nn.Module):
    """A convolution that learns a soft mask for each of its outputs."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, 2 * outputs, 3, stride, dilation, dilation)

    def forward(self, features: Tensor) -> Tensor:
        values, gates = self.conv(features).chunk(2, 1)
        return functional.elu(values) * gates.sigmoid()


class Outpainter(nn.Module):
    """A U-Net of gated convolutions with a dilated neck. `objects`, which stays frozen, guides it."""

    def __init__(self, width: int, objects: UNet | None) -> None:
        super().__init__()
        self.objects = objects.requires_grad_(False).eval() if objects else None
        pairs = list(itertools.pairwise(width << level for level in range(4)))
        self.first = _Gated(4 + bool(objects), width)
        self.downs = nn.ModuleList(nn.Sequential(_Gated(a, b, stride=2), _Gated(b, b)) for a, b in pairs)
        self.neck = nn.Sequential(*(_Gated(8 * width, 8 * width, dilation=step) for step in (2, 4, 8, 16)))
        self.ups = nn.ModuleList(_Gated(wide, narrow) for narrow, wide in pairs[::-1])
        self.merges = nn.ModuleList(_Gated(wide, narrow) for narrow, wide in pairs[::-1])
        self.head = nn.Conv2d(width, 3, 1)

    def forward(self, rgb: Tensor) -> Tensor:
        """Return N×H×W×3 floats in 0–255, in which only the blanked pixels have changed."""
        blank = blanked(rgb)
        guides = [self.objects(rgb).scores.softmax(1)[:, 1:]] if self.objects else []
        skips = [self.first(torch.cat([normalise(rgb) * (1 - blank), blank, *guides], 1))]
        for down in self.downs:
            skips.append(down(skips[-1]))
        features = self.neck(skips.pop())
        for up, merge, skip in zip(self.ups, self.merges, reversed(skips), strict=True):
            features = merge(torch.cat([skip, up(scaled_like(features, skip))], 1))
        logits = self.head(features).float()
        shades = logits.sigmoid()
        if self.training:  # The critic's first lessons drive the sigmoid flat, so the gradient goes round it.
            shades = shades.detach() + (logits - logits.detach()) / 4
        painted: Tensor = 255 * shades * blank
        return rgb.float() + painted.permute(0, 2, 3, 1)


def critic(width: int) -> nn.Sequential:
    """SN-PatchGAN: scores each patch of an image that is stacked on its blank mask."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise((4, width, 2 * width, 4 * width, 4 * width, 4 * width)):
        layers += spectral_norm(nn.Conv2d(inputs, outputs, 5, 2, 2)), nn.LeakyReLU(0.2)
    return nn.Sequential(*layers[:-1])


class Oposs(nn.Module):
    def __init__(self, outpainter: Outpainter, segmenter: UNet) -> None:
        super().__init__()
        self.outpainter, self.segmenter = outpainter.requires_grad_(False).eval(), segmenter

    def forward(self, rgb: Tensor) -> Outputs:
        outputs: Outputs = self.segmenter(self.outpainter(rgb))
        return outputs
