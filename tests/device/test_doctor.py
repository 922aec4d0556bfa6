"""`doctor` on a device with no bundle. test_commands.py tries it on the demo's."""

import re
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner
from msgspec import structs

from hereabouts.cli.main import main
from hereabouts.device.bundle_file import write_bundle
from hereabouts.device.control.pause import Pause
from hereabouts.device.first_start.empty import empty_bundle
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.writer import writing_video
from hereabouts.device.teaching.store import Store
from hereabouts.models.camera import SourceFormat
from hereabouts.models.lens import Lens
from tests.device import rig


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    settings = Settings(state_dir=tmp_path_factory.mktemp("built"))
    return empty_bundle(settings, SourceFormat("camera.mp4", rig.SIZE)), settings.state_dir


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    monkeypatch.setattr("hereabouts.device.system.doctor._TIMED_S", 0.5)
    monkeypatch.setattr("hereabouts.device.system.doctor._SUSTAINABLE_SHARE", 1e6)
    with writing_video(tmp_path / "camera.mp4", 10) as add:
        add(Frame(0, rig.texture()))

    def doctor(*lines, words=()):
        config = tmp_path / "settings.toml"
        config.write_text("\n".join(['bundle = "home.zip"', 'source = "camera.mp4"', *lines]))
        result = CliRunner().invoke(main, ["doctor", *words, "--config", str(config)])
        rows = re.findall(r"(?m)^(.{5})(.{10})(.*)", result.stdout)
        assert result.exit_code == ("FAIL " in result.stdout) and rows, result.output
        return {subject.strip(): f"{verdict.strip()} {text}" for verdict, subject, text in rows}

    return doctor


@pytest.fixture
def started(built):
    """The state folder of a service that has had its first start."""
    return shutil.copytree(built[1], Settings().state_dir)


def test_a_new_device_is_healthy_and_says_what_to_do(doctor, started):
    found = doctor('private_places = ["bathroom"]')
    assert all(found[key].startswith("ok") for key in ("bundle", "lens", "places", "rate"))
    assert "Assuming a lens that sees 110 degrees" in found["lens"]
    assert "hereabouts teach" in found["places"] and "until you teach bathroom" in found["places"]
    stated = doctor("fov_deg = 62.2")["lens"]
    assert "62.2 degrees across" in stated and "Assuming" not in stated


def test_what_stops_a_first_start_is_named(doctor):
    assert re.match(r"FAIL .*gone: is missing", doctor('weights = "gone"')["bundle"])
    assert re.match(r"FAIL .*gone\.json", doctor('lens = "gone.json"')["bundle"])
    Pause(Settings().state_dir).pause()
    assert doctor()["bundle"].startswith("skip")


def test_a_bundle_that_was_meant_is_never_passed_over(doctor, started, tmp_path):
    assert doctor(words=[str(tmp_path / "home.zip")])["bundle"].startswith("FAIL")
    (tmp_path / "home.zip").write_bytes(b"half a copy")
    assert re.match("FAIL .*is damaged", doctor()["bundle"])


def test_the_copy_that_the_service_would_run_is_named_with_its_lens(doctor, built, started):
    manifest = structs.replace(built[0].manifest, lens=Lens.from_fov(rig.SIZE, 150))
    write_bundle(replace(built[0], manifest=manifest), started / "last-good.zip")
    found = doctor("fov_deg = 62.2")
    assert re.match(r"ok .*last-good\.zip, since .*home\.zip is gone", found["bundle"])
    assert re.match(r"ok .*150\.0 degrees across.*`fov_deg` are not used", found["lens"])


def test_lessons_that_cannot_be_used_are_a_fault(doctor, started):
    (folder := Store.of(Settings()).folder).mkdir()
    (folder / "journal.json").write_text("{")
    assert re.match("FAIL .*is damaged", doctor()["places"])
