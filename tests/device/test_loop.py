import logging
import os
import socket
import sys
import threading
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from hereabouts.cli.main import main
from hereabouts.device.control import reloader
from hereabouts.device.control.pause import Pause
from hereabouts.device.control.wearers import key_of
from hereabouts.device.loop import steps
from hereabouts.device.outputs import replacing
from hereabouts.models.bundle import read_bundle
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from tests.device import rig
from tests.mosquitto import eventually

pytestmark = pytest.mark.usefixtures("hurried")
unix = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix locks or sockets")


def at(device, place):
    eventually(lambda: device.error or (device.status.place == place and device.status.online))
    assert not device.error


@unix
def test_pause_stops_the_sensor_before_it_returns_and_outlasts_a_restart(settings, world):
    with rig.Device(settings, world) as device:
        at(device, "desk")
        assert CliRunner().invoke(main, ["pause"]).exit_code == 0
        assert world.open_now == 0
        at(device, None)
    with rig.Device(settings, world) as device:
        eventually(lambda: device.status.paused)
        assert world.opens == 1
        assert CliRunner().invoke(main, ["resume"]).exit_code == 0
        at(device, "desk")


def test_pause_follows_the_services_settings_and_works_when_they_are_broken(tmp_path, monkeypatch):
    monkeypatch.setattr("hereabouts.device.settings.SYSTEM_FILE", tmp_path / "system.toml")
    for text, folder in [('state_dir = "moved"', "moved"), ("fps = ", "state")]:
        (tmp_path / "system.toml").write_text(text)
        assert CliRunner().invoke(main, ["pause"]).exit_code == 0
        assert Pause(tmp_path / folder).is_on()


def test_a_pause_that_cannot_be_saved_still_holds_and_is_saved_later(tmp_path, caplog):
    (tmp_path / "state").write_text("in the way")
    pause = Pause(tmp_path / "state")
    pause.set_remotely(True)
    assert pause.is_on() and "cannot be saved" in caplog.text
    assert "cannot be saved" in CliRunner().invoke(main, ["pause"]).output
    (tmp_path / "state").unlink()
    assert pause.is_on() and Pause(tmp_path / "state").is_on()


def test_the_button_pauses_and_the_light_shows_it(settings, world, monkeypatch):
    gpiozero = pytest.importorskip("gpiozero")
    pins = pytest.importorskip("gpiozero.pins.mock").MockFactory()
    monkeypatch.setattr(gpiozero.Device, "pin_factory", pins)
    with rig.Device(replace(settings, button_gpio=17, light_gpio=27), world) as device:
        at(device, "desk")
        for lit in (False, True):
            assert pins.pin(27).state != lit
            pins.pin(17).drive_low()
            pins.pin(17).drive_high()
            Pause(settings.state_dir).set_remotely(False)
            eventually(lambda lit=lit: pins.pin(27).state == lit == world.open_now)


def test_a_lost_camera_gives_no_place_then_offline_and_comes_back(settings, world):
    with rig.Device(settings, world) as device:
        at(device, "desk")
        world.plugged = False
        eventually(lambda: not device.status.online)
        world.place, world.plugged = "sink", True
        at(device, "sink")
    assert [event.place for event in device.events] == ["desk", None, "sink"]
    assert world.open_now == 0


@pytest.mark.skipif(sys.platform == "win32", reason="cannot replace a file that is being read")
def test_the_service_starts_with_no_bundle_takes_new_ones_and_survives_bad_ones(
    settings, world, caplog
):
    settings.bundle.unlink()
    with pytest.raises(HereaboutsError, match=r"home\.zip"):
        next(steps(settings, parts=world.parts()))
    with rig.Device(settings, world) as device:
        at(device, "elsewhere")
        assert "No places yet" in device.status.lesson
        rig.save_bundle(settings.bundle, ("desk",))
        at(device, "desk")
        for spoil, cause in [
            (lambda path: path.write_bytes(path.read_bytes()[:99]), "damaged"),
            (lambda path: rig.save_bundle(path, lens=Lens.from_fov((64, 36), 90)), "another shape"),
            (lambda path: rig.save_bundle(path, camera=CameraNote("stand-in", 180)), "180 degrees"),
        ]:
            spoil(settings.bundle)
            eventually(lambda cause=cause: cause in caplog.text and cause in device.status.lesson)
    assert [event.place for event in device.events] == ["elsewhere", None, "desk"]
    with rig.Device(settings, world) as device:  # the bad one is still there after a reboot
        at(device, "desk")
        assert device.status.manifest.places == ("desk",)


@pytest.mark.parametrize("slow", ["read_bundle", "write_bundle"])
def test_places_keep_coming_while_a_bundle_is_loaded_or_copied(settings, world, monkeypatch, slow):
    begun, finish, real = threading.Event(), threading.Event(), getattr(reloader, slow)

    def held_up(*arguments):
        begun.set()
        finish.wait(20)
        return real(*arguments)

    with rig.Device(settings, world) as device:
        eventually((settings.state_dir / "last-good.zip").exists)
        monkeypatch.setattr(reloader, slow, held_up)
        rig.save_bundle(settings.bundle, ("desk", "sink", "piano"))
        assert begun.wait(10)
        for world.place in ("sink", "desk"):
            at(device, world.place)
        finish.set()
        world.place = "piano"
        at(device, "piano")
    assert "piano" in read_bundle(settings.state_dir / "last-good.zip").manifest.places


def test_a_wearer_never_falls_back_to_the_home_of_another(settings, world, tmp_path):
    with rig.Device(settings, world) as device:
        at(device, "desk")
    with rig.Device(replace(settings, name="bob", bundle=tmp_path / "absent.zip"), world) as device:
        at(device, "elsewhere")
        assert device.status.manifest.places == ()


def test_a_damaged_first_bundle_is_not_taken_for_none(settings, world):
    settings.bundle.write_bytes(b"half")
    with rig.Device(settings, world) as device:
        eventually(lambda: "damaged" in (device.status.lesson or ""))
        assert (world.opens, device.status.manifest, device.status.online) == (0, None, False)
        rig.save_bundle(settings.bundle)
        at(device, "desk")


def test_a_first_start_says_what_it_lacks_and_tries_again(settings, world, monkeypatch):
    monkeypatch.setattr(reloader, "RETRY_AFTER_S", 0.05)
    connected, settings = threading.Event(), replace(settings, bundle=None)

    def download(*arguments):
        if not connected.is_set():
            raise HereaboutsError("No network.")
        return world.parts().make_empty(*arguments)

    with rig.Device(settings, world, make_empty=download) as device:
        eventually(lambda: device.status.online and "No network" in device.status.lesson)
        connected.set()
        at(device, "elsewhere")
    assert not (settings.state_dir / "last-good.zip").exists()


def test_a_bundle_that_comes_during_a_first_start_ends_it(settings, world):
    settings.bundle.unlink()
    begun = threading.Event()

    def endless(settings, source, frames, stop):
        begun.set()
        stop.wait()
        raise HereaboutsError("Stopped.")

    with rig.Device(settings, world, make_empty=endless) as device:
        eventually(begun.is_set)
        rig.save_bundle(settings.bundle)
        at(device, "desk")


def test_what_a_power_cut_left_of_a_copy_is_cleared_away(settings, world):
    with replacing(settings.state_dir / "last-good.zip") as draft:
        draft.touch()
    draft.touch()
    with rig.Device(settings, world) as device:
        at(device, "desk")
    assert not draft.exists()


def test_another_crop_is_refused(settings, world):
    rig.save_bundle(settings.bundle, camera=CameraNote("imx219", crop_px=(0, 0, 3280, 2464)))
    world.note = CameraNote("imx219", crop_px=(1000, 752, 1280, 960))
    with pytest.raises(HereaboutsError, match=r"1280x960.*3280x2464"):
        for step in steps(settings, parts=world.parts()):
            assert not step.events
    assert world.open_now == 0


def test_a_misspelt_private_place_makes_everywhere_private(settings, world):
    with closing(steps(replace(settings, private_places=("snik",)), parts=world.parts())) as turns:
        at_desk = (step.status for step in turns if step.status.place == "desk")
        assert all(status.private for status in islice(at_desk, 12))


@pytest.mark.parametrize(("degrees", "fps"), [(70, 15.5), (76, 1)])
def test_a_hot_board_slows_down_well_before_it_throttles(
    settings, world, tmp_path, degrees, fps, caplog
):
    with rig.Device(settings, world, board=rig.fake_board(tmp_path, degrees, low_voltage=True)):
        eventually(lambda: world.rates[-1:] == [fps])
    assert "voltage is too low" in caplog.text


@unix
@pytest.mark.parametrize("abstract", [False, *[True] * (sys.platform == "linux")])
def test_systemd_hears_from_the_frame_loop_only(settings, world, monkeypatch, tmp_path, abstract):
    monkeypatch.chdir(tmp_path)
    address = f"@hereabouts-test-{os.getpid()}" if abstract else "notify"
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "4")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(0.1)
        turns = steps(settings, parts=world.parts())
        for _ in range(3):
            next(turns)
            assert systemd.recv(99).startswith(b"READY=1\nWATCHDOG=1\n")
        with pytest.raises(TimeoutError):
            systemd.recv(99)
        turns.close()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_running_writes_nothing_logs_nothing_and_listens_nowhere(networked, world, heard, caplog):
    def listening():
        rows = [row.split() for row in Path("/proc/self/net/tcp").read_text().splitlines()]
        own = {str(link.resolve()).split("[")[-1][:-1] for link in Path("/proc/self/fd").iterdir()}
        return {row[1] for row in rows if row[3] == "0A" and row[9] in own}

    def files():
        return {path: path.stat().st_mtime_ns for path in networked.bundle.parent.rglob("*")}

    caplog.set_level(logging.DEBUG)
    ports = listening()
    with rig.Device(networked, world):
        heard.await_payload("hereabouts/anna/place", "desk")
        eventually((networked.state_dir / "last-good.zip").exists)
        before, lines = files(), len(caplog.records)
        world.place = "sink"
        time.sleep(0.4)
        assert (files(), len(caplog.records), listening()) == (before, lines, ports)
    kept = {path.name for path in networked.state_dir.iterdir()}
    assert kept == {f"camera.{key_of('anna')}.lock", "last-good.zip"}
