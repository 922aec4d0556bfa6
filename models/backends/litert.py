"""LiteRT, or its predecessor tflite-runtime where only that is installed."""

import importlib
import importlib.metadata
import importlib.util
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hereabouts.models.backends.base import Tensor
from hereabouts.models.errors import HereaboutsError

_PACKAGES = ("ai_edge_litert", "tflite_runtime")


class LiteRtBackend:
    def __init__(self, model: bytes, threads: int) -> None:
        package = next(filter(importlib.util.find_spec, _PACKAGES), None)
        if package is None:
            raise HereaboutsError(
                "A TFLite model needs LiteRT, which is not installed. "
                "Run `pip install ai-edge-litert` (for the service, with `sudo "
                "/opt/hereabouts/bin/pip`), or export with `--format onnx`."
            )
        self.name = f"{package.replace('_', '-')} {importlib.metadata.version(package)} on CPU"
        module = importlib.import_module(f"{package}.interpreter")
        try:
            self._interpreter = module.Interpreter(model_content=model, num_threads=threads)
            self._interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            raise HereaboutsError(f"{self.name} cannot load the model: {error}") from error
        inputs = self._interpreter.get_input_details()
        outputs = self._interpreter.get_output_details()
        self._index = {details["name"]: details["index"] for details in inputs + outputs}
        self._running = threading.Lock()  # a lesson is learned on another thread
        self.inputs = [_describe(details) for details in inputs]
        self.outputs = [_describe(details) for details in outputs]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        with self._running:
            try:
                for name, array in inputs.items():
                    self._interpreter.set_tensor(self._index[name], array)
                self._interpreter.invoke()
            except (RuntimeError, ValueError) as error:
                raise HereaboutsError(f"{self.name} cannot run the model: {error}") from error
            return {t.name: self._interpreter.get_tensor(self._index[t.name]) for t in self.outputs}


def _describe(details: dict[str, Any]) -> Tensor:
    scale, zero = details["quantization"]
    shape = tuple(map(int, details["shape"]))
    quantisation = (float(scale), int(zero)) if scale else None
    return Tensor(details["name"], shape, np.dtype(details["dtype"]), quantisation)
