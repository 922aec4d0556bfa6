"""What is kept on the card, and what becomes of it."""

import errno
import os
import shutil
from dataclasses import replace as changed
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as runs
from hypothesis import strategies as st
from msgspec.structs import replace

from hereabouts.device.control.reloader import put_to_work
from hereabouts.device.teaching import changes as changes_module
from hereabouts.device.teaching.changes import Changes
from hereabouts.device.teaching.store import MOST_UNDONE, Store, digest_of
from hereabouts.models.bundle import Bundle, pack_arrays, unpack_arrays
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.tie_breaker import LANDMARKS
from hereabouts.models.lens import Lens
from hereabouts.models.places.home import Place, memories_of, with_places
from hereabouts.models.places.prior import PRIOR, Prior
from hereabouts.models.places.tutor import Sifted, Tutor
from hereabouts.models.recogniser import Recogniser
from tests.teaching.wearer import Wearer, files

SEEN = Sifted([], [], None, 9)


@pytest.fixture(scope="module")
def tutor_of(enrolled, memories):
    """Make tutors whose every lesson is another shuffle of one memory, and takes no time."""
    backbone, numbers = Recogniser(enrolled).backbone, count(1)
    lesson = memories["study"][:1]

    class Quick(Tutor):
        def learn(self, frames):
            rng = np.random.default_rng(next(numbers))
            return changed(lesson, heads=rng.permuted(lesson.heads)), None

        def most_alike(self, *_):
            return None

    return lambda bundle: Quick(bundle, backbone, Prior.unpack(bundle.part(PRIOR)))


@pytest.fixture
def store(settings):
    return Store.of(settings)


def known(bundle):
    return {name: len(memory) for name, memory in memories_of(bundle).items()}


def with_manifest(bundle, **fields):
    return Bundle(replace(bundle.manifest, **fields), bundle.parts)


def with_other_prior(bundle):
    prior = Prior.unpack(bundle.part(PRIOR))
    arrays = vars(prior.embedding)
    turned = {name: arrays[name][:, ::-1] for name in arrays if "projection" in name}
    other = changed(prior, embedding=changed(prior.embedding, **turned))
    return Bundle(bundle.manifest, {**bundle.parts, PRIOR: other.pack()})


NAMES = st.sampled_from(["kitchen", "study", "hall", "den"])
COMMANDS = st.one_of(
    st.tuples(st.sampled_from(["teach", "forget"]), NAMES),
    st.tuples(st.just("rename"), NAMES, NAMES),
    st.just(("undo",)),
)


@runs(max_examples=20)
@given(commands=st.lists(COMMANDS, min_size=6, max_size=MOST_UNDONE))
def test_any_commands_do_what_they_would_to_a_dictionary(
    tmp_path_factory, tutor_of, enrolled, commands
):
    changes = Changes(Store(tmp_path_factory.mktemp("state") / "lessons"), tutor_of(enrolled))
    homes = [{name: (name, lessons) for name, lessons in known(enrolled).items()}]
    for action, *names in commands:
        home = dict(homes[-1])
        possible = {
            "teach": True,
            "undo": len(homes) > 1,
            "forget": set(names) <= set(home),
            "rename": [name in home for name in names] == [True, False],
        }
        if not possible[action]:
            with pytest.raises(HereaboutsError):
                getattr(changes, action)(*names)
            continue
        bundle = getattr(changes, action)(*names, *[SEEN] * (action == "teach")).bundle
        if action == "teach":
            place_id, lessons = home.get(names[0], (bundle.manifest.id_of(names[0]), 0))
            home[names[0]] = place_id, lessons + 1
        elif action == "rename":
            home[names[1]] = home.pop(names[0])
        elif action == "forget":
            del home[names[0]]
        homes = homes[:-1] if action == "undo" else [*homes, home]
        found = {name: (bundle.manifest.id_of(name), n) for name, n in known(bundle).items()}
        assert found == homes[-1] and len({key for key, _ in found.values()}) == len(found)
        assert changes.resume() == (bundle, None)


def test_lessons_go_on_with_a_new_bundle(store, tutor_of, empty, enrolled, memories):
    first = Changes(store, tutor_of(empty))
    for name in ("Living_Room", "hall", "kitchen"):
        first.teach(name, SEEN)
    first.rename("kitchen", "galley")
    wider = with_manifest(enrolled, lens=Lens.from_fov(enrolled.manifest.lens.image_size, 140))
    second = Changes(store, tutor_of(wider))
    bundle, notice = second.resume()
    assert (known(bundle), notice) == ({"galley": 2, "Living_Room": 2, "study": 1, "hall": 1}, None)
    assert bundle.manifest.id_of("galley") == "kitchen"

    saved = second.forget("study").bundle
    assert "study" not in known(Changes(store, tutor_of(enrolled)).resume()[0])
    assert Changes(store, tutor_of(saved)).resume() == (saved, None)
    anew = with_places(enrolled, [Place("study", "study", memories["kitchen"])])
    assert "study" in known(Changes(store, tutor_of(anew)).resume()[0])


def test_two_spellings_in_an_older_bundle_stay_two_places(store, tutor_of, enrolled):
    places = ("living room", "living_room", "study")
    changes = Changes(store, tutor_of(with_manifest(enrolled, places=places)))
    assert [*known(changes.teach("living_room", SEEN).bundle).values()] == [1, 2, 1]


def test_landmarks_follow_their_place(store, tutor_of, enrolled):
    arrays = {"base": np.ones(1)} | {f"{at}.views": np.array([at]) for at in range(3)}
    bundle = Bundle(enrolled.manifest, {**enrolled.parts, LANDMARKS: pack_arrays(arrays)})
    changes, (first, second, _) = Changes(store, tutor_of(bundle)), bundle.manifest.places
    changes.forget(first)
    changes.rename(second, "lounge")
    after = unpack_arrays(changes.teach(first, SEEN).bundle.part(LANDMARKS))
    assert {key: int(array[0]) for key, array in after.items()} == {
        "base": 1,
        "0.views": 1,
        "1.views": 2,
    }


@pytest.mark.parametrize("what", ["prior", "camera"])
def test_lessons_that_do_not_fit_are_named_and_kept(store, tutor_of, empty, enrolled, what):
    before = with_manifest(empty, camera=CameraNote("imx708"))
    Changes(store, tutor_of(before)).teach("hall", SEEN)
    turned = with_manifest(enrolled, camera=CameraNote("imx708", 180))
    changes = Changes(store, tutor_of(turned if what == "camera" else with_other_prior(enrolled)))
    bundle, notice = changes.resume()
    assert "hall" not in known(bundle) and "hall do not fit" in notice
    assert "teach again: hall" in changes.teach("study", SEEN).sentence
    assert known(changes.teach("hall", SEEN).bundle)["hall"] == 1 and not changes.resume()[1]
    assert known(Changes(store, tutor_of(before)).resume()[0]) == {"hall": 1}


def test_lessons_fit_the_other_runtime(settings, demo, enrolled, rooms):
    pytest.importorskip("ai_edge_litert")
    from hereabouts.export.bundles.export import for_device
    from hereabouts.export.home import read_home

    Wearer(settings, enrolled).face(rooms["study"]).does("teach", "study")
    lite = with_manifest(for_device(read_home(demo / "home"), "tflite"), objects=())
    wearer = Wearer(settings, lite).face(rooms["study"])
    assert wearer.notice is None and "3 lessons" in wearer.does("teach", "study")


def test_a_power_cut_at_any_step_leaves_the_state_before_or_after(
    store, tutor_of, empty, tmp_path, monkeypatch
):
    """The card is copied before each step that changes it, with its drafts cut short."""
    tutor, cards = tutor_of(empty), []
    changes = Changes(store, tutor)
    for _ in range(MOST_UNDONE + 2):  # so that the next lesson also deletes a file
        before = changes.teach("hall", SEEN).bundle

    def watched(step):
        def cut_first(*arguments, **options):
            cards.append(shutil.copytree(store.folder, tmp_path / str(len(cards)) / "lessons"))
            for draft in cards[-1].glob(".*"):
                os.truncate(draft, draft.stat().st_size // 2)
            return step(*arguments, **options)

        return cut_first

    with monkeypatch.context() as patch:
        for owner, name in [(os, "fsync"), (Path, "replace"), (Path, "unlink")]:
            patch.setattr(owner, name, watched(getattr(owner, name)))
        after = changes.teach("hall", SEEN).bundle
    found = [Changes(Store(card), tutor).resume() for card in cards]
    assert {[(before, None), (after, None)].index(each) for each in found} == {0, 1}
    littered = next(card for card in cards if any(card.glob(".*")))
    Changes(Store(littered), tutor).undo()
    assert not any(littered.glob(".*"))


@pytest.mark.parametrize("room_for", [0, 1])
def test_a_full_disk_refuses_the_lesson_and_loses_none(
    settings, enrolled, rooms, monkeypatch, room_for
):
    wearer = Wearer(settings, enrolled).face(rooms["study"])
    wearer.does("teach", "study")
    writes, write = count(), Path.write_bytes

    def filling(path, content):
        if next(writes) < room_for:
            return write(path, content)
        write(path, content[:99])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        for words in [("teach", "study"), ("forget", "study"), ("undo",)]:
            assert "No space left" in wearer.is_refused(*words)
    assert "3 lessons" in wearer.does("teach", "study")


def test_damage_is_told_and_costs_only_what_it_hit(store, tutor_of, empty):
    changes = Changes(store, tutor_of(empty))
    hall = memories_of(changes.teach("hall", SEEN).bundle)["hall"]
    changes.teach("den", SEEN)
    os.truncate(store.folder / f"{digest_of(hall)}.npz", 999)
    bundle, notice = changes.resume()
    assert known(bundle) == {"den": 1} and "hall" in notice

    journal = store.folder / "journal.json"
    sound = journal.read_bytes()
    journal.write_bytes(b'{"version": 2}')
    with pytest.raises(HereaboutsError, match="newer"):
        changes.teach("attic", SEEN)
    for damaged in (sound[:50], sound.replace(b':"den"}', b':"none"}'), b"\xff"):
        journal.write_bytes(damaged)
        assert "damaged" in changes.resume()[1]
    left = set(files(store.folder).values())
    assert known(changes.teach("attic", SEEN).bundle) == {"attic": 1}
    assert left < set(files(store.folder.parent).values())


def test_storage_is_bounded_and_unused_lessons_make_way(store, tutor_of, empty, monkeypatch):
    monkeypatch.setattr(changes_module, "MOST_LESSONS_IN_ALL", 2)
    Changes(store, tutor_of(with_other_prior(empty))).teach("attic", SEEN)
    changes = Changes(store, tutor_of(empty))
    changes.teach("hall", SEEN)
    for _ in range(MOST_UNDONE):
        changes.teach("den", SEEN)
        with pytest.raises(HereaboutsError, match="its limit"):
            changes.teach("den", SEEN)
        changes.forget("den")
    assert len(files(store.folder)) <= MOST_UNDONE // 2 + 3 and not changes.resume()[1]


def test_lessons_are_the_wearers_own_and_never_bear_on_a_file(settings, tutor_of, store, empty):
    Changes(store, tutor_of(empty)).teach("hall", SEEN)
    assert Wearer(settings, empty).places == ("hall",)
    assert put_to_work(settings, empty, live=False).recogniser.manifest.places == ()
    bob = Wearer(replace(settings, name="bob"), empty)
    assert bob.places == () and store.folder.name in bob.notice
