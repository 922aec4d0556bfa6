"""The import rules of the folders, and the lightness of the device's install."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "models": set(),
    "device": {"models"},
    "calibration": {"models", "device"},
    "export": {"models", "device", "calibration"},
    "demo": {"models", "device", "calibration", "export"},
    "cli": {"models", "device", "calibration", "export", "demo"},
}
# Within models/: each stage's folder, and those of the earlier stages that it may use.
STAGES = {
    "backends": set(),
    "features": set(),
    "vision": {"backends"},
    "landmarks": {"features"},
    "places": {"vision", "features", "landmarks"},
    "objects": {"vision", "backends"},
    "people": {"objects", "features", "landmarks"},
}
# Calls that write a file or draw, which is the work of device/ and export/.
OUTPUT = {"imwrite", "mkdir", "unlink", "write_bytes", "write_text", "putText", "rectangle"}
BASE = {"av", "click", "cv2", "msgspec", "numpy", "onnxruntime", "paho", "threadpoolctl"}
AT_FIRST_START = {"filelock", "huggingface_hub", "onnx", "safetensors", "yaml"}
FROM_THE_BOARD = {"gpiozero", "libcamera", "picamera2"}
WHEN_ASKED = {"pillow_heif"}  # to read a HEIC photo, on the laptop


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path}: relative import"
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_folders_import_only_downwards(folder):
    names = list(imports(folder))
    assert {name[1] for name in names if name[0] == "hereabouts"} <= MAY_IMPORT[folder] | {folder}
    assert not {"benchmarks", "tests"} & {name[0] for name in names}


@pytest.mark.parametrize("folder", ["models", "device"])
def test_the_device_needs_no_laptop_library(folder):
    libraries = {name[0] for name in imports(folder)} - sys.stdlib_module_names
    assert libraries <= BASE | AT_FIRST_START | FROM_THE_BOARD | WHEN_ASKED | {"hereabouts"}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_uses_only_earlier_ones(stage):
    used = {name[2] for name in imports(f"models/{stage}") if name[0] == "hereabouts"}
    assert used & {*STAGES, "privacy", "recogniser"} <= STAGES[stage] | {stage}


def test_the_stages_are_all_listed_and_form_no_cycle():
    folders = {path.parent.name for path in ROOT.glob("models/*/__init__.py")}
    assert folders == {*TopologicalSorter(STAGES).static_order()}


def test_models_write_no_file_and_draw_nothing():
    for path in (ROOT / "models").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        assert not OUTPUT & {node.attr for node in nodes if isinstance(node, ast.Attribute)}, path
    assert not {"shutil", "tempfile"} & {name[0] for name in imports("models")}


def test_the_device_reaches_the_stages_only_through_the_recogniser():
    used = {name[-1] for name in imports("device") if name[:2] == ["hereabouts", "models"]}
    assert not used & {"Backbone", "MotionMeter", "ObjectStage", "PlaceStage", "PrivacyGuard"}


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from hereabouts.cli.main import main; main(['--help'], standalone_mode=False);"
        "sys.exit(any(name in sys.modules for name in ('numpy', 'cv2', 'av')))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0 and "enroll" in result.stdout


def test_the_service_loads_neither_ffmpeg_nor_the_builders_libraries():
    """A Zero 2 W has no memory to spare for them."""
    script = "import sys, hereabouts.device.console; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "cv2" in loaded and not {"av", "huggingface_hub", "onnx", "safetensors"} & {*loaded}
