import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from msgspec import structs

from hereabouts.device.mqtt.entities import entities
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.clips import find_clips
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.enrol.store import Store
from hereabouts.export.evaluate.walks import labelled_recordings
from hereabouts.export.home import read_home
from hereabouts.models.bundle import read_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.places.memory import MEMORIES, pack_memories, unpack_memories
from hereabouts.models.places.prior import shipped_prior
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
    assert recogniser.place == "elsewhere"
    assert len(unpack_memories(bundle.part(MEMORIES))) == 3


def test_one_place_from_photos_still_knows_elsewhere(tmp_path, rooms):
    (tmp_path / "clips/study").mkdir(parents=True)
    for index, image in enumerate(rooms["study"][::3]):
        cv2.imwrite(str(tmp_path / f"clips/study/{index}.jpg"), image)
    enrolment, bundle = enrolled(tmp_path)
    for place in ("study", "elsewhere"):
        assert place_of(bundle, rooms[place][1::3]) == place
    assert "study is the only place" in enrolment.advice[0]


def test_a_lesson_leaves_the_memories_of_other_places_as_they_were(copy, rooms):
    before = unpack_memories(read_home(copy / "home").part(MEMORIES))
    write_video(copy / "clips/monday.mp4", rooms["kitchen"][:8] + rooms["elsewhere"])
    (copy / "clips/monday.csv").write_text("start,end,place\n0,2,kitchen\n2,6,zoo\n")
    after = unpack_memories(enrolled(copy)[1].part(MEMORIES))
    assert [len(memory) for memory in after] == [2, 1, 1, 1]
    assert pack_memories(after[1:3]) == pack_memories(before[1:])
    assert any((lesson == before[0].cells[0]).all() for lesson in after[0].cells)


def test_a_changed_home_is_tried_on_the_walks_and_a_false_lesson_is_named(demo, copy):
    shutil.copytree(demo / "walks", copy / "walks")
    (copy / "walks/other.mp4").write_text("not a video")
    (copy / "walks/other.csv").write_text("start,end,place\n0,9,study\n")
    options = ["enroll", copy / "clips", "-o", copy / "home", "--fov", 160]
    assert "checked" not in command(*options).stderr  # the places are as they were
    (copy / "clips/study.mp4").rename(copy / "clips/x.mp4")
    (copy / "clips/kitchen.mp4").rename(copy / "clips/study.mp4")
    (copy / "clips/x.mp4").rename(copy / "clips/kitchen.mp4")
    result = command(*options)
    assert result.exit_code == 0 and "other.mp4: is not checked" in result.stderr
    assert "walk.mp4: got worse: right" in result.stderr
    assert "holds no labelled walk" in command(*options, "--walks", copy / "home").stderr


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
    assert advice.count(".mp4: ") == 3
    for pair in ("kitchen and living room", "kitchen and study", "living room and study"):
        assert pair not in advice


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


def test_a_damaged_analysis_is_made_again_to_the_same_result(copy):
    before = read_home(copy / "home").parts[MEMORIES]
    for path in (copy / "home/analysed").iterdir():
        path.write_bytes(b"PK")
    enrolment = enrol(copy / "clips", copy / "home", fov_deg=160)
    assert (enrolment.analysed, enrolment.advice) == (3, [])
    assert read_home(copy / "home").parts[MEMORIES] == before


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
    store = Store(tmp_path, Lens.from_fov((64, 48), 100), shipped_prior())
    store.keep_only(["key"], {"key": SimpleNamespace(pack=bytes)})
    assert "will be analysed again" in caplog.text
    assert (tmp_path / "analysed").read_text() == "mine"


def test_home_assistants_ids_do_not_follow_the_rule_for_names(bundle):
    manifest = structs.replace(bundle.manifest, places=("dining room", "dining_room"))
    ids = [key for key in entities("a", manifest, {}, [], False) if "in_" in key]
    assert ids == ["in_dining-room-13c0c8fa", "in_dining-room-0564012c"]
