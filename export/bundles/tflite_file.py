"""Write a calibrated graph as a fully int8 TFLite file, with the same ports as its ONNX twin."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hereabouts.device.network.graph import Conv, Graph

_Op, _Options = schema.BuiltinOperator, schema.BuiltinOptions
# The first version of each operator that takes int8 with a scale for each channel.
_VERSIONS = {_Op.ADD: 2, _Op.CONV_2D: 3, _Op.DEPTHWISE_CONV_2D: 3, _Op.PAD: 2, _Op.QUANTIZE: 1}
_TYPES = {
    "uint8": schema.TensorType.UINT8,
    "int8": schema.TensorType.INT8,
    "int32": schema.TensorType.INT32,
}


def tflite_file(graph: Graph) -> bytes:
    writer = _Writer(graph)
    inputs = [writer.activation(name, port=True) for name in graph.inputs]
    for name, port in zip(graph.inputs, inputs, strict=True):
        writer.operator(_Op.QUANTIZE, [port], writer.result(name))
    for layer in graph.layers:
        if isinstance(layer, Conv):
            writer.conv(layer)
        else:
            sources = [writer.index[source] for source in layer.sources]
            writer.operator(_Op.ADD, sources, writer.result(layer.name), schema.AddOptionsT())
    outputs = [writer.activation(name, port=True) for name in graph.outputs]
    for name, port in zip(graph.outputs, outputs, strict=True):
        writer.operator(_Op.QUANTIZE, [writer.index[name]], port)
    body = _table(
        schema.SubGraphT,
        tensors=writer.tensors,
        operators=writer.operators,
        inputs=inputs,
        outputs=outputs,
    )
    codes = [
        _table(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code, version=version)
        for code, version in _VERSIONS.items()
    ]
    model = _table(
        schema.ModelT, version=3, operatorCodes=codes, subgraphs=[body], buffers=writer.buffers
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _table(kind: type, **fields: Any) -> Any:
    table = kind()
    vars(table).update(fields)
    return table


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._scales, self._shapes = graph.scales, graph.shapes()
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.buffers = [schema.BufferT()]  # by convention the first is empty
        self.index: dict[str, int] = {}

    def activation(self, name: str, port: bool = False, margin: int = 0) -> int:
        """Add a tensor. Ports are unsigned, as in ONNX; what lies between them is signed."""
        step, zero = self._scales[name]
        height, width, channels = self._shapes[name]
        shape = (1, height + 2 * margin, width + 2 * margin, channels)
        if port:
            return self._tensor(name, shape, "uint8", [step], zero)
        return self._tensor(f"{name}/{len(self.tensors)}", shape, "int8", [step], zero - 128)

    def result(self, name: str) -> int:
        self.index[name] = self.activation(name)
        return self.index[name]

    def operator(self, code: int, inputs: list[int], output: int, options: Any = None) -> None:
        kind = getattr(_Options, type(options).__name__[:-1]) if options else _Options.NONE
        operator = _table(
            schema.OperatorT,
            opcodeIndex=list(_VERSIONS).index(code),
            inputs=inputs,
            outputs=[output],
            builtinOptionsType=kind,
            builtinOptions=options,
        )
        self.operators.append(operator)

    def conv(self, layer: Conv) -> None:
        source, padding = self.index[layer.source], schema.Padding.SAME
        if layer.stride > 1:  # SAME would pad only below and to the right
            margin = layer.weight.shape[-1] // 2
            padded = self.activation(layer.source, margin=margin)
            amounts = np.array([[0, 0], [margin] * 2, [margin] * 2, [0, 0]], np.int32)
            self.operator(_Op.PAD, [source, self._constant(amounts, [])], padded)
            source, padding = padded, schema.Padding.VALID
        source_step = self._scales[layer.source][0]
        weight, bias, steps = layer.quantised(source_step)
        shared = {"padding": padding, "strideW": layer.stride, "strideH": layer.stride}
        if layer.depthwise:
            code, weights = (
                _Op.DEPTHWISE_CONV_2D,
                self._constant(weight.transpose(1, 2, 3, 0), steps, 3),
            )
            options = _table(schema.DepthwiseConv2DOptionsT, depthMultiplier=1, **shared)
        else:
            code, weights = _Op.CONV_2D, self._constant(weight.transpose(0, 2, 3, 1), steps)
            options = _table(schema.Conv2DOptionsT, **shared)
        biases = self._constant(bias, steps * np.float32(source_step))
        self.operator(code, [source, weights, biases], self.result(layer.name), options)

    def _constant(self, values: Any, steps: Any, axis: int = 0) -> int:
        name = f"constant/{len(self.tensors)}"
        index = self._tensor(name, values.shape, values.dtype.name, steps, 0, axis)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(_table(schema.BufferT, data=np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def _tensor(
        self, name: str, shape: tuple[int, ...], dtype: str, steps: Any, zero: int, axis: int = 0
    ) -> int:
        tensor = _table(schema.TensorT, name=name, shape=list(shape), type=_TYPES[dtype])
        if len(steps):
            tensor.quantization = _table(
                schema.QuantizationParametersT,
                scale=np.asarray(steps, np.float32),
                zeroPoint=np.full(len(steps), zero, np.int64),
                quantizedDimension=axis,
            )
        self.tensors.append(tensor)
        return len(self.tensors) - 1
