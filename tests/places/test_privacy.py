"""The one decision on privacy, and the saved video that follows it."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.device import video
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.status import Status, Step
from hereabouts.models.events import ObjectsEvent
from hereabouts.models.places.stage import PlaceEstimate
from hereabouts.models.privacy import LONGEST_DOUBT_S, SURE_AFTER_S, PrivacyGuard
from hereabouts.models.recogniser import Recogniser, State
from tests.places.conftest import command, write_video

GREY = np.full((90, 160, 3), 128, np.uint8)


def is_black(image):
    return np.median(image) < 5


def kept(answers, private=("bath",), image=GREY, fps=2):
    """Tell, for each of these answers in turn, whether the video shows its frame."""
    guard, written = PrivacyGuard(private, ("bath", "desk")), []
    film = video.AnnotatedVideo(lambda frame: written.append((frame.t, not is_black(frame.image))))
    for index, place in enumerate(answers):
        t, estimate = index / fps, PlaceEstimate(place, evidence=np.zeros(3))
        state = State(estimate, guard.update(t, estimate))
        recogniser = SimpleNamespace(state=state, place=place, objects=None)
        film.add(Step(Status(), [], Frame(t, image), recogniser))
    film.close()
    assert [t for t, _ in written] == [index / fps for index in range(len(answers))]
    return [shown for _, shown in written]


@given(
    st.lists(st.tuples(st.sampled_from(["bath", "desk", "elsewhere", None]), st.integers(1, 20)))
)
def test_nothing_is_kept_from_just_before_a_private_place_until_another_is_sure(visits):
    answers = [place for place, frames in visits for _ in range(frames)]
    sure = round(2 * SURE_AFTER_S)
    for index in np.flatnonzero(kept(answers)):
        assert not {"bath", None} & {*answers[index : index + sure]}
        last = max((n for n in range(index) if answers[n] in ("bath", None)), default=-1)
        since = "".join(place[0] for place in answers[last + 1 : index + sure])
        assert "d" * sure in since


def test_public_places_and_the_way_between_them_are_kept():
    shown = kept(["desk"] * 20 + ["elsewhere"] * 100 + ["desk"] * 20)
    assert all(shown[1:-6])
    assert all(kept(["bath", None, "elsewhere"], private=()))


def test_a_private_place_that_is_recognised_late_is_blacked_out_from_the_door():
    late = round(2 * LONGEST_DOUBT_S) - 10
    shown = kept(["desk"] * 20 + ["elsewhere"] * late + ["bath"] * 2)
    assert any(shown[:20]) and not any(shown[20:])


def test_the_frames_that_wait_fit_their_bound_and_the_rest_are_black(monkeypatch):
    monkeypatch.setattr(video, "MAX_HELD_BYTES", 200_000)
    noise = np.random.default_rng(0).integers(0, 256, GREY.shape, np.uint8)
    tracemalloc.start()
    shown = kept(["desk"] * 50 + ["elsewhere"] * 200 + ["desk"] * 50, image=noise, fps=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6 and not any(shown[50:250])  # all 200 would take 3 MB


def test_every_spelling_of_a_private_place_is_private():
    guard = PrivacyGuard(["dining room"], ("dining room", "dining_room"))
    estimate = PlaceEstimate("dining_room", evidence=np.zeros(3))
    assert all(guard.update(t, estimate).private for t in range(9))


def test_a_place_that_is_held_but_no_longer_believed_is_not_sure():
    guard = PrivacyGuard(["bath"], ("bath", "desk"))
    held = PlaceEstimate("desk", 0.2, {"bath": 0.1, "desk": 0.2, "elsewhere": 0.7}, evidence=0)
    assert all(guard.update(t, held).private for t in range(9))


@pytest.fixture(scope="module")
def walk(rooms):
    """The study is entered, passes for elsewhere for a while, and is left for the kitchen."""
    visits = [("kitchen", 80), ("study", 30), ("elsewhere", 32), ("study", 20), ("kitchen", 90)]
    return [
        (name, rooms[name][n % len(rooms[name])]) for name, count in visits for n in range(count)
    ]


def test_a_saved_video_holds_no_frame_of_a_private_place(demo, walk, tmp_path):
    source = write_video(tmp_path / "walk.mp4", [image for _, image in walk], fps=10)
    config, seen = tmp_path / "settings.toml", tmp_path / "seen.mp4"
    config.write_text('private_places = ["study"]')
    options = ["--source", source, "--config", config, "--save-video", seen]
    assert '"elsewhere"' in command("run", demo / "home.zip", *options).output
    black = [is_black(frame.image) for frame in open_recording(seen).frames()]
    assert len(black) == len(walk)
    assert all(black[80:162]) and not all(black[:80]) and not all(black[162:])


def test_objects_are_not_looked_for_until_the_wearer_has_surely_left(bundle, walk):
    recogniser = Recogniser(bundle, private_places=["study"])
    events = [e for n, (_, image) in enumerate(walk) for e in recogniser.see(n / 10, image)]
    looks = [event.t for event in events if isinstance(event, ObjectsEvent)]
    assert min(looks) < 8 and max(looks) > 16.2
    assert not [t for t in looks if 8.5 < t < 16.2 + SURE_AFTER_S]
