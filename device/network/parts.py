"""A graph as the parts of a bundle, which `Network.from_bundle` reads."""

import msgspec

from hereabouts.device.network.graph import Graph
from hereabouts.models.backends import Runtime


def network_parts(name: str, graph: Graph, runtime: Runtime, model: bytes) -> dict[str, bytes]:
    """`model` is the graph's file for that runtime."""
    ports = {port: graph.scales[port] for port in (*graph.inputs, *graph.outputs)}
    return {f"{name}.{runtime}": model, f"{name}.scales.json": msgspec.json.encode(ports)}
