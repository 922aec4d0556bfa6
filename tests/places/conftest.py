import shutil

import pytest
from click.testing import CliRunner

from hereabouts.cli.main import main
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.models.bundle import read_bundle


def command(*words):
    """Run a command; anything but a clean exit or a worded error fails the test."""
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_video(path, images, fps=4):
    with writing_video(path, fps) as add:
        for index, image in enumerate(images):
            add(Frame(index / fps, image))
    return path


@pytest.fixture(scope="session")
def bundle(demo):
    return read_bundle(demo / "home.zip")


@pytest.fixture(scope="session")
def rooms(demo):
    """Frames by place: each room's clip, and the hall from the walk."""
    frames = {
        path.stem: [frame.image for frame in open_recording(path).frames()]
        for path in (demo / "clips").glob("*.mp4")
    }
    from hereabouts.demo.house import house
    from hereabouts.demo.render import Pose, Renderer
    from hereabouts.demo.wearer import LENS

    render = Renderer(house(), LENS)
    frames["elsewhere"] = [render(Pose(3 + step / 20, 4.9, 40 + step))[0] for step in range(16)]
    return frames


@pytest.fixture
def copy(demo, tmp_path):
    """The demo's clips of places and its home, free to change."""
    shutil.copytree(demo / "home", tmp_path / "home")
    (tmp_path / "clips").mkdir()
    for place in ("kitchen", "living room", "study"):
        shutil.copy(demo / "clips" / f"{place}.mp4", tmp_path / "clips")
    return tmp_path
