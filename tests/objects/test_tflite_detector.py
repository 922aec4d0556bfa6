"""A quantised TFLite SSD that ends in LiteRT's real post-processing operator."""

import zipfile

import numpy as np
import pytest

from hereabouts.export.detector.probe import probe_detector
from hereabouts.models.backends import open_backend
from hereabouts.models.objects.general import GeneralDetector

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
flatbuffers = pytest.importorskip("flatbuffers")
flexbuffers = pytest.importorskip("flatbuffers.flexbuffers")


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


def ssd():
    """One pixel and one anchor: red, green and blue are the scores of nothing, a pan and a mug."""
    buffers = [table("Buffer")]

    def tensor(name, shape, values=None, **fields):
        if values is not None:
            buffers.append(table("Buffer", data=np.float32(values).view(np.uint8)))
            fields["buffer"] = len(buffers) - 1
        return table("Tensor", name=name, shape=shape, **fields)

    steps = table("QuantizationParameters", scale=[1 / 255], zeroPoint=[0])
    quantised = {"type": schema.TensorType.UINT8, "quantization": steps}
    tensors = [
        tensor("image", [1, 1, 1, 3], **quantised),
        tensor("offsets", [1, 1, 4], [0, 0, 0, 0]),
        tensor("scores", [1, 1, 3], **quantised),
        tensor("anchors", [1, 4], [0.5, 0.375, 0.5, 0.25]),
        *(tensor(f"TFLite_Detection_PostProcess:{n}", []) for n in range(4)),
    ]
    options = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 2}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5}
    options |= {f"{axis}_scale": 1.0 for axis in "yxhw"}
    reshape = {
        "builtinOptionsType": schema.BuiltinOptions.ReshapeOptions,
        "builtinOptions": table("ReshapeOptions", newShape=[1, 1, 3]),
    }
    custom = {"opcodeIndex": 1, "customOptions": list(flexbuffers.Dumps(options))}
    operators = [
        table("Operator", inputs=[0], outputs=[2], **reshape),
        table("Operator", inputs=[1, 2, 3], outputs=[4, 5, 6, 7], **custom),
    ]
    codes = [
        table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code, customCode=name)
        for code, name in [
            (schema.BuiltinOperator.RESHAPE, None),
            (schema.BuiltinOperator.CUSTOM, "TFLite_Detection_PostProcess"),
        ]
    ]
    graph = table(
        "SubGraph", tensors=tensors, inputs=[0], outputs=[4, 5, 6, 7], operators=operators
    )
    model = table("Model", version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return builder.Output()


@pytest.mark.parametrize(
    ("entry", "content"),
    [
        ("labelmap.txt", "???\npan\nmug\n"),
        ("metadata.json", '{"names": {"0": "pan", "1": "mug"}}'),
        ("temp_meta.txt", "{'names': {0: 'pan', 1: 'mug'}}"),
    ],
)
def test_a_blue_frame_is_a_mug_in_the_anchors_box(tmp_path, entry, content):
    (tmp_path / "ssd.tflite").write_bytes(ssd())
    with zipfile.ZipFile(tmp_path / "ssd.tflite", "a") as appended:
        appended.writestr(entry, content)
    spec, model = probe_detector(tmp_path / "ssd.tflite", (320, 240))
    frame = np.full((240, 320, 3), (204, 0, 0), np.uint8)
    found = GeneralDetector(spec, open_backend(spec.runtime, model)).detect(frame, 0.5)
    assert found.boxes.tolist() == [[80, 60, 160, 180]]
    assert found.scores == pytest.approx([0.8])
    assert spec.names[found.kinds[0]] == "mug"
