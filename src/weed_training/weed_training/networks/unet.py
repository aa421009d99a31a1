"""The plain U-Net, and KDOSS-Net's student SSWO-Net, which is a lighter one."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_training.networks.parts import Outputs, blanked, conv, normalise, scaled_like

LEVELS = 5
EXPANSION = 6


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv(inputs, outputs, 3), conv(outputs, outputs, 3))


class _InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        wide = inputs * EXPANSION
        self.expand = nn.Sequential(conv(inputs, wide), conv(wide, wide, 3, groups=wide))
        self.project = conv(wide, outputs)[:2]

    def finish(self, features: Tensor, expanded: Tensor) -> Tensor:
        """Each block doubles the channels, so the shortcut carries its input twice."""
        projected: Tensor = self.project(expanded)
        return projected + torch.cat([features, features], 1)


class UNet(nn.Module):
    """`light` makes it SSWO-Net, whose `mid` is its last block's expanded features.

    With `sees_blank`, a fourth input channel marks the pixels outside the view.
    """

    def __init__(self, width: int, classes: int, light: bool = False, sees_blank: bool = False) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(width << level for level in range(LEVELS)))
        self.light, self.sees_blank = light, sees_blank
        self.first = _double(3 + sees_blank, width)
        self.downs = nn.ModuleList((_InvertedResidual if light else _double)(*pair) for pair in pairs)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for narrow, wide in pairs[::-1])
        self.merges = nn.ModuleList(
            conv(wide, narrow, 3) if light else _double(wide, narrow) for narrow, wide in pairs[::-1]
        )
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, rgb: Tensor) -> Outputs:
        image = normalise(rgb)
        skips = [self.first(torch.cat([image, blanked(rgb)], 1) if self.sees_blank else image)]
        for down in self.downs:
            features = functional.max_pool2d(skips[-1], 2)
            mid = down.expand(features) if isinstance(down, _InvertedResidual) else down(features)
            skips.append(down.finish(features, mid) if isinstance(down, _InvertedResidual) else mid)
        features = skips.pop()
        for up, merge, skip in zip(self.ups, self.merges, reversed(skips), strict=True):
            features = merge(torch.cat([skip, scaled_like(up(features), skip)], 1))
        return Outputs(self.head(features), mid, features)
