"""Run a general detector of the user's own on whole frames."""

from typing import Annotated, Any, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.backends import Backend, Runtime, Tensor
from hereabouts.models.names import name_key
from hereabouts.models.objects.boxes import Detections, sizes
from hereabouts.models.objects.decoders import Family, decode
from hereabouts.models.objects.detector import Role
from hereabouts.models.vision.backbone import FrameFeatures

Pixels = Literal["0..1", "-1..1", "0..255", "imagenet"]

# What to subtract from red, green and blue, and what to divide them by.
_SCALING: dict[Pixels, tuple[Any, Any]] = {
    "0..1": (0, 255),
    "-1..1": (127.5, 127.5),
    "0..255": (0, 1),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}
PERSON = "person"  # a class that is always kept, for counting people, and never announced
MAX_INPUT_PX = 4096
_YOLO_GREY = 114
_Side = Annotated[int, Meta(gt=0, le=MAX_INPUT_PX)]


class DetectorSpec(Struct, frozen=True, kw_only=True):
    """How to feed a detector and read its outputs."""

    runtime: Runtime
    family: Family
    input_size: tuple[_Side, _Side]
    pixels: Pixels
    outputs: tuple[str, ...]  # in the order that the family's decoder takes them
    classes: tuple[str, ...]  # a name for each class number; empty for those not wanted
    min_score: Annotated[float, Meta(ge=0, le=1)]
    every_s: Annotated[float, Meta(ge=0)] = 0.5  # the least time between its searches

    @property
    def names(self) -> tuple[str, ...]:
        """The distinct wanted names, which `Detections.kinds` index."""
        return tuple(dict.fromkeys(filter(None, self.classes)))


class GeneralDetector:
    slow = True

    def __init__(self, spec: DetectorSpec, backend: Backend) -> None:
        self.spec, self._backend = spec, backend
        self.names, self.every_s, self.min_score = spec.names, spec.every_s, spec.min_score
        self.roles: tuple[Role, ...] = tuple(
            "person" if name_key(name) == PERSON else "object" for name in spec.names
        )
        kind_of = {name: kind for kind, name in enumerate(spec.names)}
        # The last entry serves every class number that is out of range.
        self._kinds = np.array([kind_of.get(name, -1) for name in (*spec.classes, "")])

    def find(self, features: FrameFeatures) -> Detections:
        return self.detect(features.frame, self.min_score)

    def detect(self, image: Image, min_score: float) -> Detections:
        """Return the wanted objects in a BGR frame, in its pixels."""
        spec, frame = self.spec, np.array(image.shape[1::-1])
        # As in training, YOLO's frames are padded and never smoothed; the others' are stretched.
        filled, yolo = np.array(spec.input_size), spec.family.startswith("yolo")
        if yolo:
            filled = np.maximum(np.rint(frame * (filled / frame).min()), 1).astype(int)
        corner = (spec.input_size - filled) // 2
        canvas = np.full((*spec.input_size[::-1], 3), _YOLO_GREY, np.uint8)
        (x, y), (width, height) = corner, filled
        method = cv2.INTER_AREA if width < frame[0] and not yolo else cv2.INTER_LINEAR
        small = cv2.resize(image, (width, height), interpolation=method)
        canvas[y : y + height, x : x + width] = small[..., ::-1]

        outputs = run_detector(self._backend, canvas, spec.pixels)
        found = decode(
            spec.family, [outputs[name][0] for name in spec.outputs], spec.input_size, min_score
        )
        shares = (found.boxes * (spec.input_size * 2) - np.tile(corner, 2)) / np.tile(filled, 2)
        boxes = shares.clip(0, 1) * np.tile(frame, 2)
        kinds = self._kinds[found.kinds.clip(-1, len(spec.classes))]
        wanted = (kinds >= 0) & (sizes(boxes) > 0).all(axis=1)
        return Detections(boxes, found.scores, kinds)[wanted]


def is_picture(tensor: Tensor) -> bool:
    return len(tensor.shape) == 4


def channels_last(picture: Tensor) -> bool:
    return picture.shape[3] == 3


def run_detector(backend: Backend, rgb: Image, pixels: Pixels) -> dict[str, Floats]:
    """Run a detector on an image of its input size, and return its outputs as real numbers."""
    feeds: dict[str, NDArray[Any]] = {}
    for tensor in backend.inputs:
        if is_picture(tensor):
            picture = _encode(rgb, tensor, pixels)[None]
            layout = (0, 1, 2, 3) if channels_last(tensor) else (0, 3, 1, 2)
            feeds[tensor.name] = np.ascontiguousarray(picture.transpose(layout))
        else:  # DETR's mask of the pixels that are not padding
            shape = [n or full for n, full in zip(tensor.shape, (1, *rgb.shape[:2]), strict=True)]
            feeds[tensor.name] = np.ones(shape, tensor.dtype)
    results, outputs = backend.run(feeds), {}
    for tensor in backend.outputs:
        # No sums are done on real numbers here, as an SSD leaves its spare rows uninitialised.
        values = np.atleast_1d(results[tensor.name]).astype(np.float32)
        if tensor.quantisation:
            scale, zero = tensor.quantisation
            values = (values - zero) * scale
        outputs[tensor.name] = values
    return outputs


def _encode(rgb: Image, tensor: Tensor, pixels: Pixels) -> NDArray[Any]:
    # A quantised input spans the range it was trained on, whichever that is, in 256 steps.
    if tensor.dtype == np.uint8:
        return rgb
    if tensor.dtype == np.int8:
        return (rgb ^ 0x80).view(np.int8)
    return scaled(rgb, pixels).astype(tensor.dtype, copy=False)


def scaled(rgb: Image, pixels: Pixels) -> Floats:
    mean, spread = (np.asarray(number, np.float32) for number in _SCALING[pixels])
    return (rgb - mean) / spread
