import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hereabouts.calibration.files import write_lens
from hereabouts.device.lenses.file import load_lens
from hereabouts.device.network.weights import find_weights
from hereabouts.device.settings import load_settings
from hereabouts.models.lens import Lens

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="installs on Linux")

DEPLOY = Path(__file__).parents[2] / "deploy"
SYSTEM_PYTHON = sys._base_executable  # a venv's libraries would be taken for the system's


def install(root, answers="", *options, **environment):
    return subprocess.run(
        ["bash", DEPLOY / "install.sh", *options],
        env=os.environ | {"DESTDIR": str(root), "PYTHON": SYSTEM_PYTHON} | environment,
        input=answers,
        capture_output=True,
        text=True,
    )


def test_a_32_bit_system_is_refused_with_the_fix(tmp_path):
    (tmp_path / "getconf").write_text("#!/bin/sh\necho 32\n")
    (tmp_path / "getconf").chmod(0o755)
    result = install(tmp_path / "root", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert result.returncode == 1 and "Raspberry Pi OS Lite (64-bit)" in result.stderr
    assert not (tmp_path / "root").exists()


@pytest.mark.parametrize(
    "options",
    [
        ["--fov"],
        ["--fov", "360"],
        ["--fov", "1\nname = 1"],
        ["--fov", "90", "--lens", __file__],
        ["--lens", "missing.json"],
        ["--weights", "missing"],
        ["home.zip"],
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(tmp_path, options):
    result = install(tmp_path / "root", "", *options)
    assert result.returncode == 1 and result.stderr.startswith("Error: ")
    assert not (tmp_path / "root").exists()


@pytest.mark.optin  # downloads wheels
def test_installing_twice_keeps_the_settings_and_the_pause(tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").touch()
    answers = 'Zoë "Z"\n127.0.0.1\ncap\n p&ss\\ \n'
    file = tmp_path / "etc/hereabouts/hereabouts.toml"
    no_hub = {"HF_HUB_OFFLINE": "1", "HEREABOUTS_WEIGHTS": ""}
    first = install(tmp_path, answers, "--fov", "62.2", **no_hub)
    assert first.returncode == 0 and "will keep trying" in first.stdout
    assert "cannot be downloaded" in first.stderr and load_settings(file).fov_deg == 62.2
    state = tmp_path / "var/lib/hereabouts"
    monkeypatch.setenv("HEREABOUTS_STATE_DIR", str(state))
    subprocess.run([tmp_path / "usr/local/bin/hereabouts", "pause"], check=True)

    lens = Lens("kannala_brandt", (640, 480), (300, 300), (320, 240), (0.01, 0, 0, 0))
    write_lens(lens, tmp_path / "ros.yaml", "ros")
    options = "--lens", tmp_path / "ros.yaml", "--weights", find_weights().parent
    assert install(tmp_path, "someone else\n", *options, **no_hub).returncode == 0
    settings = load_settings(file)
    assert settings.fov_deg is None and load_lens(settings.lens, None) == lens
    finds = "from hereabouts.device.network.weights import find_weights; print(find_weights())"
    found = subprocess.check_output(
        [tmp_path / "opt/hereabouts/bin/python", "-c", finds], env=no_hub, text=True
    )
    assert Path(found.strip()).is_relative_to(tmp_path / "opt/hereabouts")
    assert (settings.name, settings.source, settings.mqtt) == ('Zoë "Z"', "jetson", "127.0.0.1")
    assert settings.mqtt_password_file.read_text() == " p&ss\\ \n"
    assert settings.mqtt_password_file.stat().st_mode & 0o007 == 0
    assert (state / "paused-by-wearer").exists()
    assert (tmp_path / "etc/systemd/system/hereabouts.service.d/jetson.conf").exists()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    text = (DEPLOY / "hereabouts.service").read_text()
    unit = tmp_path / "hereabouts.service"
    unit.write_text(text.replace("/usr/local/bin/hereabouts", "/bin/true"))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0 and "hereabouts" not in verdict.stderr
    exposure = ["systemd-analyze", "security", "--offline=true", "--threshold=30", unit]
    assert subprocess.run(exposure, capture_output=True).returncode == 0
    keys = {line.partition("=")[0] for line in text.splitlines()}
    assert not keys & {"PrivateDevices", "ProtectClock", "DeviceAllow"}  # each hides the camera
