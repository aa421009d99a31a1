"""Writes a network as one ONNX file, and checks that file against torch."""

import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_core.images import Pixels
from weed_perception import Segmenter
from weed_perception.model_info import METADATA_KEY, ModelInfo
from weed_training.network import PATCH_PX, SegNet, pack

OPSET = 17
IR_VERSION = 8  # The newest that JetPack 6 loads.


class _Masker(nn.Module):
    """Picks classes before it unpacks the patches, so that only one byte a pixel is moved."""

    def __init__(self, network: SegNet, size: tuple[int, int]) -> None:
        super().__init__()
        self.network, self.size = network, size

    def forward(self, rgb: Tensor) -> Tensor:
        width, height = self.size
        features = self.network.patch_features(rgb)
        weight, bias = (
            value.detach().unflatten(0, (self.network.classes, -1)) for value in self.network.head_parameters()
        )
        # Scores relative to class 0 spare one convolution, and comparing whole planes is twice as fast as ArgMax.
        best, ids = torch.zeros(()), None
        for index in range(1, self.network.classes):
            score = functional.conv2d(features, weight[index] - weight[0], bias[index] - bias[0])
            leads = (score > best).to(torch.uint8) * torch.tensor(index, dtype=torch.uint8)
            best, ids = torch.maximum(best, score), leads if ids is None else torch.maximum(ids, leads)
        assert ids is not None
        # Two transposes of one axis each take ONNX Runtime's fast path; a single general one does not.
        rows = ids.reshape(PATCH_PX, PATCH_PX, -1).transpose(1, 2).reshape(PATCH_PX, height // PATCH_PX, width)
        return rows.transpose(0, 1).reshape(1, height, width)


def write_onnx(module: nn.Module, example: Pixels, path: Path, output_name: str) -> None:
    """Export a module that takes one 1×H×W×3 uint8 image."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The size is fixed, so tracing through shape tests is intended.
        torch.onnx.export(
            module.eval(),
            (torch.tensor(example[None]),),
            path,
            input_names=["image"],
            output_names=[output_name],
            opset_version=OPSET,
            dynamo=False,
        )


def export(network: SegNet, info: ModelInfo, example: Pixels, path: Path) -> None:
    """Write `network` at the size of `example`, an image on which the file must agree with torch."""
    partial = path.with_suffix(".partial")
    write_onnx(_Masker(network, (example.shape[1], example.shape[0])), example, partial, "mask")
    model = onnx.load(partial, format="protobuf")
    model.ir_version = IR_VERSION
    onnx.helper.set_model_props(model, {METADATA_KEY: info.model_dump_json(exclude={"mean", "std"})})
    onnx.save(model, partial, format="protobuf")
    with torch.no_grad():
        expected = network(torch.tensor(example[None])).argmax(1)
    agreement = (pack(torch.tensor(Segmenter(partial)(example)[None])) == expected).float().mean()
    if agreement < 0.999:
        raise RuntimeError(f"{partial} agrees with torch on only {agreement:.2%} of the pixels.")
    partial.replace(path)
