import os
import stat

import pytest

from hereabouts.device.outputs import check_outputs, keep_previous, replacing
from hereabouts.models.errors import HereaboutsError

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    write(tmp_path / "a.csv", "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


@posix
def test_a_link_is_followed_and_a_private_file_stays_private(tmp_path):
    real, link = tmp_path / ("r" * 250), tmp_path / "link.zip"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    previous = keep_previous(link)
    write(link, "new")
    assert link.is_symlink() and (real.read_text(), previous.read_text()) == ("new", "old")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (real, previous)} == {0o600}


@posix
def test_a_pipe_or_device_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(HereaboutsError, match="a folder or a device"):
        write(tmp_path / "pipe", "text")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(
    ("name", "words"),
    [(".", "is a folder"), ("in.csv/out.csv", "is no folder"), ("a/../in.csv", "also an input")],
)
def test_a_bad_output_is_refused_beforehand(tmp_path, name, words):
    (tmp_path / "a").mkdir()
    (tmp_path / "in.csv").touch()
    check_outputs([tmp_path / "new/folders/out.csv"], [tmp_path / "in.csv"])
    with pytest.raises(HereaboutsError, match=words):
        check_outputs([tmp_path / name], [tmp_path / "in.csv"])


def test_a_failure_names_the_output_and_leaves_no_new_folder(tmp_path):
    with (
        pytest.raises(HereaboutsError, match=r"home\.zip: is too large"),
        replacing(tmp_path / "new/folders/home.zip") as draft,
    ):
        raise HereaboutsError(f"{draft}: is too large.")
    assert not list(tmp_path.iterdir())
