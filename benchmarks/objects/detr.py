"""A converted DETR, run as the device runs it, against Transformers on COCO photos.

hereabouts convert-detr -o detr.onnx
python -m benchmarks.objects.detr detr.onnx      (needs the `torch` extra)
"""

import sys
from pathlib import Path

import numpy as np
import torch
from msgspec import structs
from PIL import Image
from transformers import DetrImageProcessor

from benchmarks.data import DATA
from hereabouts.device.sources.photos import read_photo
from hereabouts.export.detector.detr import DETR, REVISIONS, load_detr
from hereabouts.export.detector.probe import input_size, probe_detector
from hereabouts.models.backends import open_backend
from hereabouts.models.objects.boxes import overlaps
from hereabouts.models.objects.general import GeneralDetector
from hereabouts.models.objects.tracker import MIN_SCORE

# Resizing differs a little between OpenCV and Pillow, which can move a score across the threshold.
LOWER_SCORE = 0.5


def main(path: Path) -> None:
    reference = load_detr()
    processor = DetrImageProcessor.from_pretrained(DETR, revision=REVISIONS[DETR])
    spec, model = probe_detector(path, (640, 480))
    backend = open_backend(spec.runtime, model)
    fits: dict[str, list[float]] = {"Transformers' boxes": [], "Our boxes": []}
    for photo in sorted((DATA / "coco-val128" / "images").glob("*.jpg")):
        image = read_photo(photo)
        width, height = input_size(backend, (image.shape[1], image.shape[0]))
        detector = GeneralDetector(structs.replace(spec, input_size=(width, height)), backend)
        ours = detector.detect(image, LOWER_SCORE)
        inputs = processor(
            Image.open(photo).convert("RGB"),
            size={"width": width, "height": height},
            return_tensors="pt",
        )
        with torch.no_grad():
            (theirs,) = processor.post_process_object_detection(
                reference(**inputs), LOWER_SCORE, [image.shape[:2]]
            )
        names = np.array([reference.config.id2label[n] for n in theirs["labels"].tolist()], str)
        boxes = theirs["boxes"].numpy().clip(0, image.shape[1::-1] * 2)
        table = overlaps(boxes[:, None], ours.boxes)
        table *= names[:, None] == np.array(spec.names)[ours.kinds]
        sure = theirs["scores"].numpy() >= MIN_SCORE
        fits["Transformers' boxes"] += table[sure].max(axis=1, initial=0).tolist()
        fits["Our boxes"] += table[:, ours.scores >= MIN_SCORE].max(axis=0, initial=0).tolist()
    for name, found in fits.items():
        print(
            f"{name}: {len(found)}, of which {np.mean(np.array(found) >= 0.9):.1%} have a twin of "
            f"the same class with an overlap of 0.9; median overlap {np.median(found):.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
