"""A classifier of tiles. It takes all the tiles of a frame at once."""

import torch
from torch import Tensor, nn

from weed_training.networks.parts import Encoder, Outputs, conv, normalise
from weed_training.recipe import Network


def _tiles(planes: Tensor, rows: int, columns: int) -> Tensor:
    channels, height, width = int(planes.shape[1]), int(planes.shape[2]) // rows, int(planes.shape[3]) // columns
    tiles = planes.reshape(-1, channels, rows, height, columns, width).permute(0, 2, 4, 1, 3, 5)
    return tiles.reshape(-1, channels, height, width)


class TileNet(nn.Module):
    """With `whole_frame`, the features are cut into tiles and not the image, so each tile knows its surroundings."""

    def __init__(self, spec: Network, classes: int, tile_px: int) -> None:
        super().__init__()
        self.tile_px, self.encoder = tile_px, Encoder(spec.encoder, spec.pretrained)
        channels = self.encoder.channels[-1]
        self.context = conv(channels, spec.width, 3) if spec.whole_frame else None
        self.head = nn.Conv2d(spec.width if spec.whole_frame else channels, classes, 1)

    def forward(self, rgb: Tensor) -> Outputs:
        """The scores have one cell for each tile."""
        image = normalise(rgb)
        rows, columns = (int(length) // self.tile_px for length in image.shape[2:])
        if self.context:
            mid = _tiles(self.context(self.encoder(image)[-1]), rows, columns)
            last = mid.mean((2, 3), keepdim=True) + mid.amax((2, 3), keepdim=True) / 2
        else:
            tiles = _tiles(image, rows, columns)
            mid = self.encoder(tiles.contiguous(memory_format=torch.channels_last) if self.training else tiles)[-1]
            last = mid.mean((2, 3), keepdim=True)
        return Outputs(
            self.head(last).reshape(-1, rows, columns, self.head.out_channels).permute(0, 3, 1, 2), mid, last
        )
