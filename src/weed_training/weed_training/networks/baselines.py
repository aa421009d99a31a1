"""The networks that the papers compare with, from segmentation_models.pytorch and torchvision."""

from torch import Tensor, nn
from torchvision.models.segmentation.lraspp import LRASPPHead

from weed_core.errors import InputError
from weed_training.networks.parts import Encoder, Outputs, normalise, scaled_like
from weed_training.recipe import Network

_LIBRARY_NAMES = {"unet++": "unetplusplus", "deeplabv3+": "deeplabv3plus"}


class LibraryNet(nn.Module):
    def __init__(self, spec: Network, classes: int) -> None:
        import segmentation_models_pytorch

        super().__init__()
        name, weights = (
            _LIBRARY_NAMES.get(spec.architecture, spec.architecture),
            "imagenet" if spec.pretrained else None,
        )
        try:
            model = segmentation_models_pytorch.create_model(name, f"tu-{spec.encoder}", weights, classes=classes)
        except Exception as error:  # The hub's errors share no narrower base.
            raise InputError(f"Cannot build {spec.architecture} on {spec.encoder}: {error}") from error
        self.encoder, self.decoder, self.head = model.encoder, model.decoder, model.segmentation_head

    def forward(self, rgb: Tensor) -> Outputs:
        image = normalise(rgb)
        height, width = (int(side) for side in image.shape[2:])
        features = self.encoder(nn.functional.pad(image, (0, -width % 32, 0, -height % 32)))
        last = self.decoder(features)
        return Outputs(self.head(last)[..., :height, :width], features[-1], last)


class Lraspp(nn.Module):
    """torchvision's LR-ASPP head, on timm's weights for the same MobileNetV3-Large."""

    def __init__(self, spec: Network, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder(spec.encoder or "mobilenetv3_large_100.ra_in1k", spec.pretrained, 16, whole=True)
        self.head = LRASPPHead(self.encoder.channels[1], self.encoder.channels[-1], classes, 128)

    def forward(self, rgb: Tensor) -> Outputs:
        image = normalise(rgb)
        _, low, _, high = self.encoder(image)
        return Outputs(scaled_like(self.head({"low": low, "high": high}), image), high, low)
