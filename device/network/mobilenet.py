"""MobileNetV4-Conv-Small, built from timm's weights file without PyTorch."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from hereabouts.device.network.graph import GREY, IMAGE, Add, Conv, Graph, Layer
from hereabouts.models.arrays import Floats, Size

_MEAN_RGB = np.array([0.485, 0.456, 0.406]) * 255
_STD_RGB = np.array([0.229, 0.224, 0.225]) * 255
_BATCH_NORM_EPS = 1e-5
_BLOCKS_IN_STAGE = (2, 2, 6, 6, 1)
_HALVING = ("conv_stem", "blocks.0.0", "blocks.1.0", "blocks.2.0.dw_mid", "blocks.3.0.dw_mid")
# The parts of an inverted bottleneck, in order, and whether a ReLU follows.
_PARTS = {"dw_start": False, "pw_exp": True, "dw_mid": True, "pw_proj": False}


def mobilenet(weights_file: Path, size: Size) -> Graph:
    """Return the convolutions, taking `image`: B, G, R and one unused channel.

    Blocks are named as in timm: "blocks.1.1" ends stride 8, "blocks.2.5" stride 16,
    and "blocks.3.5" and the wide "blocks.4.0" stride 32.
    """
    weights = load_file(weights_file)

    def conv(name: str, source: str, relu: bool) -> Conv:
        norm = f"{name}.bn1" if f"{name}.bn1.bias" in weights else f"{name}.bn"
        weight, bias = _folded(weights, f"{name}.conv", norm)
        return Conv(name, source, weight, bias, 1 + (name in _HALVING), ".dw_" in name, relu)

    weight, bias = _folded(weights, "conv_stem", "bn1")
    weight = weight / _STD_RGB[:, None, None]
    bias = bias + weight.sum((2, 3)) @ (GREY - _MEAN_RGB)
    # Int8 kernels are quicker on four channels than on three.
    weight = np.pad(weight[:, ::-1], [(0, 0), (0, 1), (0, 0), (0, 0)]).astype(np.float32)
    layers: list[Layer] = [Conv("conv_stem", IMAGE, weight, bias.astype(np.float32), 2, relu=True)]
    for stage, count in enumerate(_BLOCKS_IN_STAGE):
        for index in range(count):
            block, entry = f"blocks.{stage}.{index}", layers[-1].name
            if f"{block}.conv.weight" in weights:
                layers.append(conv(block, entry, relu=True))
                continue
            for part, relu in _PARTS.items():
                if f"{block}.{part}.conv.weight" in weights:
                    layers.append(conv(f"{block}.{part}", layers[-1].name, relu))
            if index > 0:
                layers.append(Add(block, (entry, layers[-1].name)))
    return Graph({IMAGE: (size[1], size[0], 4)}, tuple(layers), (layers[-1].name,))


def _folded(weights: dict[str, Floats], conv: str, norm: str) -> tuple[Floats, Floats]:
    """Return the weight and bias of a convolution with its batch norm folded in."""
    gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _BATCH_NORM_EPS)
    bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
    return weights[f"{conv}.weight"] * gain[:, None, None, None], bias
