"""Choose the int8 form of a graph, once, for every file format."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from hereabouts.device.network.graph import GREY, IMAGE, Conv, Graph
from hereabouts.device.network.onnx_file import onnx_file
from hereabouts.models.arrays import Floats
from hereabouts.models.backends import open_backend
from hereabouts.models.network import Network


def calibrated(graph: Graph, samples: Iterable[Mapping[str, Floats]]) -> Graph:
    """Return the graph with scales and biases that suit int8 on inputs like these."""
    every = float_network(graph.giving(*(layer.name for layer in graph.layers)))
    seen = defaultdict(list)
    for inputs in samples:
        for name, values in {**inputs, **every.run(inputs)}.items():
            seen[name].append((values.min(), values.max(), *values.mean((0, 1))))
    # A sample's usual extremes: clipping the rarest peaks costs less than coarser steps.
    usual = {name: np.mean(rows, axis=0, dtype=float) for name, rows in seen.items()}
    scales = {name: scale_for(row[0], row[1]) for name, row in usual.items()}
    means = {name: row[2:] for name, row in usual.items()}
    if IMAGE in scales:
        scales[IMAGE], means[IMAGE] = (1.0, GREY), means[IMAGE] - GREY
    layers = tuple(
        _unbiased(layer, scales[layer.source][0], means[layer.source])
        if isinstance(layer, Conv)
        else layer
        for layer in graph.layers
    )
    return replace(graph, layers=layers, scales=scales)


def _unbiased(layer: Conv, source_step: float, source_means: Floats) -> Conv:
    """Note the shift in the layer's mean output that rounding its weights causes."""
    weight, _, steps = layer.quantised(source_step)
    error = (weight * steps[:, None, None, None] - layer.weight).sum((2, 3))
    shift = error[:, 0] * source_means if layer.depthwise else error @ source_means
    return structs.replace(layer, rounding_shift=shift.astype(np.float32))


def scale_for(low: float, high: float) -> tuple[float, int]:
    """Return the step and zero of bytes that span a range, and 0."""
    low, high = min(float(low), 0.0), max(float(high), 1e-6)
    step = float(np.float32((high - low) / 255))
    return step, round(-low / step)


def float_network(graph: Graph) -> Network:
    return Network(open_backend("onnx", onnx_file(replace(graph, scales={}))), {})


def int8_network(graph: Graph) -> Network:
    return Network(open_backend("onnx", onnx_file(graph)), graph.scales)
