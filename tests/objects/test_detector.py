import threading

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from onnx import helper, numpy_helper

from hereabouts.export.detector.classes import read_classes
from hereabouts.export.detector.probe import probe_detector
from hereabouts.models.backends import open_backend
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.names import name_fault
from hereabouts.models.objects.boxes import centres
from hereabouts.models.objects.general import GeneralDetector
from hereabouts.models.objects.runner import DetectorRunner
from hereabouts.models.vision.backbone import FrameFeatures

FRAME = np.zeros((240, 320, 3), np.uint8)
FEATURES = FrameFeatures(FRAME, FRAME, FRAME, {}, None)
LENS = Lens.from_fov((320, 240), 120)
BOX = [80, 60, 160, 180]
PADDED = np.array([24, 32, 16, 24])  # its centre and size, letterboxed into 64x64
CELLS = 8 * 8 + 4 * 4 + 2 * 2


def table(count, *rows, rest=0):
    found = np.full((1, count, len(rows[0])), rest, np.float32)
    found[0, : len(rows)] = rows
    return found


def write_model(path, outputs, shape=(1, 3, 64, 64), names="{0: 'pan', 1: 'mug'}", **notes):
    """Write a detector that always gives `outputs`."""
    arrays = {name: np.asarray(value, np.float32) for name, value in outputs.items()}
    graph = helper.make_graph(
        [
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))
            for name, array in arrays.items()
        ],
        "detector",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in arrays],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, {"names": names, **notes} if names else {})
    onnx.save(model, path)
    return path


SSD = {"b": table(5, [0.25, 0.25, 0.75, 0.5]), "c": np.ones((1, 5)), "s": [[0.9] * 5], "n": [1]}
YOLOV8 = {"output0": table(CELLS, [*PADDED, 0.1, 0.9], [*PADDED + 1, 0, 0.8]).transpose(0, 2, 1)}
DETR_BOXES = table(9, [0.375, 0.5, 0.25, 0.5], rest=0.1)
FAMILIES = {
    "yolov8": YOLOV8,
    "yolov8 in shares": {"out": table(CELLS, [*PADDED / 64, 0.1, 0.9]).transpose(0, 2, 1)},
    "yolov5": {"out": table(3 * CELLS, [*PADDED, 0.9, 0, 1], [9, 9, 5, 5, 0.1, 1, 0])},
    "end to end": {"out": table(300, [16, 20, 32, 44, 0.9, 1])},
    "ssd": SSD,
    "ssd from TensorFlow 2": {name: SSD[name] for name in "sbnc"},
    "detr": {"logits": table(9, [-9, np.log(9), 0], rest=[0, 0, 9]), "pred_boxes": DETR_BOXES},
    "sigmoid detr": {"pred_boxes": DETR_BOXES, "logits": table(9, [-4, np.log(9)], rest=-5)},
}


def detect(path, **options):
    spec, model = probe_detector(path, (320, 240), **options)
    return spec.names, GeneralDetector(spec, open_backend(spec.runtime, model)).detect(FRAME, 0.5)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_gives_the_box_in_frame_pixels(tmp_path, family):
    shape = (1, 64, 64, 3) if "ssd" in family else ("batch", 3, 64, 64)
    path = write_model(tmp_path / "model.onnx", FAMILIES[family], shape)
    names, found = detect(path, pixels="0..1" if "sigmoid" in family else None)
    assert found.boxes == pytest.approx(np.array([BOX]))
    assert found.scores == pytest.approx([0.9], abs=1e-4)
    assert names[found.kinds[0]] == "mug"


@pytest.mark.parametrize(("family", "grey"), [("yolov8", 0), ("detr", 51)])
def test_a_frame_is_shrunk_as_its_family_was_trained(tmp_path, monkeypatch, family, grey):
    spec, model = probe_detector(write_model(tmp_path / "m.onnx", FAMILIES[family]), (320, 240))
    backend, fed = open_backend(spec.runtime, model), {}
    run = backend.run
    monkeypatch.setattr(backend, "run", lambda feeds: fed.update(feeds) or run(feeds))
    stripes = FRAME.copy()
    stripes[:, ::5] = 255
    GeneralDetector(structs.replace(spec, pixels="0..255"), backend).detect(stripes, 0.5)
    assert fed["images"][..., 8:56, :] == pytest.approx(grey)


def test_rows_past_an_ssds_count_are_not_read(tmp_path):
    junk = np.array([[1, *np.uint32([0x7FA00000] * 3 + [0x7F7FFFFF]).view(np.float32)]], "f4")
    with np.errstate(all="raise"):
        _, found = detect(write_model(tmp_path / "m.onnx", {**SSD, "c": junk}, (1, 64, 64, 3)))
    assert found.kinds.tolist() == [1]


def test_ultralytics_rt_detr_is_not_taken_for_the_yolo_of_the_same_shape(tmp_path):
    outputs = {"output0": table(300, [0.375, 0.5, 0.25, 0.5, 0.9, 1])}
    _, found = detect(write_model(tmp_path / "m.onnx", outputs, head="RTDETRDecoder"))
    assert found.boxes == pytest.approx(np.array([BOX]))


@pytest.mark.parametrize("labels", ["pan\nmug", "???\npan\nmug", "0  pan\n1  mug\n3  jug"])
def test_an_ssds_classes_are_named_alike_from_each_kind_of_label_file(tmp_path, labels):
    (tmp_path / "labels.txt").write_text(labels)
    from_one = {
        "detection_anchor_indices:0": np.ones((1, 5)),
        "detection_boxes:0": SSD["b"],
        "detection_classes:0": SSD["c"] + 1,
        "detection_scores:0": SSD["s"],
        "num_detections:0": SSD["n"],
    }
    for outputs in (SSD, from_one):
        path = write_model(tmp_path / "m.onnx", outputs, (1, 64, 64, 3))
        names, found = detect(path, names=tmp_path / "labels.txt")
        assert names[found.kinds[0]] == "mug"


def test_a_model_of_any_size_runs_at_the_size_it_was_trained_at(tmp_path):
    path = write_model(tmp_path / "m.onnx", SSD, (1, "h", "w", 3), imgsz="[256, 256]")
    assert probe_detector(path, (1600, 1200))[0].input_size == (256, 192)


@given(st.sampled_from([".txt", ".yaml"]), st.text("01:-[]{},?&*! \nab", max_size=16))
def test_any_class_file_gives_names_or_a_message(tmp_path_factory, suffix, text):
    path = tmp_path_factory.getbasetemp() / f"classes{suffix}"
    path.write_text(f"names: {text}" if suffix == ".yaml" else text)
    try:
        names = list(filter(None, read_classes(path)))
    except HereaboutsError as error:
        assert path.name in str(error)
    else:
        assert names and not any(map(name_fault, names))


def test_only_wanted_classes_are_found(tmp_path):
    path = write_model(tmp_path / "model.onnx", YOLOV8)
    assert detect(path, wanted=["MUG"])[1].kinds.tolist() == [0]
    assert not len(detect(path, wanted=["pan"])[1].kinds)
    with pytest.raises(HereaboutsError, match=r"no class called 'cup'. It has: pan, mug"):
        detect(path, wanted=["cup"])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"outputs": {"probs": np.ones((1, 1000))}}, r"'probs' of shape \(1, 1000\)"),
        ({"outputs": {"raw": np.ones((1, CELLS, 7))}}, "'raw' of shape"),
        ({"outputs": YOLOV8, "shape": (1, 80)}, "input 'images'"),
        ({"outputs": YOLOV8, "names": None}, "--detector-names"),
        ({"outputs": YOLOV8, "names": "[mug]"}, "'output0' has 2 classes, but 1"),
        ({"outputs": YOLOV8, "names": "[none, '???']"}, "must list 1 to"),
        ({"outputs": YOLOV8, "author": "Ultralytics", "task": "pose"}, "the task 'pose'"),
        ({"outputs": {**YOLOV8, "masks": np.ones((1, 32, 16, 16))}}, "'masks' of shape"),
        ({"outputs": FAMILIES["sigmoid detr"]}, "--detector-pixels"),
    ],
)
def test_an_unknown_detector_is_refused_by_its_tensor(tmp_path, model, message):
    with pytest.raises(HereaboutsError, match=rf"model\.onnx: .*{message}"):
        detect(write_model(tmp_path / "model.onnx", **model))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"PK\x03\x04 weights")
    with pytest.raises(HereaboutsError, match=r"best\.pt: .*cannot load"):
        detect(tmp_path / "best.pt")


@pytest.fixture
def detector(tmp_path):
    spec, model = probe_detector(write_model(tmp_path / "m.onnx", YOLOV8), (320, 240))
    return GeneralDetector(spec, open_backend(spec.runtime, model))


def test_a_search_of_a_file_keeps_to_its_period(detector):
    runner = DetectorRunner(detector, live=False)
    assert [n for n in range(12) if runner.update(n / 10, FEATURES, None)] == [0, 5, 10]


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_live_search_holds_nothing_up_and_its_box_follows_the_head(
    detector, monkeypatch, forgotten
):
    release, detect_now = threading.Event(), detector.detect
    monkeypatch.setattr(detector, "detect", lambda *given: release.wait(10) and detect_now(*given))
    runner, turn = DetectorRunner(detector, live=True), cv2.Rodrigues(np.radians([0.0, 2, 0]))[0]
    assert [runner.update(t, FEATURES, turn) for t in range(5)] == [None] * 5
    if forgotten:
        runner.forget()
    release.set()
    while not (search := runner.update(5, FEATURES, None)):
        pass
    assert search.captured_s == (5 if forgotten else 0)
    moved_px = 0 if forgotten else np.radians(8) * LENS.focal_px[0]
    assert centres(search.found_now(LENS).boxes[0]) == pytest.approx([120 + moved_px, 120], abs=1)
