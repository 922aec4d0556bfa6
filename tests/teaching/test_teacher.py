"""What the wearer's commands do, and what they are told."""

from dataclasses import replace as changed
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from hereabouts.device.control import commands
from hereabouts.device.control.commands import Command, Commands
from hereabouts.device.control.pause import Pause
from hereabouts.device.teaching import footage
from hereabouts.models.places.home import Place, memories_of, with_places
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.learner import FRAMES_PER_S, Learner, learned
from hereabouts.models.places.memory import pack_memories
from tests.teaching.wearer import Wearer


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(footage, "LOOK_AROUND_S", 2.0)


def kept_frames(wearer):
    """Return a list that gets the frames of the next lesson."""
    learner, frames = wearer.recogniser.tutor._learner, []
    views = learner.views
    learner.views = lambda kept, seed: frames.extend(kept) or views(kept, seed)
    return frames


def test_a_look_around_is_ten_seconds_for_the_laptops_learner(settings, empty, rooms):
    wearer = Wearer(settings, empty, hurried=False).face(rooms["kitchen"])
    frames, recogniser = kept_frames(wearer), wearer.recogniser
    wearer.does("teach", " Tea  room ")
    assert [said.text.split()[0] for said in wearer.heard] == ["Look", "Learning", "Learned"]
    assert abs(len(frames) - 10 * FRAMES_PER_S) <= 2
    views = Learner(recogniser.backbone).views(frames, 0)
    laptops = learned(recogniser.tutor.prior, views, Layout.of(recogniser.backbone.view))
    (devices,) = memories_of(recogniser.bundle).values()
    # The number of threads changes the last bit of a sum, and so a byte here and there.
    assert abs(devices.heads.astype(int) - laptops.heads).max() <= 1
    assert abs(devices.means.astype(int) - laptops.means).max() <= 1
    assert (devices.cells == laptops.cells).mean() > 0.7
    wearer.stay(5)
    assert recogniser.place == "Tea room"


def test_a_tap_mends_the_answer_at_once_and_touches_no_other_place(
    settings, enrolled, memories, rooms
):
    wearer = Wearer(settings, enrolled).face(rooms["elsewhere"][:1], 4)
    wearer.start("teach", "STUDY")
    while wearer.recogniser.place != "study" and wearer.teacher.busy:
        wearer.stay(0.25)
    assert wearer.teacher.busy
    assert wearer.finish().text.startswith("Learned study (2 lessons)")
    assert wearer.does("teach", "study").startswith("Learned study (3 lessons)")
    after = memories_of(wearer.recogniser.bundle)
    for place in ("kitchen", "living room"):
        assert pack_memories([after[place]]) == pack_memories([memories[place]])
    assert Wearer(settings, enrolled).face(rooms["elsewhere"][:1], 3).recogniser.place == "study"


def test_none_of_them_is_a_lesson_too(settings, enrolled, empty, rooms):
    assert "No places yet" in Wearer(settings, empty).face(rooms["study"]).is_refused(
        "teach", "elsewhere"
    )
    wearer = Wearer(settings, enrolled).face(rooms["elsewhere"], 1)
    assert "none of your places" in wearer.does("teach", "Elsewhere")
    assert wearer.places == enrolled.manifest.places and wearer.recogniser.place == "elsewhere"
    wearer.does("forget", "elsewhere")
    assert "elsewhere" not in memories_of(wearer.recogniser.bundle)


@pytest.mark.parametrize("between", ["a walk", "a pause", "the dark"])
def test_a_tap_learns_nothing_of_the_room_before(settings, enrolled, rooms, between):
    wearer = Wearer(settings, enrolled).face(rooms["kitchen"][:2], 2)
    recogniser, frames = wearer.recogniser, kept_frames(wearer)
    if between == "a walk":
        state = recogniser.state
        recogniser.state = changed(state, estimate=changed(state.estimate, moving=1.0))
        wearer.teacher.turn(wearer.t, None)
    else:
        wearer.paused = between == "a pause"
        wearer.face([0 * rooms["kitchen"][0]], 1)
        wearer.paused = False
    wearer.face(rooms["study"][:1], 1).does("teach", "study")
    only = recogniser.tutor.kept(rooms["study"][0])[0]
    assert len(frames) > 3 and all(cv2.absdiff(frame[0], only).max() < 4 for frame in frames)


def test_the_wearer_hears_what_was_poor(settings, enrolled, rooms, short):
    wearer = Wearer(settings, enrolled)
    assert "very like kitchen" in wearer.face(rooms["kitchen"]).does("teach", "galley")
    smeared = [cv2.GaussianBlur(image, (0, 0), 5) for image in rooms["study"]]
    assert "blurred" in wearer.face(smeared).does("teach", "den")
    assert "only one view" in wearer.face(rooms["elsewhere"][:1]).does("teach", "hall")


def test_a_camera_that_shows_nothing_teaches_nothing(settings, enrolled, rooms, short):
    lit = rooms["study"]
    dark, covered = [image // 40 for image in lit], [np.full_like(lit[0], 120)]
    wearer = Wearer(settings, enrolled)
    for name in ("den", "study"):
        assert "too dark" in wearer.face(dark).is_refused("teach", name)
        assert "covered" in wearer.face(covered).is_refused("teach", name)
    wearer.face(lit).start("teach", "den")
    wearer.face(dark)
    assert "too dark" in wearer.finish().text
    wearer.face(lit).start("teach", "den")
    wearer.paused = True
    assert "paused" in wearer.finish().text and "paused" in wearer.is_refused("teach", "study")
    wearer.paused = False
    wearer.face(lit).start("teach", "den")
    wearer.teacher.turn(wearer.t + 60, None)
    assert "no picture" in wearer.heard[-1].text
    assert wearer.places == enrolled.manifest.places and not settings.state_dir.exists()


def test_a_camera_on_a_table_teaches_nothing(settings, enrolled, rooms):
    wearer = Wearer(replace(settings, unworn_after_s=1), enrolled).face(rooms["study"][:1], 4)
    assert "not being worn" in wearer.is_refused("teach", "study")


def test_bad_names_are_refused_without_being_repeated(settings, enrolled, rooms):
    wearer = Wearer(settings, enrolled).face(rooms["study"])
    bad = ["", " ", "None", "unavailable", "a\nb", "\udcff", "\u200b", "--", "x" * 101]
    for name in [*bad, "x" + " " * 10**6 + "y"]:
        for words in [("teach", name), ("forget", name), ("rename", "study", name)]:
            assert wearer.is_refused(*words).startswith("Nothing changed. That name")
    assert "named attic" in wearer.is_refused("forget", "attic")
    assert "already" in wearer.is_refused("rename", "study", "Living_Room")
    assert "keeps its name" in wearer.is_refused("rename", "study", "elsewhere")
    assert "Go to the place" in wearer.is_refused("rename", "", "den")
    assert "nothing to undo" in wearer.is_refused("undo")


def test_undo_stops_a_look_around_and_other_commands_do_not(settings, enrolled, rooms):
    wearer = Wearer(settings, enrolled).face(rooms["study"])
    wearer.start("teach", "den")
    wearer.start("forget", "study")
    assert wearer.teacher.busy and "Keep looking" in wearer.heard[-1].text
    assert wearer.does("undo") == "Stopped the lesson of den."
    assert wearer.places == enrolled.manifest.places


def test_a_renamed_place_stays_the_answer(settings, enrolled, rooms):
    wearer = Wearer(settings, enrolled).face(rooms["study"], 3)
    wearer.does("rename", "study", "office")
    assert [event.place for event in wearer.events][-2:] == ["study", "office"]


def test_a_private_place_is_not_exposed_by_forgetting_or_renaming(settings, enrolled, rooms):
    settings = replace(settings, private_places=("Study",))
    wearer = Wearer(settings, enrolled).face(rooms["kitchen"][:4], 8)
    assert not wearer.recogniser.state.privacy.private
    assert "is private" in wearer.is_refused("rename", "study", "office")
    wearer.does("forget", "study")
    assert wearer.recogniser.state.privacy.private
    for each in (wearer, Wearer(settings, enrolled)):
        each.face(rooms["study"][:4]).does("teach", "kitchen")
        each.stay(5)
        assert each.recogniser.place == "kitchen" and each.recogniser.state.privacy.private


def test_the_limit_of_places_is_told_before_the_look_around(settings, empty, memories, rooms):
    places = [Place(f"room {at}", f"room {at}", memories["study"][:1]) for at in range(250)]
    wearer = Wearer(settings, with_places(empty, places)).face(rooms["study"])
    assert "the limit" in wearer.is_refused("teach", "attic") and len(wearer.heard) == 1


def test_the_queue_refuses_what_is_retained_stale_forbidden_or_one_of_a_flood(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(commands, "time", SimpleNamespace(monotonic=lambda: 1000.0))

    def refusals(*given, network=True):
        queue = Commands(Pause(tmp_path), teach_over_network=network)
        for ago_s, fields in given:
            queue.put(Command("undo", received_s=1000 - ago_s, **fields))
        return [refusal for _, refusal in queue.take()]

    assert refusals((2, {}), (1, {})) == [None, None]
    assert "retained" in refusals((1, {"retained": True}))[0]
    assert "too long" in refusals((9, {}))[0]
    off, shell = refusals((1, {}), (1, {"origin": "shell"}), network=False)
    assert "teach_over_network" in off and shell is None
    *flood, shell = refusals(*[(1, {})] * 1000, (1, {"origin": "shell"}))
    assert 0 < len(flood) < 50 and all("Too many" in each for each in flood) and shell is None
