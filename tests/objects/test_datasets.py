import json
import tempfile
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.export.objects.datasets import read_labelled_photos
from hereabouts.models.errors import HereaboutsError

VOC = """<annotation><filename>a.jpg</filename><size><width>200</width><height>100</height></size>
<object><name>mug</name><bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>50</ymax>
</bndbox></object></annotation>"""
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 400, "height": 200}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [40, 20, 80, 80]}],
    "categories": [{"id": 3, "name": "mug"}],
}
FORMS = {
    "yolo": {"classes.txt": "\ufeffpan\r\nmug\r\n", "labels/train/a.txt": "1 .2 .3 .2 .4\r\n\r\n"},
    "outline": {
        "data.yaml": "names:\n  0: no\n  1: mug\n",
        "labels/train/a.txt": "1 .1 .1 .3 .1 .3 .5",
    },
    "voc": {"Annotations/train/a.xml": VOC, "lens.xml": "<opencv_storage/>"},
    "coco": {"train/instances.json": json.dumps(COCO), "lens.json": "{}"},
}


def read(folder, files):
    photo = cv2.imencode(".jpg", np.zeros((100, 200, 3), np.uint8))[1].tobytes()
    contents = {name: text.encode() for name, text in files.items()}
    for name, content in {"images/train/a.JPG": photo, "images/a/a.jpg": photo, **contents}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [(photo, photo.boxes((200, 100))) for photo in read_labelled_photos(folder)]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_box(tmp_path, form):
    ((photo, boxes),) = read(tmp_path, FORMS[form])
    assert photo.path == tmp_path / "images/train/a.JPG"
    assert [label.name for label in photo.labels] == ["mug"]
    assert boxes == pytest.approx(np.array([[20, 10, 60, 50]]))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "0 .2 .3 .2 .4"}, r"a\.txt: .*classes\.txt"),
        ({"classes.txt": "mug", "a.txt": "\n1 .2 .3 .2 .4"}, "line 2: is not a class from 0 to 0"),
        ({"classes.txt": "mug", "a.txt": "0 20 30 20 40"}, "shares of the photo"),
        ({"a.xml": VOC.replace(">200<", ">50<")}, "object 1: is for a 50x100 photo"),
        ({"a.xml": VOC.replace(">60<", ">10<")}, "object 1: the box is empty"),
        ({"b.xml": VOC.replace("a.jpg", "b.jpg")}, "'b.jpg' is missing"),
        ({"a.json": json.dumps(COCO | {"categories": []})}, "annotation 1"),
        ({"a.json": json.dumps(COCO | {"images": COCO["images"] * 2})}, "one id"),
        ({"a.json": '{"shapes": [], "imagePath": "a.jpg"}'}, "LabelMe"),
        ({"all.xml": "<annotations><image><box/></image></annotations>"}, "CVAT"),
        ({"classes.txt": "mug", "a.txt": "0 inf .3 inf .4"}, "shares of the photo"),
    ],
)
def test_bad_labels_are_named(tmp_path, files, message):
    with pytest.raises(HereaboutsError, match=message):
        read(tmp_path, files)


@given(st.sampled_from(list(FORMS)), st.integers(0, 300), st.text('0-.e<>"{[:n \n', max_size=3))
def test_damaged_labels_give_sound_boxes_or_a_message(form, at, noise):
    files = {
        name: text[: at % len(text)] + noise + text[at % len(text) + 1 :]
        for name, text in FORMS[form].items()
    }
    with tempfile.TemporaryDirectory() as folder, suppress(HereaboutsError):
        for _, boxes in read(Path(folder), files):
            assert (boxes[:, :2] < boxes[:, 2:]).all()


@given(st.tuples(st.integers(0, 99), st.integers(0, 49), st.integers(1, 100), st.integers(1, 50)))
def test_any_box_reads_the_same_in_every_form(box):
    x, y, width, height = box
    edges = [x, y, x + width, y + height]
    tags = "".join(
        f"<{tag}>{n}</{tag}>"
        for tag, n in zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
    )
    shares = np.divide([x + width / 2, y + height / 2, width, height], (200, 100) * 2)
    entry = COCO["annotations"][0] | {"bbox": [2 * n for n in box]}
    thing = f"<object><name>mug</name><bndbox>{tags}</bndbox></object>"
    files = {
        "classes.txt": "mug",
        "a.txt": " ".join(map(str, [0, *shares])),
        "a.xml": f"<annotation>{thing}</annotation>",
        "a.json": json.dumps(COCO | {"annotations": [entry]}),
    }
    with tempfile.TemporaryDirectory() as folder:
        found = [boxes[0] for _, boxes in read(Path(folder), files)]
    assert np.array(found) == pytest.approx(np.array([edges] * 3))
