"""Teaching through the whole loop: a camera, threads, a shell and restarts."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest
from msgspec.structs import replace

from hereabouts.device.bundle_file import write_bundle
from hereabouts.device.cameras.camera import Camera
from hereabouts.device.control import commands
from hereabouts.device.control.shell import Shell
from hereabouts.device.loop import Parts
from hereabouts.device.teaching import footage, teacher
from hereabouts.device.teaching.store import Store
from hereabouts.models.bundle import read_bundle
from hereabouts.models.places.tutor import Tutor
from tests.device.rig import Device
from tests.mosquitto import eventually
from tests.places.conftest import command
from tests.teaching.wearer import files

pytestmark = [
    pytest.mark.usefixtures("alone"),
    pytest.mark.skipif(sys.platform != "linux", reason="a shell reaches the loop only on Linux"),
]
PATIENCE_S = 60


@pytest.fixture(autouse=True)
def _short_lessons_and_no_haste(monkeypatch):
    monkeypatch.setattr(footage, "LOOK_AROUND_S", 1.0)
    monkeypatch.setattr(footage, "SHORTEST_S", 0.5)
    monkeypatch.setattr(teacher, "_LOST_AFTER_S", PATIENCE_S)
    monkeypatch.setattr(commands, "STALE_AFTER_S", PATIENCE_S)
    monkeypatch.setattr(commands, "GATHER_S", 0)
    monkeypatch.setattr(commands, "FLOODS", ((100, 1.0),))
    monkeypatch.setattr("hereabouts.device.control.reloader.SETTLE_S", 0.05)


class Room(Camera):
    """A world of one camera, which shows the real first start a real room."""

    note = None

    def __init__(self, images):
        self.images = cycle(images)

    def parts(self):
        return Parts(lambda settings: self)

    def grab(self):
        time.sleep(0.05)
        return time.monotonic()

    def retrieve(self):
        return next(self.images)

    def close(self):
        pass


def until(device, condition):
    eventually(lambda: device.error or condition(device.status), PATIENCE_S)
    assert not device.error


def test_from_no_bundle_to_a_saved_one_in_a_shell(settings, rooms, tmp_path):
    room = Room(rooms["kitchen"])
    with Device(replace(settings, fov_deg=160), room) as device:
        until(device, lambda status: status.place and "No places yet" in status.lesson)
        taught = command("teach", "Küche")
        assert taught.exit_code == 0 and taught.stderr.splitlines()[0].startswith("Look slowly")
        until(device, lambda status: status.place == "Küche")
        assert device.status.lesson.startswith("Learned Küche (1 lesson)")
        refused = command("teach", "a\udcffb")
        assert refused.exit_code == 1 and "not valid text" in refused.stderr
        assert command("rename", "küche", "galley").exit_code == 0
        assert command("save", tmp_path / "saved.zip").exit_code == 0
        assert command("forget", "galley").exit_code == 0
    with Device(replace(settings, fov_deg=160), room) as device:
        until(device, lambda status: status.place == "elsewhere")
        assert command("undo").exit_code == 0
        until(device, lambda status: status.manifest.places == ("galley",))
    saved = read_bundle(tmp_path / "saved.zip").manifest
    assert (saved.places, saved.id_of("galley")) == (("galley",), "küche")
    assert "No device is running" in command("undo").stderr


def test_answers_keep_coming_in_a_lesson_and_a_new_bundle_or_a_second_tap_waits(
    settings, rooms, empty, enrolled, tmp_path, monkeypatch
):
    begun, finish, learn = threading.Event(), threading.Event(), Tutor.learn

    def held_up(*arguments):
        begun.set()
        finish.wait(PATIENCE_S)
        return learn(*arguments)

    monkeypatch.setattr(Tutor, "learn", held_up)
    settings, room = replace(settings, bundle=tmp_path / "home.zip"), Room(rooms["elsewhere"])
    write_bundle(empty, settings.bundle)
    with Device(settings, room) as device:
        until(device, lambda status: status.place)
        shell = threading.Thread(target=list, args=[Shell(None, None).change("teach", "hall")])
        shell.start()
        assert begun.wait(PATIENCE_S)
        write_bundle(enrolled, settings.bundle)
        room.images = cycle([0 * rooms["study"][0]])
        until(device, lambda status: status.sight == "dark")
        finish.set()
        shell.join()
        until(device, lambda status: status.manifest.places == (*enrolled.manifest.places, "hall"))
        room.images = cycle(rooms["elsewhere"])
        until(device, lambda status: status.sight == "ok" and status.place)
        with ThreadPoolExecutor(2) as phone:
            taps = phone.map(list, [Shell(None, None).change("teach", "hall") for _ in range(2)])
        assert sorted(said[-1][:15] for said in taps) == ["Learned hall (2", "Learned hall (3"]
        kept = files(Store.of(settings).folder)
    assert 0 < max(map(len, kept.values())) < rooms["study"][0].nbytes
