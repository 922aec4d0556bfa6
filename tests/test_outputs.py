"""Every command, against every way in which an output can meet a file that must not be lost."""

import os
import shlex
import shutil

import cv2
import pytest

from hereabouts.cli.main import main
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.export.labels import read_labels
from tests.places.conftest import command

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links")

LABELS = "start,end,place\n0,4,study\n"
INPUT, YOURS = "is also an input", "may be your labels"
REFUSED = [
    ("segment home.zip walks/monday.mp4 -o walks", YOURS),
    ("segment home.zip walks/monday.mp4 -o new/../walks/monday.csv", YOURS),
    ("segment home.zip walks/2027.01.02 -o walks", YOURS),
    ("segment home.zip walks/Tuesday.mp4 -o walks", YOURS),
    ("segment home.zip walks -o walks", YOURS),
    ("segment home.zip card/a.mp4 -o walks/monday.csv", YOURS),
    ("segment home.zip card/a.mp4 -o soft.csv", YOURS),
    ("segment home.zip walks/monday.mp4 -o hard.csv", YOURS),
    ("segment home.zip walks/monday.mp4 -o shortcut", YOURS),
    ("segment home.zip card/a.mp4 -o bundle.csv", INPUT),
    ("segment home.zip walks/2027.01.02 -o o.csv --timeline walks/2027.01.02/0.png", INPUT),
    ("segment home.zip walks/2027.01.02 -o o.csv --timeline card/linked.png", INPUT),
    ("segment home.zip card/a.mp4 -o twin.csv --timeline twin.png", "two outputs"),
    ("segment home.zip card/a.mp4 odd -o new/tables", "1.png"),
    ("evaluate home.zip walks --report bundle.html", INPUT),
    ("calibrate card/a.mp4 -o card/a.camera.json", "camera note"),
    ("calibrate odd -o odd/lens.json", INPUT),
    ("calibrate card/a.mp4 -o new/lens.json", "board"),
    ("lens lens.json -o ./lens.json", INPUT),
    ("export home -o home/enrolment.bin", INPUT),
    ("export home -o enrolment.zip", INPUT),
    ("export home -o home.zip --predictor home.zip", INPUT),
    ("export home -o walks/monday.csv", "is no bundle"),
    ("enroll walks -o walks", "folder of its own"),
    ("demo -o walks", "holds other files"),
    ("board -o walks/monday.csv", ".pdf or .png"),
    ("run home.zip --source walks/monday.mp4 --save-video card/a.mp4", INPUT),
    ("run home.zip --source walks/monday.mp4 --save-video home.zip", INPUT),
    ("record monday --source card/missing.mp4 --countdown 0 -o new", "missing.mp4"),
    ("train-predictor walks -o walks/monday.csv", INPUT),
    ("train-predictor hard.csv --lens lens.json -o lens.json", INPUT),
    ("train-descriptors walks -o card/linked.png", INPUT),
    ("train-people odd --test walks -o walks/2027.01.02/0.png", INPUT),
    ("convert-detr --model odd -o odd/1.png", INPUT),
]
KEPT = [
    ("board -o mine.pdf", "mine.pdf"),
    ("board -o mine.png", "mine.png"),
    ("lens lens.json -o mine.yaml", "mine.yaml"),
    ("segment home.zip card/a.mp4 -o mine.csv", "mine.csv"),
    ("segment home.zip card/a.mp4 -o o.csv --timeline mine.svg", "mine.svg"),
    ("segment home.zip card/a.mp4 -o o.csv --timeline mine.pdf", "mine.pdf"),
    ("evaluate home.zip walks --report mine.html", "mine.html"),
    ("export home -o mine.zip", "mine.zip"),
]


@pytest.fixture(scope="module")
def made(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    shutil.copy(demo / "home.zip", folder)
    shutil.copytree(demo / "home", folder / "home")
    frames = list(open_recording(demo / "clips/study.mp4").frames())[:16]
    with writing_video(folder / "card/a.mp4", 4) as add:
        for frame in frames:
            add(frame)
    for name in ("walks/2027.01.02", "odd"):
        (folder / name).mkdir(parents=True)
    for name in ("card/linked", "walks/2027.01.02/0", "odd/0", "odd/lens.report"):
        cv2.imwrite(str(folder / f"{name}.png"), frames[0].image)
    cv2.imwrite(str(folder / "odd/1.png"), frames[0].image[:50])
    shutil.copy(folder / "card/a.mp4", folder / "walks/Tuesday.mp4")
    for name in ("monday", "tuesday", "2027.01.02"):
        (folder / f"walks/{name}.csv").write_text(LABELS)
    (folder / "card/a.camera.json").write_text('{"camera": "usb"}')
    (folder / "lens.json").write_text(
        '{"K": [[500, 0, 320], [0, 500, 240], [0, 0, 1]], "D": [0, 0, 0, 0, 0], '
        '"width": 640, "height": 480}'
    )
    for link, target in {
        "walks/monday.mp4": "../card/a.mp4",
        "walks/2027.01.02/1.png": "../../card/linked.png",
        "soft.csv": "walks/monday.csv",
        "shortcut": "walks",
        "bundle.csv": "home.zip",
        "bundle.html": "home.zip",
        "enrolment.zip": "home/enrolment.bin",
        "twin.png": "twin.csv",
    }.items():
        (folder / link).symlink_to(target)
    return folder


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, symlinks=True, dirs_exist_ok=True)
    os.link(tmp_path / "walks/monday.csv", tmp_path / "hard.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_table_has_every_option_that_writes():
    lines = [shlex.split(line) for line, _ in REFUSED]
    for name, each in main.commands.items():
        for option in {"-o", "--report", "--timeline", "--save-video"}:
            if any(option in parameter.opts for parameter in each.params):
                assert any(words[0] == name and option in words for words in lines), (name, option)


@pytest.mark.parametrize(("line", "words"), REFUSED)
def test_a_command_that_is_refused_or_fails_changes_nothing(here, line, words):
    before = everything(here)
    result = command(*shlex.split(line))
    assert result.exit_code == 1 and words in result.stderr
    assert everything(here) == before


@pytest.mark.parametrize(("line", "name"), KEPT)
def test_other_files_are_kept_and_running_again_adds_no_copy(here, line, name):
    (here / name).write_text("mine")
    (here / name.replace(".", ".previous.")).write_text("also mine")
    first, second = (command(*shlex.split(line)) for _ in range(2))
    assert first.exit_code == second.exit_code == 0 and "mine.previous-2" in first.stderr
    assert sorted(path.read_text() for path in here.glob("mine.previous*")) == ["also mine", "mine"]
    assert (here / name).read_bytes() != b"mine"


def test_the_demo_keeps_marks_that_were_changed(demo, tmp_path):
    shutil.copytree(demo, tmp_path / "demo")
    (tmp_path / "demo/clips/objects.csv").write_text("mine")
    before = everything(tmp_path)
    assert "objects.csv: has changed" in command("demo", "-o", tmp_path / "demo").stderr
    assert everything(tmp_path) == before


def test_a_table_may_have_the_bundles_name(here):
    for _ in range(2):
        assert command("segment", "home.zip", "card/a.mp4", "-o", "home.csv").exit_code == 0


def test_segment_takes_each_recording_in_a_folder(here):
    assert command("segment", "home.zip", "walks", "-o", "out").exit_code == 0
    found = {path.stem: read_labels(path)[0].place for path in (here / "out").iterdir()}
    assert found == dict.fromkeys(["monday", "Tuesday", "2027.01.02"], "study")
