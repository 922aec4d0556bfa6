import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import nullcontext, suppress
from itertools import count, pairwise

import cv2
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from hereabouts.cli.main import main
from hereabouts.device.cameras.replay import Replay
from hereabouts.device.control import channel, sharing
from hereabouts.device.control.pause import Pause
from hereabouts.device.control.wearers import key_of
from hereabouts.device.record import record_clip
from hereabouts.device.sources import writer
from hereabouts.device.sources.kinds import listing
from hereabouts.device.sources.photos import read_photo
from hereabouts.device.sources.recording import open_recording
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from tests.device import rig
from tests.mosquitto import eventually

pytestmark = pytest.mark.usefixtures("hurried")
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the service")


@pytest.fixture
def record(settings, world, tmp_path):
    def record(name="desk", seconds=0.3, countdown_s=0, open_camera=world.open_camera):
        return record_clip(name, tmp_path / "clips", settings, seconds, countdown_s, open_camera)

    return record


def test_a_clip_comes_with_its_note_and_a_still_and_is_never_overwritten(record, tmp_path, caplog):
    caplog.set_level("INFO")
    clips = tmp_path / "clips"
    start_s = time.monotonic()
    assert record("Küche 1.0", seconds=0.6, countdown_s=0.3) == clips / "Küche 1.0.mp4"
    assert time.monotonic() - start_s > 0.8 and caplog.messages[0] == "1..."
    clip = open_recording(clips / "Küche 1.0.mp4")
    assert (clip.size, clip.note) == (rig.SIZE, rig.NOTE)
    assert 0 < clip.duration_s < 0.81
    assert read_photo(clips / "Küche 1.0.aim.jpg").shape[1::-1] == rig.SIZE
    assert listing(clips) == [clip.path]
    content = clip.path.read_bytes()
    assert record("küche 1.0") == clips / "Küche 1.0" / "2.mp4"
    assert record("Küche 1.0") == clips / "Küche 1.0" / "3.mp4"
    assert clip.path.read_bytes() == content


@pytest.fixture
def once_recording(monkeypatch):
    """Act when the clip has its sixth frame, however long a busy machine takes to get there."""

    def once_recording(action):
        add, added = writer._Encoder.add, count(1)

        def add_and_act(encoder, frame):
            add(encoder, frame)
            if next(added) == 6:
                action()

        monkeypatch.setattr(writer._Encoder, "add", add_and_act)

    return once_recording


@linux
def test_places_keep_coming_and_the_clip_has_its_own_rate(record, settings, world, once_recording):
    with rig.Device(replace(settings, fps=2, source="/dev/video0"), world) as device:
        eventually(lambda: device.status.place == "desk")
        once_recording(lambda: setattr(world, "place", "sink"))
        looked = world.recogniser.analysed
        clip = open_recording(record(seconds=2))
        assert 0 < world.recogniser.analysed - looked < 15
        eventually(lambda: [event.place for event in device.events] == ["desk", "sink"])
        eventually(lambda: world.rates == [2, 10, 2])
    images = [frame.image for frame in clip.frames()]
    moved = sum(cv2.absdiff(*pair).mean() > 3 for pair in pairwise(images))
    assert (world.opens, clip.note) == (1, rig.NOTE) and moved > 7  # the loop looks at four


@linux
def test_a_service_with_a_bad_bundle_opens_the_camera_for_a_clip_only(record, settings, world):
    settings.bundle.write_bytes(b"damaged")
    with rig.Device(settings, world):
        eventually(lambda: any(p.scope == scope(settings) for p in channel.peers("loop")))
        world.plugged = False
        with pytest.raises(HereaboutsError, match="No such device"):
            record(open_camera=None)
        world.plugged = True
        time.sleep(0.5)
        assert record(open_camera=None).exists()
        eventually(lambda: not world.open_now)


@linux
def test_a_client_that_stops_reading_holds_up_nothing(settings, world):
    with rig.Device(replace(settings, fps=5), world) as device:
        eventually(lambda: device.status.place == "desk")
        (loop,) = (peer for peer in channel.peers("loop") if peer.scope == scope(settings))
        with socket.socket(socket.AF_UNIX) as mute, socket.socket(socket.AF_UNIX) as stuck:
            mute.connect(loop.address)
            stuck.connect(loop.address)
            channel._send(stuck, sharing._request(settings))
            time.sleep(0.8)  # in which its buffer fills
            world.place = "sink"
            eventually(lambda: device.status.place == "sink" and world.rates == [5, 10])
        eventually(lambda: world.rates == [5, 10, 5])


@linux
def test_the_socket_cannot_lift_the_wearers_own_pause(settings, world):
    pause = Pause(settings.state_dir, key_of(settings.name))
    pause.pause()
    with rig.Device(settings, world) as device:
        eventually(lambda: device.status.paused)
        (loop,) = (peer for peer in channel.peers("loop") if peer.scope == scope(settings))
        assert not list(channel.ask(loop, channel.SetPause("by-wearer", False)))
        assert next(channel.ask(loop, channel.SetPause("from-0a", False))).paused
    assert pause.is_on() and not world.opens


def scope(settings):
    return channel.Peer.of("loop", settings).scope


@linux
def test_only_the_same_camera_is_shared_and_only_as_it_is_set(record, settings, world):
    with rig.Device(replace(settings, source=1), world) as device:
        eventually(lambda: device.status.place)
        record()
        assert world.opens == 2
    with rig.Device(replace(settings, rotation_deg=180), world) as device:
        eventually(lambda: device.status.place)
        with pytest.raises(HereaboutsError, match="another `rotation_deg`"):
            record()


@linux
@pytest.mark.parametrize(("owner", "answers"), [(False, []), (True, ["group `video`"])])
def test_a_user_who_may_not_open_the_camera_gets_no_frames(settings, world, owner, answers):
    if os.geteuid():
        pytest.skip("only root can be another user")
    nobody = 65534
    with rig.Device(settings, world) as device:
        eventually(lambda: device.status.place)
        (loop,) = (peer for peer in channel.peers("loop") if peer.scope == scope(settings))
        settings.state_dir.chmod(0o755)
        os.chown(settings.state_dir, nobody if owner else 0, 0)
        # Connects as that user, and leaves the connection to this process.
        with socket.socket(socket.AF_UNIX) as connection:
            script = (
                "import os, socket, sys; s = socket.socket(fileno=int(sys.argv[1]));"
                f"os.setuid({nobody}); s.connect({loop.address!r})"
            )
            number = connection.fileno()
            subprocess.run([sys.executable, "-c", script, str(number)], pass_fds=[number])
            with suppress(BrokenPipeError):
                channel._send(connection, sharing._request(settings))
            heard = b""
            with suppress(ConnectionResetError):
                heard = connection.recv(10_000, socket.MSG_WAITALL)
    assert len(heard) < 500 and bool(heard) == owner
    assert all(answer.encode() in heard for answer in answers)


@pytest.mark.parametrize("running", [False, pytest.param(True, marks=linux)])
def test_a_pause_ends_a_clip_and_keeps_it(
    record, settings, world, tmp_path, once_recording, caplog, running
):
    with rig.Device(settings, world) if running else nullcontext() as device:
        eventually(lambda: not device or device.status.place)
        once_recording(Pause(settings.state_dir).pause)
        assert 0.4 < open_recording(record(seconds=20)).duration_s < 10
        with pytest.raises(HereaboutsError, match="paused"):
            record("sink")
        eventually(lambda: (world.opens, world.open_now) == (1, 0))
    assert "ends early" in caplog.text and not list(tmp_path.glob("clips/sink*"))


def test_a_clip_goes_on_after_a_stall(record, world, once_recording, caplog, monkeypatch):
    monkeypatch.setattr("hereabouts.device.cameras.feed.REOPEN_AFTER_S", 0.2)

    def stall():
        world.plugged = False
        threading.Timer(1.2, setattr, [world, "plugged", True]).start()

    once_recording(stall)
    assert open_recording(record(seconds=4)).duration_s > 2 and "early" not in caplog.text
    assert world.opens > 1


def test_a_camera_that_drops_out_leaves_what_it_gave(
    record, world, once_recording, monkeypatch, caplog
):
    monkeypatch.setattr(sharing, "DROPPED_OUT_AFTER_S", 0.2)
    once_recording(lambda: setattr(world, "plugged", False))
    clip = open_recording(record(seconds=20))
    assert clip.duration_s > 0.4 and clip.note == rig.NOTE and "cable" in caplog.text


@linux
def test_a_killed_recording_leaves_a_clip_and_nothing_hidden(record, tmp_path):
    words = ["record", "hall", "--source", record(), "--seconds", "60", "--countdown", "0"]
    command = [sys.executable, "-c", "from hereabouts.cli.main import main; main()", *words]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert any("Recording" in line for line in process.stderr)
        path = tmp_path / "clips" / "hall.mp4"
        try:
            eventually(lambda: path.read_bytes().count(b"moof") > 1, 30)  # a second each
        finally:
            process.kill()
    clip = open_recording(path)
    assert len(list(clip.frames())) >= 10 and clip.note == rig.NOTE
    assert not list(tmp_path.glob("clips/.*"))


def test_what_a_driver_prints_stays_out_of_the_commands_output(record, tmp_path, monkeypatch):
    words = ["--source", str(record())]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Replay, "set_rate", lambda *_: print("GST_ARGUS", flush=True))
    for command in (["doctor"], ["record", "hall", "--seconds", "1", "--countdown", "0"]):
        result = CliRunner().invoke(main, command + words)
        assert "GST_ARGUS" in result.stderr and "GST_ARGUS" not in result.stdout and result.stdout


def test_hidden_footage_that_a_power_cut_left_is_named(record, tmp_path, caplog):
    draft = tmp_path / "clips" / "sink" / ".0123456789ab.draft.mp4"
    draft.parent.mkdir(parents=True)
    draft.write_bytes(b"footage")
    record()
    assert str(draft) in caplog.text


def test_another_rotation_than_the_other_clips_is_refused(record, world):
    record()
    world.note = CameraNote("stand-in", 90)
    with pytest.raises(HereaboutsError, match=r"90 degrees.*desk\.mp4"):
        record("sink")


def test_ctrl_c_keeps_the_clip(record, once_recording):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # even in the background
    try:
        once_recording(lambda: signal.raise_signal(signal.SIGINT))
        assert 0.4 < open_recording(record(seconds=20)).duration_s < 10
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_name_typed_with_its_extension_gives_the_same_place(record):
    assert record("desk.MP4").name == "desk.mp4"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, such a name is not too long")
def test_what_cannot_be_saved_is_refused_before_the_countdown(record, tmp_path):
    (tmp_path / "clips").mkdir()
    start_s = time.monotonic()
    with pytest.raises(HereaboutsError, match="cannot be written"):
        record("\N{HOUSE BUILDING}" * 90, countdown_s=20)
    with pytest.raises(HereaboutsError, match="nan seconds"):
        record(seconds=float("nan"), countdown_s=20)
    assert time.monotonic() - start_s < 15


@pytest.mark.parametrize("name", ["None", "../desk", "a:b", ".desk", " "])
def test_a_bad_name_is_refused_before_the_camera_opens(record, world, name):
    with pytest.raises(HereaboutsError):
        record(name)
    assert world.opens == 0
