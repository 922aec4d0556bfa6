"""A quantised network of a bundle, taking and giving real values."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hereabouts.models.arrays import Floats
from hereabouts.models.backends import Backend, open_backend
from hereabouts.models.bundle import Bundle

# By tensor name, (step, zero): a byte stands for step * (byte - zero).
Scales = dict[str, tuple[Annotated[float, msgspec.Meta(gt=0)], int]]


class Network:
    """Tensors are (height, width, channels). With no scales, the model is a float one."""

    def __init__(self, backend: Backend, scales: Scales) -> None:
        self.backend = backend
        self._scales = scales

    @classmethod
    def from_bundle(cls, bundle: Bundle, name: str, threads: int = 1) -> "Network":
        runtime = bundle.manifest.runtime
        backend = open_backend(runtime, bundle.part(f"{name}.{runtime}"), threads)
        scales = msgspec.json.decode(bundle.part(f"{name}.scales.json"), type=Scales)
        ports = (*backend.inputs, *backend.outputs)
        return cls(backend, {port.name: scales[port.name] for port in ports})

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Return outputs still encoded, so that callers can reduce them before they `decode`."""
        batch = {name: self._encode(name, values)[None] for name, values in inputs.items()}
        return {name: output[0] for name, output in self.backend.run(batch).items()}

    def decode(self, name: str, output: NDArray[Any]) -> Floats:
        step, zero = self._scales.get(name, (1.0, 0))
        values = output.astype(np.float32)
        values -= zero
        values *= step
        return values

    def _encode(self, name: str, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype == np.uint8 or not self._scales:
            return values
        step, zero = self._scales[name]
        return (values / step + (zero + 0.5)).clip(0, 255).astype(np.uint8)
