import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import average_precision_score

from hereabouts.cli.main import main
from hereabouts.export.artwork.pictures import Picture, average_precision, read_pictures

BOXES = np.array([[0, 0, 0.2, 0.2], [0.4, 0.4, 0.6, 0.6], [0.8, 0.8, 1, 1], [0, 0.8, 0.2, 1]])


def test_duplicates_are_false_and_difficult_people_are_ignored():
    picture = Picture(None, BOXES, np.array([False, False, True, False]))
    found = np.array([0.9, 0.8, 0.7, 0.6]), BOXES[[0, 0, 2, 1]]
    assert average_precision([picture], [found]) == pytest.approx((1 + 2 / 3) / 3)


def test_precision_agrees_with_scikit_learn_where_it_only_falls():
    truth, scores = [1, 1, 0, 1, 0, 0, 0, 1, 0], np.linspace(1, 0, 9)
    pictures = [Picture(None, BOXES[:n], np.zeros(n, bool)) for n in truth]
    found = [(np.array([score]), BOXES[:1]) for score in scores]
    expected = average_precision_score(truth, scores)
    assert average_precision(pictures, found) == pytest.approx(expected)


@pytest.fixture
def folder(tmp_path):
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.zeros((40, 80, 3), np.uint8))
    (tmp_path / "classes.txt").write_text("dog\nPerson\n")
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    return tmp_path


def test_other_classes_are_background(folder):
    (folder / "b.txt").write_text("1 0.5 0.25 0.5 0.5\n0 0.1 0.1 0.1 0.1\n")
    dog, person = read_pictures(folder)
    assert dog.boxes.shape == (0, 4)
    assert person.boxes.tolist() == [[0.25, 0, 0.75, 0.5]]


def test_a_folder_without_people_is_refused_before_any_download(folder):
    result = CliRunner().invoke(main, ["train-people", str(folder), "-o", str(folder / "p.onnx")])
    assert result.exit_code == 1
    assert f"{folder}: has no box labelled 'person'" in result.output


@pytest.mark.optin
def test_the_exported_detector_gives_the_trained_one_s_boxes(data, tmp_path):
    pytest.importorskip("timm")
    from hereabouts.device.sources.photos import read_photo
    from hereabouts.export.artwork import network, train
    from hereabouts.export.detector.probe import probe_detector
    from hereabouts.models.backends import open_backend
    from hereabouts.models.objects.general import GeneralDetector

    pictures = read_pictures(data / "people-art" / "trainval")[10:22]
    proposer = network.Proposer()
    found = train.propose(proposer, pictures)
    head = train.train_head(found, pictures)
    train.write_detector(proposer, head, tmp_path / "people.onnx")
    spec, model = probe_detector(tmp_path / "people.onnx", (640, 480))
    assert (spec.family, spec.names) == ("detr", ("person",))

    index = next(i for i, picture in enumerate(pictures) if len(picture.boxes))
    logits, boxes = head.detect(network.Proposals(*(part[index] for part in found)))
    image = read_photo(pictures[index].path)
    exported = GeneralDetector(spec, open_backend("onnx", model)).detect(image, 0.3)
    assert exported.scores.max() == pytest.approx(
        (logits.max() + network.BOLDNESS).sigmoid().item(), abs=0.01
    )
    best = exported.boxes[exported.scores.argmax()] / (image.shape[1::-1] * 2)
    assert best == pytest.approx(boxes[logits.argmax()].numpy().clip(0, 1), abs=0.01)
