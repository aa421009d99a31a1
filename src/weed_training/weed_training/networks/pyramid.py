"""PSPNet, and PSPEdgeWeedNet, which adds an edge branch to it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_training.networks.parts import Encoder, Outputs, conv, normalise, scaled_like
from weed_training.recipe import Network

BINS = (1, 2, 3, 6)


def _pool(features: Tensor, bins: int) -> Tensor:
    """Average into bins × bins windows of one size. ONNX has no adaptive pooling."""
    sides = [int(side) for side in features.shape[2:]]
    strides = [max(1, side // bins) for side in sides]
    kernel = [side - (min(bins, side) - 1) * stride for side, stride in zip(sides, strides, strict=True)]
    return functional.avg_pool2d(features, kernel, strides)


class PspNet(nn.Module):
    def __init__(self, spec: Network, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder(spec.encoder, spec.pretrained, spec.output_stride)
        channels, edges = self.encoder.channels[-1], spec.architecture == "psp-edge"
        part = channels // len(BINS)
        self.pyramid = nn.ModuleList(nn.Sequential(nn.Conv2d(channels, part, 1), nn.ReLU()) for _ in BINS)
        # PSPEdgeWeedNet's parameter count implies a 1×1 fusion.
        self.fuse = conv(channels + part * len(BINS), spec.width, 1 if edges else 3)
        self.edge = nn.Sequential(conv(spec.width, 32, 3), nn.Conv2d(32, 1, 1)) if edges else None
        self.head = nn.Conv2d(spec.width + edges, classes, 1)

    def forward(self, rgb: Tensor) -> Outputs:
        image = normalise(rgb)
        mid = self.encoder(image)[-1]
        context = [scaled_like(branch(_pool(mid, bins)), mid) for branch, bins in zip(self.pyramid, BINS, strict=True)]
        last = self.fuse(torch.cat([mid, *context], 1))
        if self.edge is None:
            return Outputs(scaled_like(self.head(last), image), mid, last)
        edges = self.edge(last)
        scores = self.head(torch.cat([last, edges.sigmoid()], 1))
        return Outputs(scaled_like(scores, image), mid, last, scaled_like(edges, image))
