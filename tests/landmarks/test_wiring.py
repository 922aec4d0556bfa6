import shutil

import pytest

from benchmarks.landmarks.twins import FOV_DEG, render_twins
from hereabouts.device.sources.recording import open_recording
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.evaluate.scores import score
from hereabouts.export.evaluate.walks import play_walks
from hereabouts.export.objects.pack import DetectorChoice
from hereabouts.models.bundle import read_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import PeopleEvent
from hereabouts.models.people import PICTURES
from hereabouts.models.recogniser import Recogniser
from tests.objects.test_detector import FAMILIES, write_model


def detector(folder, names):
    return DetectorChoice(write_model(folder / "d.onnx", FAMILIES["detr"], names=names))


def test_a_detector_that_knows_people_counts_them_except_in_private(demo, tmp_path):
    export_bundle(demo / "home", tmp_path / "h.zip", detector=detector(tmp_path, "[pan, Person]"))
    bundle = read_bundle(tmp_path / "h.zip")
    frames = list(open_recording(demo / "clips" / "study.mp4").frames(2))

    def counts(recogniser):
        events = (event for frame in frames for event in recogniser.see(frame.t, frame.image))
        return [event.count for event in events if isinstance(event, PeopleEvent)]

    assert bundle.manifest.counts_people
    # This detector always sees someone. Where the camera lingered, they passed for a picture.
    assert set(counts(Recogniser(bundle))) == {0, 1}
    del bundle.parts[PICTURES]
    assert counts(Recogniser(bundle)) == [1]
    assert counts(Recogniser(bundle, private_places=frozenset({"study"}))) == []


def test_only_counting_people_needs_the_clips(demo, tmp_path):
    home, path = shutil.copytree(demo / "home", tmp_path / "home"), tmp_path / "h.zip"
    with pytest.raises(HereaboutsError, match="clips: is gone"):
        export_bundle(home, path, detector=detector(tmp_path, "[pan, person]"))
    assert not path.exists()
    export_bundle(home, path, detector=detector(tmp_path, "[pan, mug]"))
    assert not read_bundle(path).manifest.counts_people


@pytest.mark.optin
def test_rooms_that_differ_only_in_their_pictures_are_told_apart(tmp_path):
    render_twins(tmp_path, seed=1, visits=4)
    enrol(tmp_path / "enroll", tmp_path / "home", fov_deg=FOV_DEG)
    export_bundle(tmp_path / "home", tmp_path / "h.zip")
    assert score(play_walks(read_bundle(tmp_path / "h.zip"), tmp_path / "walks")).accuracy > 0.75
