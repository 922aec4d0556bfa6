import http.server
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from hereabouts.device.cameras import feed, mains
from hereabouts.device.cameras.feed import Feed
from hereabouts.device.cameras.mounted import open_camera
from hereabouts.device.settings import Settings, is_live
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from tests.device import picamera2_stand_in as stand_in
from tests.device.rig import texture
from tests.mosquitto import eventually, free_port

pytestmark = pytest.mark.usefixtures("hurried")


@pytest.fixture
def attach(monkeypatch):
    def attach(model):
        monkeypatch.setitem(sys.modules, "picamera2", library := stand_in.library(model))
        return library.sensor

    return attach


@pytest.mark.parametrize(
    ("model", "mode", "size"),
    [
        ("imx708_wide", (2304, 1296), (640, 360)),
        ("imx219", (1640, 1232), (640, 480)),
        ("ov5647", (1296, 972), (640, 480)),
        ("imx477", (2028, 1520), (640, 480)),
        ("imx296", (1456, 1088), (640, 478)),
    ],
)
def test_the_pi_camera_sees_its_whole_field_in_the_right_colours(attach, model, mode, size):
    sensor = attach(model)
    with closing(open_camera(Settings())) as camera:  # the default where picamera2 is installed
        for _ in range(8):  # more than it has buffers
            age_s = -camera.grab() + time.monotonic()
        image = camera.retrieve()
        assert sensor.mode[:2] == (mode, 12 if model == "imx477" else 10)
        assert camera.note.crop_px == sensor.mode[3] and sensor.mode[3][:2] == (0, 0)
        assert image.shape[1::-1] == size
        assert tuple(image[-1, -1]) == (stand_in.BLUE, stand_in.GREEN, stand_in.RED)
        assert stand_in.LATENCY_S / 2 < age_s < 5
        assert sensor.controls["AeExposureMode"] == 1
        assert sensor.controls.get("AfMode") == (0 if model == "imx708_wide" else None)
        for fps, length_us in [(1, 200_000), (10, 33_333)]:
            camera.set_rate(fps)
            camera.grab()
            assert sensor.controls["FrameDurationLimits"] == (length_us, length_us)
    assert not sensor.acquired
    assert sensor.peak_bytes < 24e6  # a Zero 2 W is short of contiguous memory


@pytest.mark.parametrize("fps", [0.1, 1, 4, 10])
def test_exposures_are_those_of_enrolment_at_any_rate_and_in_any_light(attach, fps):
    sensor = attach("imx708_wide")
    needs = [2e3, 9e4, 1.3e5, 1.9e5, 3e5, 2e6, 1.9e5, 9e4]  # dusk falls, and a lamp is lit

    def exposures(fps):
        with closing(open_camera(Settings())) as camera:
            camera.set_rate(fps)
            for sensor.needs_us in needs:
                camera.grab()  # shows that the light has changed
                camera.grab()
                yield sensor.exposure_us, stand_in.frame_length_us(sensor)

    enrolled, seen = list(exposures(10)), list(exposures(fps))
    for (enrolled_us, _), (seen_us, _) in zip(enrolled, seen, strict=True):
        assert seen_us == enrolled_us < 33_333
    assert seen[0][1] == seen[-1][1] == pytest.approx(1e6 / np.clip(3 * fps, 5, 30), abs=1)


@pytest.mark.skipif(not Path("/usr/share/zoneinfo/zone.tab").exists(), reason="needs tzdata")
@pytest.mark.parametrize(
    ("zone", "hz"),
    [
        ("Europe/London", 50),
        ("America/Indiana/Knox", 60),
        ("America/Argentina/Salta", 50),
        ("America/Sao_Paulo", 60),
        ("Asia/Seoul", 60),
        ("Etc/UTC", 50),
    ],
)
def test_exposures_span_whole_flickers_of_the_local_mains(attach, monkeypatch, tmp_path, zone, hz):
    (tmp_path / "localtime").symlink_to(f"/usr/share/zoneinfo/{zone}")
    monkeypatch.setattr(mains, "LOCAL_TIME", tmp_path / "localtime")
    sensor = attach("imx708_wide")
    with closing(open_camera(Settings())) as camera:
        for sensor.needs_us in (3e4, 5.5e4, 1e5, 1.6e5, 1e6):
            camera.grab()
            # Each row of the sensor starts at another moment of the lamp's cycle.
            t_s = np.linspace(0, 0.01, 20)[:, None] + np.arange(sensor.exposure_us) / 1e6
            rows = (np.sin(2 * np.pi * hz * t_s) ** 2).mean(axis=1)
            assert np.ptp(rows) < 0.001


@pytest.mark.parametrize(("degrees", "fov"), [(0, 102), (90, 67), (180, 102), (270, 67)])
def test_a_camera_worn_sideways_is_turned_and_noted(attach, degrees, fov):
    attach("imx708_wide")
    with closing(open_camera(Settings(source="picamera", rotation_deg=degrees))) as camera:
        camera.grab()
        as_captured = np.rot90(camera.retrieve(), degrees // 90)
        assert as_captured.shape == (360, 640, 3) and as_captured[0, 0].min() == 255
        assert camera.note == CameraNote("imx708_wide", degrees, (0, 0, 4608, 2592), fov)


def test_a_hung_pi_camera_times_out_and_is_reopened(attach, caplog):
    sensor = attach("imx219")
    with closing(Feed(Settings(source="picamera"), open_camera)) as frames:
        frames.want(True)
        assert frames.take(5)
        sensor.hung = True
        eventually(lambda: sensor.opens > 2)
        frames.take(0)
        sensor.hung = False
        assert frames.take(5)
    assert not sensor.acquired
    assert 1 <= caplog.text.count("ribbon cable") <= 2  # not once for each attempt


def test_a_missing_module_or_a_hidden_numpy_is_explained(attach, monkeypatch, tmp_path):
    attach(None)
    with pytest.raises(HereaboutsError, match="ribbon"):
        open_camera(Settings(source="picamera"))
    sensor = attach("usb")
    with pytest.raises(HereaboutsError, match="/dev/video0"):
        open_camera(Settings(source="picamera"))
    assert not sensor.acquired
    monkeypatch.delitem(sys.modules, "picamera2")
    (tmp_path / "picamera2.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(HereaboutsError, match="pip uninstall numpy"):
        open_camera(Settings(source="picamera"))


class Capture:
    """Stands in for cv2.VideoCapture on hardware that is not here."""

    def __init__(self, source, backend, parameters=()):
        Capture.last, self.source, self.backend, self.properties = self, source, backend, {}
        self.stops = 0
        for key, value in zip(parameters[::2], parameters[1::2], strict=True):
            self.set(key, value)  # as OpenCV 4.8 does, once the pipeline is playing

    def isOpened(self):
        return True

    def set(self, key, value):
        self.properties[key] = value
        self.stops += self.backend == cv2.CAP_GSTREAMER  # OpenCV 4.8 stops it for any property
        return True


def test_usb_focus_is_fixed(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    open_camera(Settings(source=3, camera_size=(1280, 720)))
    wanted = {cv2.CAP_PROP_AUTOFOCUS: 0, cv2.CAP_PROP_FOCUS: 0, cv2.CAP_PROP_FRAME_WIDTH: 1280}
    assert Capture.last.source == 3 and wanted.items() <= Capture.last.properties.items()


def test_jetson_needs_gstreamer_and_asks_for_the_whole_sensor(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "    GStreamer:    NO")
    with pytest.raises(HereaboutsError, match="JetPack"):
        open_camera(Settings(source="jetson"))
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "    GStreamer:    YES (1.20.3)")
    open_camera(Settings(source="jetson"))
    assert Capture.last.backend == cv2.CAP_GSTREAMER
    assert "width=1640,height=1232" in Capture.last.source and "drop=true" in Capture.last.source
    assert Capture.last.stops == 0


class Mjpeg(http.server.BaseHTTPRequestHandler):
    requests = 0

    def do_GET(self):
        Mjpeg.requests += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", texture())[1].tobytes()
        head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
        with suppress(OSError):
            for _ in range(60):  # and then the connection drops
                self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(0.005)

    def log_message(self, *_):
        pass


@pytest.mark.filterwarnings("error:The demuxer did not use")
def test_a_network_stream_is_read_reopened_and_keeps_its_password(caplog, capfd):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://anna:s3cret@127.0.0.1:{server.server_port}/video?token=s3cret"
            with closing(Feed(Settings(source=url), open_camera)) as frames:
                frames.want(True)
                assert np.abs(frames.take(10).image - texture().astype(int)).mean() < 12
                eventually(lambda: Mjpeg.requests > 1)
        finally:
            server.shutdown()
    with pytest.raises(HereaboutsError, match="cannot be opened") as caught:
        open_camera(Settings(source=f"rtsp://anna:s3cret@127.0.0.1:{free_port()}/s3cret"))
    assert "frames have stopped" in caplog.text
    assert "s3cret" not in caplog.text + str(caught.value) + capfd.readouterr().err


def test_a_slow_reader_gets_the_newest_frame_and_never_more_than_asked(settings, world):
    with closing(Feed(replace(settings, fps=20), world.open_camera)) as frames:
        frames.want(True)
        times = [frames.take(5).t for _ in range(8)]
        assert times[-1] - times[0] > 6.2 / 20
        eventually(lambda: frames.grabbed_s > times[-1] + 0.5)
        assert frames.take(5).t > times[-1] + 0.25


def test_reopening_is_bounded(settings, world, monkeypatch):
    monkeypatch.setattr(feed, "MAX_REOPENS", 3)
    world.plugged = False
    for patient, opens in [(False, 1), (True, 4)]:
        world.opens, frames = 0, Feed(settings, world.open_camera, patient)
        frames.want(True)
        with pytest.raises(HereaboutsError, match="No such device"):
            frames.take(5)
        assert world.opens == opens


def test_a_driver_that_never_returns_ends_the_process(settings, world, monkeypatch):
    monkeypatch.setattr(feed, "HUNG_AFTER_S", 0.1)
    world.flowing.clear()
    with closing(Feed(settings, world.open_camera)) as frames:
        frames.want(True)
        with pytest.raises(HereaboutsError, match="hangs"):
            frames.take(0.2)
        world.flowing.set()


def test_sources_are_told_apart():
    assert all(map(is_live, ["0", "/dev/video2", "/dev/v4l/by-id/x", "rtsp://h/s", "Picamera"]))
    assert not any(
        map(is_live, ["walk.mp4", "2027", "./0", r"C:\walk.mp4", "C://walk.mp4", "file:///a.mp4"])
    )
