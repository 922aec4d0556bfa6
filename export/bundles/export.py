"""Write a home as a bundle for the device."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from hereabouts.export.bundles.check import check_bundle
from hereabouts.export.home import CHECK, ENROLMENT, read_home, relative
from hereabouts.export.landmarks.people import with_people
from hereabouts.export.network.graph import Graph, unpack_graph
from hereabouts.export.network.onnx_file import onnx_file
from hereabouts.export.objects.pack import DetectorChoice, with_objects
from hereabouts.models.backends import Runtime
from hereabouts.models.bundle import Bundle, write_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.files import keep_previous


@dataclass(frozen=True)
class Exported:
    agreement: float  # share of enrolment frames on which int8 answers as float does
    previous: Path | None  # where the file that was there before now lies


def export_bundle(
    home: Path,
    path: Path,
    runtime: Runtime = "onnx",
    detector: DetectorChoice | None = None,
    predictor: Path | None = None,
) -> Exported:
    """Write the bundle, unless it disagrees with the float model. The one before is kept."""
    enrolment = read_home(home)
    if path.is_dir() or path.resolve() == (home / ENROLMENT).resolve():
        raise HereaboutsError(f"{path}: cannot become a bundle. Name a file, such as home.zip.")
    parts = {}
    for name, part in enrolment.parts.items():
        if name.endswith(".graph"):
            stem, graph = name.removesuffix(".graph"), unpack_graph(part)
            ports = {port: graph.scales[port] for port in (*graph.inputs, *graph.outputs)}
            parts[f"{stem}.{runtime}"] = _model_file(graph, runtime)
            parts[f"{stem}.scales.json"] = msgspec.json.encode(ports)
        elif name != CHECK:
            parts[name] = part
    clips = enrolment.manifest.clips and relative(home / enrolment.manifest.clips, path.parent)
    bundle = Bundle(
        msgspec.structs.replace(enrolment.manifest, runtime=runtime, clips=clips), parts
    )
    bundle = with_objects(bundle, detector, predictor)
    bundle = with_people(bundle, home / (enrolment.manifest.clips or "clips"))
    try:
        agreement = check_bundle(bundle, enrolment)
    except HereaboutsError as error:
        raise HereaboutsError(f"{path}: is not written. {error}") from error
    previous = keep_previous(path)
    write_bundle(bundle, path)
    return Exported(agreement, previous)


def _model_file(graph: Graph, runtime: Runtime) -> bytes:
    if runtime == "onnx":
        return onnx_file(graph)
    from hereabouts.export.network.tflite_file import tflite_file  # needs the tflite extra

    return tflite_file(graph)
