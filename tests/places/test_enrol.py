import json
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from scipy.special import softmax

from hereabouts.device.mqtt.discovery import configs
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.clips import find_clips
from hereabouts.export.enrol.analyse import VIEWS
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.enrol.fit_head import fit_logistic
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.enrol.store import Store, StoredViews
from hereabouts.export.enrol.train import train_places
from hereabouts.export.evaluate.walks import labelled_recordings
from hereabouts.export.home import read_home
from hereabouts.export.network.graph import unpack_graph
from hereabouts.export.network.quantise import int8_network
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import GROUPS, Features
from hereabouts.models.places.stage import place_parts
from hereabouts.models.recogniser import Recogniser
from tests.places.conftest import command, snapshot, write_video


def enrolled(folder):
    enrolment = enrol(f"{folder}/clips", f"{folder}/home", fov_deg=160)
    export_bundle(f"{folder}/home", f"{folder}/home.zip")
    return enrolment, read_bundle(folder / "home.zip")


def place_of(bundle, images):
    recogniser = Recogniser(bundle)
    for t, image in enumerate(images[:4]):
        recogniser.see(t, image)
    return recogniser.place


def test_mending_analyses_only_what_is_new(copy, rooms):
    (copy / "clips/study.mp4").rename(copy / "clips/Bureau café 書斎.MP4")
    write_video(copy / "clips/monday.mp4", rooms["kitchen"][:8] + rooms["elsewhere"])
    (copy / "clips/MONDAY.CSV").write_text("start,end,place\n0,2,Kitchen\n2,6,hall\n")
    for stray in (".DS_Store", "._kitchen.mp4"):
        (copy / "clips" / stray).write_text("x")
    enrolment, bundle = enrolled(copy)
    assert (enrolment.analysed, enrolment.reused) == (2, 3)
    assert enrolment.places == ("Bureau café 書斎", "hall", "kitchen", "living room")
    assert place_of(bundle, rooms["elsewhere"]) == "hall"
    assert place_of(bundle, rooms["study"]) == "Bureau café 書斎"
    assert "The home no longer has the place study: no clip or label" in enrolment.losses[0]


def test_elsewhere_footage_is_used_and_is_no_place(copy, rooms):
    (copy / "clips/study.mp4").rename(copy / "clips/Elsewhere.mp4")
    _, bundle = enrolled(copy)
    assert bundle.manifest.places == ("kitchen", "living room")
    recogniser = Recogniser(bundle)
    recogniser.see(0, rooms["study"][8])
    evidence = recogniser.state.estimate.evidence
    scores = recogniser.places.head(
        recogniser.places.extract(recogniser.backbone(cv2.resize(rooms["study"][8], (224, 224))))
    )
    assert scores.familiarity.argmax() == evidence.argmax() == 2


def test_one_place_from_photos_still_knows_elsewhere(tmp_path, rooms):
    (tmp_path / "clips/study").mkdir(parents=True)
    for index, image in enumerate(rooms["study"][::3]):
        cv2.imwrite(str(tmp_path / f"clips/study/{index}.jpg"), image)
    _, bundle = enrolled(tmp_path)
    found = {place: place_of(bundle, images[1::3]) for place, images in rooms.items()}
    assert found == dict.fromkeys(rooms, "elsewhere") | {"study": "study"}
    assert len(list((tmp_path / "home/analysed").iterdir())) == 2  # its decoy is kept too


def test_fifty_unequal_classes_are_told_apart(bundle):
    rng, weights = np.random.default_rng(0), np.full(9, 1 / 9, np.float32)
    cells, scenes = rng.normal(size=(50, 9, sum(GROUPS.values()))), rng.normal(size=(50, 960))

    def views(index, count):
        return Features(
            *(rng.normal(a[index], 0.7, (count, *a.shape[1:])) for a in (cells, scenes))
        )[:]

    parts = train_places(
        [views(index, 200 if index == 0 else 8) for index in range(50)], weights
    ).parts
    head, _ = place_parts(
        Bundle(bundle.manifest, parts), int8_network(unpack_graph(parts["places.graph"]))
    )
    for index in range(50):
        scores = head(views(index, 1)[0])
        assert scores.familiarity.argmax() == scores.logits.argmax() == index


@pytest.mark.parametrize("sizes", [(5, 40), (30, 8, 15)])
def test_the_logistic_head_minimises_the_balanced_loss(sizes):
    rng, confidence = np.random.default_rng(0), 20
    groups = [rng.normal(index, 1, (size, 4)) for index, size in enumerate(sizes)]
    weight, bias = fit_logistic(groups, confidence, rounds=1000)
    slope = np.zeros_like(weight)
    for index, rows in enumerate(groups):
        errors = softmax(rows @ weight.T + bias, axis=1) - np.eye(len(sizes))[index]
        slope += confidence / len(sizes) * errors.T @ rows / len(rows)
    # With two classes it is the difference of the rows that is penalised.
    assert slope == pytest.approx(-weight * (2 if len(sizes) == 2 else 1), abs=0.01)


def test_poor_clips_and_look_alikes_are_named(copy, rooms):
    clips = copy / "clips"
    write_video(clips / "brief.mp4", rooms["elsewhere"][:8])
    write_video(clips / "dim.mp4", [image[::-1] // 9 for image in rooms["kitchen"]])
    write_video(
        clips / "smeared.mp4", [cv2.blur(image[::-1], (15, 15)) for image in rooms["study"]]
    )
    write_video(clips / "twin.mp4", [image[:, ::-1].copy() for image in rooms["living room"]])
    advice = "\n".join(enrol(clips, copy / "home", fov_deg=160).advice)
    for words in (
        "brief.mp4: is too short",
        "dim.mp4: is dark",
        "smeared.mp4: is blurred",
        "living room and twin look alike",
    ):
        assert words in advice
    assert advice.count("\n") == 3


def cut_off(clips, rooms):
    content = (clips / "study.mp4").read_bytes()
    (clips / "study.mp4").write_bytes(content[: len(content) // 2])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda clips, _: [path.unlink() for path in clips.iterdir()], "clips: holds no clips"),
        (lambda clips, _: shutil.rmtree(clips), "Check the path"),
        (lambda clips, _: (clips / "attic").mkdir(), "attic: holds no clips"),
        (lambda clips, _: (clips / "walks").mkdir(), "walks: would become one place"),
        (cut_off, "study.mp4: is cut off"),
        (lambda clips, _: (clips / "notes.mp4").write_text("hello"), "notes.mp4: is"),
        (lambda clips, _: (clips / "study.mp4").rename(clips / "Unknown.mp4"), "reserved"),
        (lambda clips, _: (clips / "study.mp4").rename(clips / "Kitchen.mov"), "clashes"),
        (
            lambda clips, r: write_video(clips / "wide.mp4", [r["study"][0][:180]] * 4),
            "another shape",
        ),
        (
            lambda clips, r: write_video(clips / "night.mp4", [0 * r["study"][0]] * 4),
            "night.mp4: shows nothing",
        ),
        (
            lambda clips, _: (clips / "study.csv").write_text("start,end,place\n0,900,a"),
            "study.csv, line 2",
        ),
    ],
)
def test_bad_clips_are_named_and_the_home_is_untouched(copy, rooms, spoil, words):
    before = snapshot(copy / "home")
    spoil(copy / "clips", rooms)
    result = command("enroll", copy / "clips", "-o", copy / "home", "--fov", 160)
    assert result.exit_code == 1 and words in result.stderr
    assert snapshot(copy / "home") == before


def test_a_clip_and_a_folder_of_one_name_are_one_place(copy):
    (copy / "clips/study").mkdir()
    (copy / "clips/kitchen.mp4").rename(copy / "clips/study/2.mp4")
    assert [clip.place for clip in find_clips(copy / "clips")] == ["living room", "study", "study"]


@given(st.lists(st.integers(0, 3 * VIEWS - 1), min_size=1, max_size=20))
def test_stored_views_are_those_of_the_clips_end_to_end(indices):
    def read(key):
        numbers = (int(key) * VIEWS + np.arange(VIEWS))[:, None]
        return SimpleNamespace(views=Features(numbers[..., None], -numbers))

    views = StoredViews(SimpleNamespace(read=read), ["0", "1", "2"])[np.array(indices)]
    assert views.cells.ravel().tolist() == (-views.scene.ravel()).tolist() == indices


def test_a_damaged_analysis_is_made_again_to_the_same_result(copy):
    before = read_home(copy / "home").parts["places.graph"]
    for path in (copy / "home/analysed").iterdir():
        path.write_bytes(b"PK")
    enrolment = enrol(copy / "clips", copy / "home", fov_deg=160)
    assert (enrolment.analysed, enrolment.advice) == (3, [])
    assert read_home(copy / "home").parts["places.graph"] == before


def test_no_way_to_the_weights_says_how_to_bring_them(copy, monkeypatch):
    monkeypatch.delenv("HEREABOUTS_WEIGHTS", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(copy / "empty"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for options, words in [([], "cannot be downloaded"), (["--weights", copy], "is missing")]:
        result = command("enroll", copy / "clips", "-o", copy / "new", *options)
        assert result.exit_code == 1 and words in result.stderr and "--weights" in result.stderr
        assert not (copy / "new").exists()


def test_enroll_says_what_the_home_loses_and_why(copy):
    (copy / "clips/kitchen.csv").write_text("start,end,place\n0,1,sink\n")
    (copy / "clips/living room.mp4").rename(copy / "clips/living_room.mp4")
    (mine := copy / "home/analysed/my.views").write_text("mine")
    said = command("enroll", copy / "clips", "-o", copy / "home", "--fov", 160).stderr
    assert f"no longer has the place kitchen: {copy / 'clips/kitchen.mp4'} has a table" in said
    assert "no longer has the place living room: it is now spelled living_room" in said
    assert "no longer has the object" in said and "the place study" not in said
    assert mine.exists()


def test_a_table_in_a_places_folder_is_followed(copy):
    (copy / "clips/study").mkdir()
    (copy / "clips/study.mp4").rename(copy / "clips/study/Walk.mp4")
    (copy / "clips/study/walk.csv").write_text("start,end,place\n0,1,Study\n1,2,Living_Room\n")
    found = [(clip.place, clip.stretches_s) for clip in find_clips(copy / "clips")]
    assert found[1:] == [("living room", ()), ("living room", ((1, 2),)), ("study", ((0, 1),))]
    (copy / "clips/study/walk.csv").rename(copy / "clips/study.csv")
    with pytest.raises(HereaboutsError, match="cannot label a folder of videos"):
        find_clips(copy / "clips")


def test_a_labelled_folder_of_photos_is_a_walk(tmp_path):
    (tmp_path / "monday").mkdir()
    for index in range(4):
        cv2.imwrite(str(tmp_path / f"monday/{index}.png"), np.full((48, 64), index, np.uint8))
    (tmp_path / "monday.csv").write_text("start,end,place\n0,1,desk\n2,4,hall\n")
    lens = Lens.from_fov((64, 48), 100)
    found = {
        clip.place: [frame.image.max() for frame in spread_frames(clip, lens, 1, 9)]
        for clip in find_clips(tmp_path)
    }
    assert found == {"desk": [0], "hall": [2, 3]}


def test_a_table_without_labels_leaves_the_clip_its_place(copy, caplog):
    (copy / "clips/kitchen.csv").write_text("start,end,place\n")
    assert find_clips(copy / "clips")[0].place == "kitchen"
    assert "kitchen.csv: labels no place" in caplog.text


def test_walks_are_found_and_their_labels_spelled_as_the_bundle_does(copy, bundle, caplog):
    (copy / "walks/monday").mkdir(parents=True)  # as a second `record monday` leaves it
    for name, label in (("monday", "Living_Room"), ("monday/2", "kitchn")):
        shutil.copy(copy / "clips/study.mp4", copy / f"walks/{name}.mp4")
        (copy / f"walks/{name}.csv").write_text(f"start,end,place\n0,2,{label}\n")
    walks = labelled_recordings(bundle, copy / "walks")
    found = {recording.path.name: labels[0].place for recording, labels in walks}
    assert found == {"monday.mp4": "living room", "2.mp4": "elsewhere"}
    assert "If you mean 'kitchen'" in caplog.text


@pytest.mark.parametrize("home", ["clips", "clips/study", "linked"])
def test_a_home_never_takes_the_place_of_clips(copy, home):
    for folder in ("clips/study", "linked"):
        (copy / folder).mkdir()
    (copy / "clips/study.mp4").rename(copy / "clips/study/1.mp4")
    (copy / "linked/enrolment.bin").symlink_to(copy / "clips/kitchen.mp4")
    before = snapshot(copy)
    assert command("enroll", copy / "clips", "-o", copy / home).exit_code == 1
    assert snapshot(copy) == before


def test_analyses_that_cannot_be_kept_do_not_fail_an_enrolment_that_is_written(tmp_path, caplog):
    (tmp_path / "analysed").write_text("mine")
    (tmp_path / "scratch").mkdir()
    store = Store(tmp_path, Lens.from_fov((64, 48), 100), tmp_path / "scratch")
    store.add("key", SimpleNamespace(pack=bytes))
    store.keep_only(["key"])
    assert "will be analysed again" in caplog.text
    assert (tmp_path / "analysed").read_text() == "mine"


def test_home_assistants_ids_do_not_follow_the_rule_for_names(bundle):
    manifest = structs.replace(bundle.manifest, places=("dining room", "dining_room"))
    ids = [key for key in json.loads(configs("a", manifest, b"")[0])["components"] if "in_" in key]
    assert ids == ["in_dining-room-13c0c8fa", "in_dining-room-0564012c"]
