"""A device with no bundle: its weights, its network and its lens."""

import hashlib
import http.server
import os
import shlex
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from msgspec import json, structs

from hereabouts.device.first_start import build, empty
from hereabouts.device.first_start.empty import empty_bundle
from hereabouts.device.first_start.lens import device_lens
from hereabouts.device.lenses.known import nominal_fov_deg
from hereabouts.device.network.backbone import dead_leaves
from hereabouts.device.network.weights import FILE, REVISION, find_weights
from hereabouts.device.settings import Settings
from hereabouts.models.bundle import read_bundle
from hereabouts.models.camera import CameraNote, SourceFormat
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.network import Network
from hereabouts.models.recogniser import Recogniser
from hereabouts.models.vision.view import working_size
from tests.device import rig

WIDE = SourceFormat("picamera", (640, 360), CameraNote("imx708_wide", fov_deg=102))
UNKNOWN = SourceFormat("0", (640, 480), CameraNote("USB camera"))


class Hub(http.server.BaseHTTPRequestHandler):
    """The model hub, for one file. It can refuse, or stop halfway until it is `released`."""

    def do_HEAD(self):
        self.send_response(403 if self.server.refusing else 200)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", f'"{hashlib.sha256(self.server.weights).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.server.weights)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.server.downloads += 1
        with suppress(OSError):
            self.wfile.write(self.server.weights[: 2**20])
            self.server.halfway.set()
            self.server.released.wait()
            self.wfile.write(self.server.weights[2**20 :])

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def weights():
    return find_weights()


@pytest.fixture
def hub(weights, tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.weights, server.refusing, server.downloads = weights.read_bytes(), False, 0
        server.halfway, server.released = threading.Event(), threading.Event()
        for name in ("HEREABOUTS_WEIGHTS", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(scope="module")
def built(weights, tmp_path_factory):
    """The state folder after a first start."""
    settings = Settings(state_dir=tmp_path_factory.mktemp("built"), weights=weights)
    empty_bundle(settings, WIDE)
    return settings.state_dir


def test_later_starts_need_no_weights_and_take_a_new_lens(built, tmp_path):
    settings = Settings(state_dir=built, weights=tmp_path / "gone")
    nominal = empty_bundle(settings, WIDE)
    stated = empty_bundle(structs.replace(settings, fov_deg=150), WIDE)
    assert nominal.parts == stated.parts and nominal.manifest.places == ()
    angles = [each.manifest.lens.fov_deg()[0] for each in (nominal, stated)]
    assert angles == pytest.approx([102, 150], abs=0.01)
    nominal.manifest.check_source(WIDE, "the empty bundle")
    assert nominal.manifest.camera == WIDE.note
    recogniser = Recogniser(nominal)
    recogniser.see(0, rig.texture(WIDE.size))
    assert recogniser.analysed == 1


def test_a_hanging_download_is_stopped_and_leaves_nothing(hub):
    settings, stop = Settings(), threading.Event()
    with ThreadPoolExecutor() as thread:
        start = thread.submit(empty_bundle, settings, WIDE, stop=stop)
        reached = hub.halfway.wait(120)
        stop.set()
        assert reached and "Stopped before" in str(start.exception())
    assert not list(settings.state_dir.glob("*.zip"))


def test_no_way_to_the_weights_names_the_setting(hub):
    hub.refusing = True
    with pytest.raises(HereaboutsError, match=r"^The network's weights cannot be.*403.*`weights`"):
        empty_bundle(Settings(), WIDE)


def test_a_build_that_never_ends_is_given_up(hub, monkeypatch):
    monkeypatch.setattr(empty, "LONGEST_BUILD_S", 0)
    with pytest.raises(HereaboutsError, match="not ready after"):
        empty_bundle(Settings(), WIDE)


def test_a_wrong_weights_folder_is_named(tmp_path):
    (tmp_path / FILE).write_bytes(b"another model")
    with pytest.raises(HereaboutsError, match=f"{FILE}: is missing, damaged or another model"):
        empty_bundle(Settings(weights=tmp_path), WIDE)


@pytest.mark.optin  # builds three times
def test_what_power_cuts_leave_is_mended(hub, built, tmp_path):
    settings, stop = Settings(), threading.Event()
    with ThreadPoolExecutor() as threads:
        killed = threads.submit(empty_bundle, settings, WIDE, stop=stop)
        hub.halfway.wait(120)
        stop.set()
        assert killed.exception()
        hub.released.set()
        for part in (tmp_path / "hub").rglob("*.incomplete"):
            os.utime(part, (0, 0))
        wanted = empty_bundle(Settings(state_dir=built), WIDE)
        assert all(b == wanted for b in threads.map(empty_bundle, [settings] * 2, [WIDE] * 2))
    assert hub.downloads == 2  # the two at once shared one
    assert not list((tmp_path / "hub").rglob("*.incomplete"))
    for path in [*(tmp_path / "hub").rglob(FILE), *settings.state_dir.glob("*.zip")]:
        os.truncate(path, 4096)
    assert empty_bundle(settings, WIDE) == wanted and hub.downloads == 3


@pytest.mark.optin
def test_another_python_builds_the_same_network(weights, built, tmp_path):
    """.ci/device-versions names Pythons with a device's libraries, or its processor."""
    if not (other := os.environ.get("HEREABOUTS_OTHER_PYTHON")):
        pytest.skip("set HEREABOUTS_OTHER_PYTHON, or run .ci/device-versions")
    size, path = working_size(WIDE.size), tmp_path / "empty.zip"
    program = shutil.copy(build.__file__, tmp_path)
    subprocess.run([*shlex.split(other), program, path, *map(str, size), weights], check=True)
    bundles = read_bundle(path), empty_bundle(Settings(state_dir=built), WIDE)
    there, here = (Network.from_bundle(bundle, "backbone") for bundle in bundles)
    inputs = {"image": next(dead_leaves(size, 1, seed=1))}
    for (name, theirs), ours in zip(
        there.run(inputs).items(), here.run(inputs).values(), strict=True
    ):
        likeness = np.corrcoef(there.decode(name, theirs).flat, here.decode(name, ours).flat)[0, 1]
        print(f"{name}: correlation {likeness:.4f}")
        assert likeness > 0.95  # the ranges' last digits differ, and with them the rounding


def test_a_stated_lens_comes_before_the_cameras_and_an_assumed_one_is_said(tmp_path):
    measured = Lens.from_fov((1280, 720), 130, "equisolid")
    (file := tmp_path / "lens.json").write_bytes(json.encode(measured))
    assert device_lens(Settings(lens=file), WIDE) == (measured.resized(WIDE.size), None)
    assert device_lens(Settings(fov_deg=90), WIDE) == (Lens.from_fov(WIDE.size, 90), None)
    assert "102 degrees across, as is nominal for imx708_wide" in device_lens(Settings(), WIDE)[1]
    lens, advice = device_lens(Settings(), UNKNOWN)
    assert f"{lens.fov_deg()[0]:.0f} degrees across. If it differs, set `fov_deg`" in advice


@pytest.mark.parametrize(
    ("camera", "size", "documented_deg"),
    [
        ("imx708_wide_noir", (640, 360), (102, 67)),
        ("imx708", (640, 360), (66, 41)),
        ("imx500", (640, 480), (66, 52.3)),
    ],
)
@pytest.mark.parametrize("way", [1, -1], ids=["upright", "sideways"])
def test_a_known_cameras_lens_has_both_of_its_makers_angles(camera, size, documented_deg, way):
    note = CameraNote(camera, fov_deg=nominal_fov_deg(camera)[::way][0])
    lens, _ = device_lens(Settings(), SourceFormat("picamera", size[::way], note))
    assert lens.fov_deg() == pytest.approx(documented_deg[::way], abs=3)


def test_a_lens_that_cannot_be_used_is_refused_with_the_fix(tmp_path):
    (own := tmp_path / "lens.json").write_bytes(json.encode(Lens.from_fov(WIDE.size, 130)))
    (other := tmp_path / "ros.yaml").write_text("image_width: 640\nimage_height: 480\n")
    for settings, words in [
        (Settings(lens=own), "another crop or rotation"),
        (Settings(lens=own, fov_deg=90), "Choose one"),
        (Settings(lens=other), "hereabouts lens FILE -o lens.json"),
        (Settings(lens=tmp_path / "no.json"), "Check the path"),
    ]:
        with pytest.raises(HereaboutsError, match=words):
            empty_bundle(settings, UNKNOWN)


def test_a_fisheyes_rim_is_remembered_through_a_dark_start_but_not_for_another_camera():
    rows, columns = np.indices((480, 640))
    frame = rig.texture(UNKNOWN.size) // 2 + 60
    frame[np.hypot(columns - 330, rows - 236) > 250] = 0

    def rim(source, image, **settings):
        return device_lens(Settings(**settings), source, [image]).lens.circle_px

    assert rim(UNKNOWN, 0 * frame) is None
    assert rim(UNKNOWN, frame) == pytest.approx((330, 236, 250), abs=2)
    assert rim(UNKNOWN, 0 * frame) == rim(UNKNOWN, frame)
    assert rim(SourceFormat("0", UNKNOWN.size, CameraNote("another")), 0 * frame) is None
    assert rim(UNKNOWN, 0 * frame, fov_deg=90) is None
    known = SourceFormat("picamera", UNKNOWN.size, CameraNote("imx500", fov_deg=66))
    assert rim(known, frame) is None  # it has none, whatever it looks through
