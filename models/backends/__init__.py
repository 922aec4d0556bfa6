"""Inference back ends. They only run tensors; what the tensors mean is decided elsewhere."""

import os

from hereabouts.models.backends.base import Backend, Runtime, Tensor
from hereabouts.models.backends.cores import check_onnx_runtime_loads

__all__ = ["Backend", "Runtime", "Tensor", "open_backend"]

# ONNX Runtime otherwise stores a device id and reports to its maker. It reads this on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def open_backend(runtime: Runtime, model: bytes, threads: int = 1) -> Backend:
    """Load a model from the bytes of its file. Only the runtime that it needs is imported."""
    if runtime == "tflite":
        from hereabouts.models.backends.litert import LiteRtBackend

        return LiteRtBackend(model, threads)
    check_onnx_runtime_loads()
    from hereabouts.models.backends.onnx import OnnxBackend

    return OnnxBackend(model, threads)
