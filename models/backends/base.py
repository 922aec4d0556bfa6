"""What every back end offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Runtime = Literal["onnx", "tflite"]


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int | None, ...]  # None where the model takes any length
    dtype: np.dtype[Any]
    quantisation: tuple[float, int] | None = None  # scale and zero point, where the file has them


class Backend(Protocol):
    name: str  # what really runs, for the log
    inputs: list[Tensor]
    outputs: list[Tensor]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Return every output by name, as the model gives it."""
        ...
