"""Write a graph as ONNX: int8 in the quantise-dequantise form if it has scales, else float."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from hereabouts.device.network.graph import GREY, IMAGE, Conv, Graph


def onnx_file(graph: Graph) -> bytes:
    writer = _Writer(graph)
    for name in graph.inputs:
        planar = writer.node("Transpose", [name], f"{name}/planar", perm=[0, 3, 1, 2])
        writer.publish(name, planar)
    for layer in graph.layers:
        sources = [writer.real[source] for source in layer.sources]
        if isinstance(layer, Conv):
            result = writer.conv(layer, *sources)
        else:
            result = writer.node("Add", sources, f"{layer.name}/sum")
        if graph.scales:
            scale = writer.scale(layer.name)
            result = writer.node("QuantizeLinear", [result, *scale], f"{layer.name}/bytes")
        writer.publish(layer.name, result)
    for name in graph.outputs:
        writer.node("Transpose", [writer.stored[name]], name, perm=[0, 2, 3, 1])
    shapes = graph.shapes()

    def port(name: str) -> Any:
        kind = TensorProto.UINT8 if graph.scales or name == IMAGE else TensorProto.FLOAT
        return helper.make_tensor_value_info(name, kind, [1, *shapes[name]])

    body = helper.make_graph(
        writer.nodes,
        "hereabouts",
        [port(name) for name in graph.inputs],
        [port(name) for name in graph.outputs],
        list(writer.constants.values()),
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(body, opset_imports=opsets, ir_version=8).SerializeToString()


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._scales = graph.scales or {IMAGE: (1.0, GREY)}
        self.nodes: list[Any] = []
        self.constants: dict[str, Any] = {}
        self._read = {source for layer in graph.layers for source in layer.sources}
        self.stored: dict[str, str] = {}  # each tensor as it is kept
        self.real: dict[str, str] = {}  # and as the next layers read it

    def node(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, name: str, value: Any) -> str:
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def scale(self, name: str) -> list[str]:
        step, zero = self._scales[name]
        return [
            self.constant(f"{name}/step", np.float32(step)),
            self.constant(f"{name}/zero", np.uint8(zero)),
        ]

    def publish(self, name: str, stored: str) -> None:
        self.stored[name] = self.real[name] = stored
        if name in self._scales and name in self._read:  # the runtime would run an unread one too
            inputs = [stored, *self.scale(name)]
            self.real[name] = self.node("DequantizeLinear", inputs, f"{name}/real")

    def conv(self, layer: Conv, source: str) -> str:
        name = layer.name
        if name in self._scales:
            source_step = self._scales[layer.source][0]
            weight, bias, steps = layer.quantised(source_step)
            parameters = [
                self._dequantised(f"{name}/weight", weight, steps),
                self._dequantised(f"{name}/bias", bias, steps * np.float32(source_step)),
            ]
        else:
            parameters = [
                self.constant(f"{name}/weight", layer.weight),
                self.constant(f"{name}/bias", layer.bias),
            ]
        result = self.node(
            "Conv",
            [source, *parameters],
            f"{name}/sum",
            strides=[layer.stride] * 2,
            pads=[layer.weight.shape[-1] // 2] * 4,
            group=len(layer.bias) if layer.depthwise else 1,
        )
        # The bytes of a rectified layer start at zero, so quantising them is the ReLU.
        if layer.relu and name not in self._scales:
            return self.node("Relu", [result], f"{name}/relu")
        return result

    def _dequantised(self, name: str, values: Any, steps: Any) -> str:
        zeros = np.zeros(len(steps), values.dtype)
        parts = {"": values, "/steps": steps, "/zeros": zeros}
        inputs = [self.constant(name + suffix, part) for suffix, part in parts.items()]
        return self.node("DequantizeLinear", inputs, f"{name}/real", axis=0)
