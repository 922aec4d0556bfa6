import sys
import threading
import time
from unittest.mock import Mock

import cv2
import pytest

from hereabouts.device.pause import Pause
from hereabouts.device.record import record_clip
from hereabouts.device.sources.kinds import listing
from hereabouts.device.sources.photos import read_photo
from hereabouts.device.sources.recording import open_recording
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from tests.device import rig
from tests.mosquitto import eventually

pytestmark = pytest.mark.usefixtures("hurried")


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
    assert clip.duration_s == pytest.approx(0.6, abs=0.21)
    assert read_photo(clips / "Küche 1.0.aim.jpg").shape[1::-1] == rig.SIZE
    assert listing(clips) == [clip.path]
    content = clip.path.read_bytes()
    assert record("küche 1.0") == clips / "Küche 1.0" / "2.mp4"
    assert record("Küche 1.0") == clips / "Küche 1.0" / "3.mp4"
    assert clip.path.read_bytes() == content


@pytest.mark.skipif(sys.platform == "win32", reason="has no service")
def test_the_camera_is_borrowed_from_the_service_and_given_back(record, settings, world):
    def exclusive(settings):
        assert world.open_now == 0
        return world.open_camera(settings)

    with rig.Device(settings, world) as device:
        eventually(lambda: device.status.place == "desk")
        record(open_camera=exclusive)
        eventually(lambda: len(device.events) == 3)
    assert [event.place for event in device.events] == ["desk", None, "desk"]


def test_a_pause_stops_a_recording_and_keeps_nothing(record, settings, world, tmp_path):
    threading.Timer(0.3, Pause(settings.state_dir).pause).start()
    for _ in range(2):
        with pytest.raises(HereaboutsError, match="paused"):
            record(seconds=10)
    assert (world.opens, world.open_now) == (1, 0)
    assert not list(tmp_path.glob("clips/*"))


def test_a_camera_that_drops_out_leaves_no_clip(record, world, tmp_path, monkeypatch):
    monkeypatch.setattr("hereabouts.device.record.DROPPED_OUT_AFTER_S", 0.2)
    threading.Timer(0.3, setattr, [world, "plugged", False]).start()
    with pytest.raises(HereaboutsError, match="cable"):
        record(seconds=10)
    assert not list(tmp_path.glob("clips/*"))


def test_another_rotation_than_the_other_clips_is_refused(record, world):
    record()
    world.note = CameraNote("stand-in", 90)
    with pytest.raises(HereaboutsError, match=r"90 degrees.*desk\.mp4"):
        record("sink")


def test_ctrl_c_while_a_frame_is_encoded_keeps_the_clip(record, monkeypatch):
    real = cv2.VideoWriter()
    writer = Mock(wraps=real)

    def write(image):
        real.write(image)
        if writer.write.call_count == 3:
            raise KeyboardInterrupt

    writer.write.side_effect = write
    monkeypatch.setattr(cv2, "VideoWriter", Mock(wraps=cv2.VideoWriter, return_value=writer))
    assert open_recording(record(seconds=10)).frame_count == 3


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
