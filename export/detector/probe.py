"""Work out a detector's family from its tensors, by running it once."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hereabouts.export.detector.classes import read_classes, stored_classes
from hereabouts.models.arrays import Floats, Size
from hereabouts.models.backends import Backend, Runtime, open_backend
from hereabouts.models.bundle import MAX_UNPACKED_BYTES
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import name_key
from hereabouts.models.objects.decoders import Family
from hereabouts.models.objects.detector import (
    PERSON,
    DetectorSpec,
    Pixels,
    channels_last,
    is_picture,
    run_detector,
)

MAX_DETECTOR_BYTES = MAX_UNPACKED_BYTES * 3 // 4
_FREE_PIXELS = 640 * 480  # the input's area, when the model takes any size
_MAX_END_TO_END_ROWS = 1000
_PIXELS: dict[Family, Pixels] = {
    "yolov5": "0..1",
    "yolov8": "0..1",
    "yolo_end_to_end": "0..1",
    "ssd": "-1..1",
    "detr": "imagenet",
}


def probe_detector(
    path: Path,
    frame_size: Size,
    names: Path | None = None,
    wanted: Sequence[str] = (),
    pixels: Pixels | None = None,
) -> tuple[DetectorSpec, bytes]:
    """Return how to run the detector in an ONNX or TFLite file, and the file's bytes."""
    classes = read_classes(names) if names else None
    try:
        if path.stat().st_size > MAX_DETECTOR_BYTES:
            raise HereaboutsError(f"is over the limit of {MAX_DETECTOR_BYTES // 2**20} MB.")
        model = path.read_bytes()
        runtime: Runtime = "tflite" if model[4:8] == b"TFL3" else "onnx"
        backend = open_backend(runtime, model)
        size = input_size(backend, frame_size)
        family, outputs, count = _recognise(_run_blank(backend, size, pixels), size)
        pixels = pixels or _PIXELS.get(family)
        if pixels is None:
            raise HereaboutsError(
                "is a DETR with sigmoid scores, and those differ in the pixels they take. Add "
                "--detector-pixels 0..1 (RT-DETR, D-FINE) or imagenet (Deformable DETR, RF-DETR)."
            )
        classes = classes or (stored_classes(model, path) if runtime == "onnx" else None)
        if not classes:
            raise HereaboutsError("does not name its classes. List them with --detector-names.")
        if count is not None and count != len(classes):
            raise HereaboutsError(
                f"its output {outputs[-1]!r} has {count} classes, but {len(classes)} are named. "
                "Give --detector-names one line for each class number."
            )
        classes = _keep(classes, wanted)
    except OSError as error:
        raise HereaboutsError(f"{path}: cannot be read ({error.strerror}).") from error
    except HereaboutsError as error:
        raise HereaboutsError(f"{path}: {error}") from error
    spec = DetectorSpec(
        runtime=runtime,
        family=family,
        input_size=size,
        pixels=pixels,
        outputs=outputs,
        classes=classes,
        min_score=0.7 if family == "detr" else 0.5,  # a softmax is surer of itself
    )
    return spec, model


def _keep(classes: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    keys = {name_key(name) for name in wanted}
    if unknown := sorted(keys - {name_key(name) for name in classes if name}):
        known = ", ".join(filter(None, classes))
        raise HereaboutsError(f"has no class called {unknown[0]!r}. It has: {known}.")
    return tuple(name if not keys or name_key(name) in {*keys, PERSON} else "" for name in classes)


def input_size(backend: Backend, frame_size: Size) -> Size:
    pictures = [t for t in backend.inputs if is_picture(t) and 3 in (t.shape[1], t.shape[3])]
    for tensor in backend.inputs:
        if tensor not in pictures[:1] and (tensor.name, len(tensor.shape)) != ("pixel_mask", 3):
            raise HereaboutsError(
                f"its input {tensor.name!r} of shape {tensor.shape} is not one that is known. "
                "Export the model with one colour image as its input."
            )
    if not pictures:
        raise HereaboutsError("takes no image. Give an object detector.")
    height, width = pictures[0].shape[1:3] if channels_last(pictures[0]) else pictures[0].shape[2:]
    scale = (_FREE_PIXELS / (frame_size[0] * frame_size[1])) ** 0.5
    free_width, free_height = (max(round(side * scale / 32), 1) * 32 for side in frame_size)
    return width or free_width, height or free_height


def _run_blank(backend: Backend, size: Size, pixels: Pixels | None) -> dict[str, Floats]:
    try:
        return run_detector(backend, np.full((*size[::-1], 3), 128, np.uint8), pixels or "0..1")
    except Exception as error:  # the runtimes' error classes share no narrower base
        raise HereaboutsError(
            f"fails on one {size[0]}x{size[1]} image ({error}). "
            "Export it with a fixed size and a batch of one."
        ) from error


def _recognise(
    outputs: Mapping[str, Floats], size: Size
) -> tuple[Family, tuple[str, ...], int | None]:
    """Return the family, its outputs in order, and the number of classes if they show it."""
    shapes = {name: array.shape[1:] for name, array in outputs.items() if len(array) == 1}
    tables = [name for name, shape in shapes.items() if len(shape) == 2]
    lists = [name for name, shape in shapes.items() if len(shape) == 1 and shape != (1,)]
    counts = [name for name in shapes if outputs[name].size == 1]
    boxes = sorted((n for n in tables if shapes[n][1] == 4), key=lambda name: "box" not in name)

    if (len(tables), len(lists), len(counts), len(boxes)) == (1, 2, 1, 1):
        # TensorFlow 1 writes boxes, classes, scores, count; 2 writes scores, boxes, count, classes.
        if "class" in lists[1] or ("class" not in lists[0] and next(iter(outputs)) != boxes[0]):
            lists.reverse()
        return "ssd", (boxes[0], *lists, counts[0]), None

    others = [name for name in tables if name not in boxes[:1]]
    logits = [name for name in others if len(others) == 1 or name == "logits"]
    if boxes and logits and shapes[boxes[0]][0] == shapes[logits[0]][0]:
        found, table = (boxes[0], logits[0]), outputs[logits[0]][0]
        # In a blank image a softmax DETR is sure of its last class, "nothing".
        if np.median(table[:, -1]) > 0 and np.mean(table.argmax(1) == table.shape[1] - 1) > 0.5:
            return "detr", found, table.shape[1] - 1
        if np.median(table) < 0:
            return "detr_sigmoid", found, table.shape[1]

    if len(tables) == 1 and not lists:
        rows, columns = shapes[tables[0]]
        cells = np.cumsum([-(-size[0] // s) * -(-size[1] // s) for s in (32, 16, 8)])
        grids = {*cells[1:], cells[2] - cells[0], cells[2] + -(-size[0] // 64) * -(-size[1] // 64)}
        if columns in grids and rows > 4 and len(outputs) == 1:
            return "yolov8", (tables[0],), rows - 4
        if rows / 3 in grids and columns > 5:
            return "yolov5", (tables[0],), columns - 5
        if columns == 6 and rows <= _MAX_END_TO_END_ROWS:
            return "yolo_end_to_end", (tables[0],), None

    listed = ", ".join(f"{name!r} of shape {array.shape}" for name, array in outputs.items())
    raise HereaboutsError(
        f"its outputs are not ones that are known: {listed}. Export it with the outputs of YOLO "
        "(1, 4 + classes, N), (1, N, 5 + classes) or (1, N, 6), of SSD (boxes, classes, scores, "
        "count) or of DETR (logits, boxes)."
    )
