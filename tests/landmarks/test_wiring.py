import shutil

import cv2
import pytest

from benchmarks.landmarks.twins import FOV_DEG, render_twins
from benchmarks.landmarks.wall import Stance
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.evaluate.scores import score
from hereabouts.export.evaluate.walks import play_walks
from hereabouts.export.objects.pack import DetectorChoice
from hereabouts.models.bundle import read_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import PeopleEvent
from hereabouts.models.recogniser import Recogniser
from tests.landmarks.scenes import shapes
from tests.objects.test_detector import FAMILIES, write_model


def detector(folder, names):
    return DetectorChoice(write_model(folder / "d.onnx", FAMILIES["detr"], names=names))


def looking_at(seed):
    wall = shapes(seed)
    return [Stance(yaw).see(wall) for yaw in (0, 0.5, 1, 1.5)]


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrolled")
    for seed, place in enumerate(("hall", "study")):
        (folder / "clips" / place).mkdir(parents=True)
        for index, image in enumerate(looking_at(seed)):
            cv2.imwrite(str(folder / "clips" / place / f"{index}.png"), image)
    enrol(folder / "clips", folder / "home", fov_deg=120)
    return folder / "home"


def test_a_detector_that_knows_people_counts_all_but_pictures_and_none_in_private(
    enrolled, tmp_path
):
    # This detector always sees someone in one spot. In the clips they never move: a picture.
    export_bundle(enrolled, tmp_path / "h.zip", detector=detector(tmp_path, "[pan, Person]"))
    bundle = read_bundle(tmp_path / "h.zip")

    def counts(seed, private=()):
        recogniser = Recogniser(bundle, private_places=frozenset(private))
        events = (e for t, image in enumerate(looking_at(seed)) for e in recogniser.see(t, image))
        return [event.count for event in events if isinstance(event, PeopleEvent)]

    assert bundle.manifest.counts_people
    assert counts(1) == [0]
    assert counts(7) == [1]
    assert counts(1, private=["study"]) == []


def test_only_counting_people_needs_the_clips(enrolled, tmp_path):
    home, path = shutil.copytree(enrolled, tmp_path / "home"), tmp_path / "h.zip"
    with pytest.raises(HereaboutsError, match="clips: is gone"):
        export_bundle(home, path, detector=detector(tmp_path, "[pan, person]"))
    assert not path.exists()
    export_bundle(home, path, detector=detector(tmp_path, "[pan, mug]"))
    assert not read_bundle(path).manifest.counts_people


@pytest.mark.optin
def test_rooms_that_differ_only_in_their_pictures_are_told_apart(tmp_path):
    render_twins(tmp_path, seed=1, visits=4)
    accuracy = {}
    for which in ("none", "alike"):
        enrol(tmp_path / "enroll", tmp_path / "home", fov_deg=FOV_DEG, landmarks=which)
        export_bundle(tmp_path / "home", bundle := tmp_path / f"{which}.zip")
        accuracy[which] = score(play_walks(read_bundle(bundle), tmp_path / "walks")).accuracy
    assert accuracy["alike"] > max(accuracy["none"] + 0.15, 0.6)
