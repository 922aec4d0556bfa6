"""Write a home as a bundle for the device."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec

from hereabouts.device.bundle_file import holds_bundle, write_bundle
from hereabouts.device.network.graph import Graph, unpack_graph
from hereabouts.device.network.onnx_file import onnx_file
from hereabouts.device.outputs import check_outputs, keep_previous, replacing
from hereabouts.export.bundles.check import check_bundle
from hereabouts.export.home import CHECK, CLIPS, ENROLMENT, clips_of, read_home
from hereabouts.export.landmarks.people import with_people
from hereabouts.export.objects.pack import DetectorChoice, with_objects
from hereabouts.models.backends import Runtime
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.errors import HereaboutsError


@dataclass(frozen=True)
class Exported:
    agreement: float  # share of enrolment frames on which int8 answers as float does
    previous: Path | None  # where the file that was there before now lies


def export_bundle(
    home: Path | str,
    path: Path | str,
    runtime: Runtime = "onnx",
    detector: DetectorChoice | None = None,
    predictor: Path | str | None = None,
) -> Exported:
    """Write the bundle, unless it disagrees with the float model. The one before is kept."""
    home, path = Path(home), Path(path)
    if runtime not in get_args(Runtime):
        raise HereaboutsError(f"{runtime!r} is no format. Choose one of {get_args(Runtime)}.")
    enrolment = read_home(home)
    inputs = (home, predictor, *((detector.path, detector.names) if detector else ()))
    check_outputs([path], inputs, unread=[".zip"])
    check_outputs([path], [home / ENROLMENT])
    if path.exists() and path.suffix.lower() != ".zip" and not _is_bundle(path):
        raise HereaboutsError(
            f"{path}: is no bundle, so it is not replaced. Give -o a name such as home.zip."
        )
    bundle = for_device(enrolment, runtime)
    bundle = with_objects(bundle, detector, Path(predictor) if predictor else None)
    bundle = with_people(bundle, clips_of(home, enrolment))
    try:
        agreement = check_bundle(bundle, enrolment)
    except HereaboutsError as error:
        raise HereaboutsError(f"{path}: is not written. {error}") from error
    if holds_bundle(path, bundle):  # a copy of it must not displace the real previous one
        return Exported(agreement, None)
    with replacing(path) as draft:
        write_bundle(bundle, draft)
        previous = keep_previous(path, spare=_is_bundle)
    return Exported(agreement, previous)


def _is_bundle(path: Path) -> bool:
    try:
        read_bundle(path)
    except HereaboutsError:
        return False
    return True


def for_device(enrolment: Bundle, runtime: Runtime = "onnx") -> Bundle:
    """Return a home's parts as a device reads them."""
    parts = {}
    for name, part in enrolment.parts.items():
        if name.endswith(".graph"):
            stem, graph = name.removesuffix(".graph"), unpack_graph(part)
            ports = {port: graph.scales[port] for port in (*graph.inputs, *graph.outputs)}
            parts[f"{stem}.{runtime}"] = _model_file(graph, runtime)
            parts[f"{stem}.scales.json"] = msgspec.json.encode(ports)
        elif name not in (CHECK, CLIPS):
            parts[name] = part
    return Bundle(msgspec.structs.replace(enrolment.manifest, runtime=runtime), parts)


def _model_file(graph: Graph, runtime: Runtime) -> bytes:
    if runtime == "onnx":
        return onnx_file(graph)
    from hereabouts.export.bundles.tflite_file import tflite_file  # needs the tflite extra

    return tflite_file(graph)
