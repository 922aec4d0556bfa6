"""ONNX Runtime, on TensorRT or CUDA where the installed build has them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from hereabouts.models.backends.base import Tensor
from hereabouts.models.errors import HereaboutsError

_PREFERRED = ("TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider")
# The keys with which a model makes the runtime open another file: for a tensor, or for a compiled
# graph. A string follows its length, which ends in a zero byte if written longer than need be.
_EXTERNAL_DATA = (b"\x08location", b"\x00location", b"ep_cache_context")


class OnnxBackend:
    def __init__(self, model: bytes, threads: int) -> None:
        if any(key in model for key in _EXTERNAL_DATA):
            raise HereaboutsError("The model keeps weights in another file. Save it as one file.")
        ort.disable_telemetry_events()  # the switch that Windows builds heed
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # it raises its errors too
        # Idle threads spin by default, which drains a battery.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = providers_for(model, ort.get_available_providers())
        try:
            self._session = ort.InferenceSession(model, options, providers=providers)
        except Exception as error:  # its error classes share no narrower base
            raise HereaboutsError(f"ONNX Runtime cannot load the model: {error}") from error
        # A provider that fails to start is dropped silently, so ask which is left.
        provider = self._session.get_providers()[0].removesuffix("ExecutionProvider")
        self.name = f"ONNX Runtime {ort.__version__} on {provider}"
        self.inputs = [_describe(tensor) for tensor in self._session.get_inputs()]
        self.outputs = [_describe(tensor) for tensor in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        try:
            results = self._session.run(None, inputs)
        except Exception as error:
            raise HereaboutsError(f"{self.name} cannot run the model: {error}") from error
        return {tensor.name: result for tensor, result in zip(self.outputs, results, strict=True)}


def providers_for(model: bytes, available: Collection[str]) -> list[str]:
    # TensorRT takes only int8 whose zero is 0, and can fail on other int8 rather than pass it on.
    wanted = _PREFERRED[1:] if b"DequantizeLinear" in model else _PREFERRED
    return [name for name in wanted if name in available]


def _describe(tensor: Any) -> Tensor:
    kind = tensor.type.removeprefix("tensor(").removesuffix(")")
    kind = "float32" if kind == "float" else kind  # which numpy would take for float64
    shape = tuple(length if isinstance(length, int) else None for length in tensor.shape)
    return Tensor(tensor.name, shape, np.dtype(kind if kind in np.sctypeDict else object))
