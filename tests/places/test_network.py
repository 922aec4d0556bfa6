import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from hereabouts.device.network.backbone import backbone, dead_leaves
from hereabouts.device.network.graph import GREY, Add, Conv, Graph, pack_graph, unpack_graph
from hereabouts.device.network.onnx_file import onnx_file
from hereabouts.device.network.quantise import calibrated, float_network, int8_network
from hereabouts.device.network.weights import REPOSITORY, find_weights
from hereabouts.models.backends import open_backend
from hereabouts.models.backends.onnx import providers_for
from hereabouts.models.network import Network
from hereabouts.models.vision.backbone import MAPS


def reference(layer, values):
    """A convolution by its definition."""
    planes = values.transpose(2, 0, 1)
    sums = [
        correlate(planes[out], kernel[0], "same", "direct")
        if layer.depthwise
        else sum(correlate(p, k, "same", "direct") for p, k in zip(planes, kernel, strict=True))
        for out, kernel in enumerate(layer.weight)
    ]
    result = np.dstack(sums)[:: layer.stride, :: layer.stride] + layer.bias
    return np.maximum(result, 0) if layer.relu else result


@settings(max_examples=12)
@given(st.sampled_from([1, 3, 5]), st.sampled_from([1, 2]), st.booleans(), st.booleans())
def test_every_format_computes_the_definition(kernel, stride, depthwise, relu):
    pytest.importorskip("ai_edge_litert")
    from hereabouts.export.bundles.tflite_file import tflite_file

    rng = np.random.default_rng(kernel)
    weight = rng.normal(size=(8, 1 if depthwise else 8, kernel, kernel)).astype(np.float32)
    conv = Conv("conv", "x", weight, rng.normal(size=8).astype(np.float32), stride, depthwise, relu)
    x = rng.normal(size=(10, 12, 8)).astype(np.float32)
    graph = Graph({"x": x.shape}, (conv, Add("twice", ("conv", "conv"))), ("twice",))
    graph = unpack_graph(pack_graph(calibrated(graph, [{"x": x}])))
    wanted = 2 * reference(conv, x)
    lite = Network(open_backend("tflite", tflite_file(graph)), graph.scales)
    for network, tolerance in [
        (float_network(graph), 1e-5),
        (int8_network(graph), 0.03),
        (lite, 0.03),
    ]:
        found = network.decode("twice", network.run({"x": x})["twice"])
        assert np.abs(found - wanted).max() < tolerance * np.abs(wanted).max()


@pytest.fixture(scope="module")
def graph():
    return backbone(find_weights(), (256, 192))


def test_no_pair_of_weights_can_saturate_sixteen_bits(graph):
    for layer in graph.layers:
        if isinstance(layer, Conv) and not layer.depthwise:
            weight = layer.quantised(1.0)[0].astype(int)
            assert 255 * np.abs(weight[:, ::2] + weight[:, 1::2]).max() <= 2**15 - 1


def test_onnx_runtime_really_computes_in_int8(graph, tmp_path):
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(onnx_file(graph), options, providers=["CPUExecutionProvider"])
    kinds = [node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node]
    assert kinds.count("QLinearConv") == sum(isinstance(layer, Conv) for layer in graph.layers)
    assert "DequantizeLinear" not in kinds


def test_int8_goes_to_cuda_and_only_float_to_tensorrt(graph):
    jetson = [f"{name}ExecutionProvider" for name in ("Tensorrt", "CUDA", "Azure", "CPU")]
    exact = Graph({"x": (1, 1, 1)}, (Add("twice", ("x", "x")),), ("twice",))
    assert providers_for(onnx_file(graph), jetson) == [jetson[1], jetson[3]]
    assert providers_for(onnx_file(exact), jetson) == [*jetson[:2], jetson[3]]


@pytest.mark.optin
def test_the_float_network_gives_timms_output(graph):
    timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")
    model = timm.create_model(REPOSITORY.removeprefix("timm/"), pretrained=True).eval()
    picture = next(dead_leaves((256, 192), 1, seed=5))
    # Ours pads the picture with grey, where timm pads with the mean colour.
    rgb = np.pad(picture[..., 2::-1], [(1, 1), (1, 1), (0, 0)], constant_values=GREY) / 255
    model.conv_stem.padding = (0, 0)
    rgb = (rgb - model.pretrained_cfg["mean"]) / model.pretrained_cfg["std"]
    ours = float_network(graph).run({"image": picture})
    with torch.no_grad():
        x = model.blocks[0](
            model.bn1(model.conv_stem(torch.tensor(rgb).float().permute(2, 0, 1)[None]))
        )
        for name, stage in zip(MAPS, model.blocks[1:], strict=True):
            x = stage(x)
            assert ours[name] == pytest.approx(x[0].permute(1, 2, 0).numpy(), abs=2e-3)
