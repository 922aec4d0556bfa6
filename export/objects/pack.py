"""Put objects into a home at enrolment, and into a bundle at export."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from hereabouts.device.files import reading
from hereabouts.device.sources.recording import Recording
from hereabouts.export.detector.probe import probe_detector
from hereabouts.export.home import read_home
from hereabouts.export.objects.examples import Shot, scenery
from hereabouts.export.objects.learn import RECIPE, learn_head
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.objects.general import Pixels
from hereabouts.models.objects.parts import (
    DETECTOR_MODEL,
    DETECTOR_SPEC,
    HEAD,
    PREDICTOR,
)
from hereabouts.models.objects.predictor import Predictor, shipped_predictor
from hereabouts.models.vision.backbone import Backbone

_LEARNED_FROM = "objects.sha256"


class DetectorChoice(msgspec.Struct, frozen=True):
    path: Path
    names: Path | None = None
    wanted: Sequence[str] = ()
    pixels: Pixels | None = None
    every_s: float | None = None
    min_score: float | None = None


def head_parts(
    names: Sequence[str],
    shots: Sequence[Shot],
    recordings: Sequence[Recording],
    backbone: Backbone,
    home: Path,
) -> dict[str, bytes]:
    """Learn the head, unless the home already has one from these very frames and marks."""
    shots = [*shots, *scenery(recordings)]
    digest = hashlib.sha256(msgspec.json.encode([RECIPE, names, backbone.view.lens]))
    for shot in shots:
        boxes = [(e.name, e.box.tolist(), e.weight) for e in shot.examples]
        digest.update(shot.jpeg + msgspec.json.encode([boxes, sorted(shot.settled)]))
    key = digest.hexdigest().encode()
    with suppress(HereaboutsError):
        earlier = read_home(home)
        if earlier.part(_LEARNED_FROM) == key:
            return {HEAD: earlier.part(HEAD), _LEARNED_FROM: key}
    return {HEAD: learn_head(names, shots, backbone).to_bytes(), _LEARNED_FROM: key}


def with_objects(bundle: Bundle, detector: DetectorChoice | None, predictor: Path | None) -> Bundle:
    """Add the predictor, and any general detector beside the marked objects."""
    manifest = bundle.manifest
    parts = {name: part for name, part in bundle.parts.items() if name != _LEARNED_FROM}
    if detector:
        spec, parts[DETECTOR_MODEL] = probe_detector(
            detector.path,
            manifest.lens.image_size,
            detector.names,
            detector.wanted,
            detector.pixels,
        )
        chosen = {"every_s": detector.every_s, "min_score": detector.min_score}
        spec = msgspec.structs.replace(spec, **{k: v for k, v in chosen.items() if v is not None})
        parts[DETECTOR_SPEC] = msgspec.json.encode(spec)
        names = tuple(dict.fromkeys((*manifest.objects, *spec.names)))
        manifest = msgspec.structs.replace(manifest, objects=names)
    if manifest.objects:
        parts[PREDICTOR] = _read_predictor(predictor) if predictor else shipped_predictor()
    elif predictor:
        raise HereaboutsError(
            f"{predictor}: has no objects to judge. Mark some, or add --detector."
        )
    return Bundle(manifest, parts)


def _read_predictor(path: Path) -> bytes:
    with reading(path) as file:
        part = file.read()
    try:
        Predictor.from_bytes(part)
    except Exception as error:  # numpy and zipfile have many ways to refuse a stray file
        raise HereaboutsError(
            f"{path}: is damaged or not a predictor. Give the file that `train-predictor` wrote."
        ) from error
    return part
