"""Open a bundle's detectors and predictor, trying each so that one that cannot work fails here."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np

from hereabouts.models.backends import open_backend
from hereabouts.models.bundle import Bundle, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.objects.detector import Detector
from hereabouts.models.objects.general import DetectorSpec, GeneralDetector
from hereabouts.models.objects.head import MarkedDetector, ObjectHead
from hereabouts.models.objects.predictor import Predictor

HEAD = "objects.npz"
DETECTOR_SPEC = "detector.json"
DETECTOR_MODEL = "detector.model"
PREDICTOR = "predictor.npz"


@contextmanager
def _using(part: str) -> Iterator[None]:
    """Name the part in any failure: it has passed its checksum, but can hold anything."""
    try:
        yield
    except Exception as error:
        raise HereaboutsError(f"The bundle's {part} is damaged. Export it again.") from error


def marked_names(bundle: Bundle) -> tuple[str, ...]:
    """Return the marked objects, which come first among the manifest's."""
    with _using(HEAD):
        count = len(unpack_arrays(bundle.parts[HEAD])["templates"]) if HEAD in bundle.parts else 0
    return bundle.manifest.objects[:count]


def open_detectors(bundle: Bundle, threads: int = 1) -> list[Detector]:
    detectors: list[Detector] = []
    if names := marked_names(bundle):
        with _using(HEAD):
            head = ObjectHead.from_bytes(bundle.part(HEAD), len(names))
        detectors.append(MarkedDetector(names, head))
    if has_general := DETECTOR_SPEC in bundle.parts:
        detectors.append(open_general_detector(bundle, threads))
    with _using(DETECTOR_SPEC if has_general else HEAD):
        found = dict.fromkeys(name for detector in detectors for name in detector.names)
        if tuple(found) != bundle.manifest.objects:
            raise ValueError("its classes are not the manifest's objects")
    return detectors


def open_general_detector(bundle: Bundle, threads: int = 1) -> GeneralDetector:
    with _using(DETECTOR_SPEC):
        spec = msgspec.json.decode(bundle.part(DETECTOR_SPEC), type=DetectorSpec)
    backend = open_backend(spec.runtime, bundle.part(DETECTOR_MODEL), threads)
    detector = GeneralDetector(spec, backend)
    with _using(DETECTOR_SPEC):
        detector.detect(np.zeros((*spec.input_size[::-1], 3), np.uint8), spec.min_score)
    return detector


def open_predictor(bundle: Bundle) -> Predictor:
    with _using(PREDICTOR):
        return Predictor.from_bytes(bundle.part(PREDICTOR))
