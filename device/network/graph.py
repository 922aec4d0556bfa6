"""A network as plain layers, from which every file format is written."""

from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.network import Scales

IMAGE = "image"  # an input of this name is always bytes, less `GREY`
GREY = 114  # the pixel value that the network takes as zero, and pads with

Shape = tuple[int, int, int]  # height, width, channels


class Conv(msgspec.Struct, frozen=True, tag=True):
    """A square convolution, zero-padded by half its kernel. 1x1, it is a linear layer."""

    name: str
    source: str
    weight: np.ndarray  # (out, in, k, k), or (out, 1, k, k) when depthwise
    bias: np.ndarray  # (out,)
    stride: int = 1
    depthwise: bool = False
    relu: bool = False
    rounding_shift: np.ndarray | None = None  # (out,), taken off the int8 form's bias

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def quantised(self, source_step: float) -> tuple[Ints, Ints, Floats]:
        """Return int8 weights, int32 biases, and the weights' step for each output channel."""
        # x86 processors without VNNI add the products of two neighbouring input channels in
        # 16 bits. Keeping each pair's sum within a byte gives one answer on every processor.
        pairs = np.add.reduceat(self.weight, np.arange(0, self.weight.shape[1], 2), axis=1)
        largest = np.maximum(np.abs(self.weight).max((1, 2, 3)), np.abs(pairs).max((1, 2, 3)))
        steps = np.maximum(largest / 127, 1e-12)
        # A channel with next to no weights must still fit its bias in 32 bits.
        steps = np.maximum(steps, np.abs(self.bias) / source_step / 2**30).astype(np.float32)
        weight = np.round(self.weight / steps[:, None, None, None]).astype(np.int8)
        bias = self.bias if self.rounding_shift is None else self.bias - self.rounding_shift
        return weight, np.round(bias / (steps * source_step)).astype(np.int32), steps


class Add(msgspec.Struct, frozen=True, tag=True):
    name: str
    sources: tuple[str, str]


Layer = Conv | Add


@dataclass(frozen=True)
class Graph:
    """Inputs and outputs are (1, height, width, channels). A layer's output takes its name."""

    inputs: dict[str, Shape]
    layers: tuple[Layer, ...]
    outputs: tuple[str, ...]
    scales: Scales = field(default_factory=dict)  # of every tensor, once calibrated

    def giving(self, *outputs: str) -> "Graph":
        """Return the part of the graph that these outputs need."""
        needed, kept = set(outputs), []
        for layer in reversed(self.layers):
            if layer.name in needed:
                needed.update(layer.sources)
                kept.append(layer)
        return replace(self, layers=tuple(reversed(kept)), outputs=outputs)

    def shapes(self) -> dict[str, Shape]:
        shapes = dict(self.inputs)
        for layer in self.layers:
            height, width, channels = shapes[layer.sources[0]]
            if isinstance(layer, Conv):
                height, width = -(-height // layer.stride), -(-width // layer.stride)
                channels = len(layer.bias)
            shapes[layer.name] = (height, width, channels)
        return shapes


def pack_graph(graph: Graph) -> bytes:
    arrays: dict[str, Floats] = {}

    def by_number(array: Floats) -> str:
        arrays[key := str(len(arrays))] = array.astype(np.float32)
        return key

    outline = msgspec.json.encode(graph, enc_hook=by_number)
    return pack_arrays({"outline": np.frombuffer(outline, np.uint8), **arrays})


def unpack_graph(part: bytes) -> Graph:
    arrays = unpack_arrays(part)
    outline = arrays["outline"].tobytes()
    return msgspec.json.decode(outline, type=Graph, dec_hook=lambda _, key: arrays[key])


def linear(name: str, source: str, weight: Floats, bias: Floats, relu: bool = False) -> Conv:
    """Return a layer that multiplies each position by an (out, in) matrix."""
    return Conv(
        name, source, weight.astype(np.float32)[..., None, None], bias.astype(np.float32), relu=relu
    )
