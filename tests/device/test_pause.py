"""The pause among several wearers, and across home folders."""

import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from hereabouts.cli.main import main
from hereabouts.device.control import switch
from hereabouts.device.control.pause import Pause
from hereabouts.device.control.wearers import key_of
from hereabouts.device.record import record_clip
from hereabouts.device.settings import Settings
from hereabouts.models.errors import HereaboutsError
from tests.device import rig
from tests.mosquitto import eventually

pytestmark = pytest.mark.usefixtures("hurried", "alone")
linux = pytest.mark.skipif(sys.platform != "linux", reason="finds other processes on Linux only")


def hereabouts(*words, code=0):
    result = CliRunner().invoke(main, [str(word) for word in words])
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def paused(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("anna", "bob"):
        (tmp_path / f"{name}.toml").write_text(f'name = "{name}"')
    return lambda: [n for n in ("anna", "bob") if Pause(settings.state_dir, key_of(n)).is_on()]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Become a user whose state is in their home folder, and return that folder."""
    monkeypatch.delenv("HEREABOUTS_STATE_DIR")
    monkeypatch.setattr("hereabouts.device.settings.SYSTEM_STATE_DIR", tmp_path / "absent")

    def become(user):
        monkeypatch.setenv("HOME", str(tmp_path / user))
        return Settings().state_dir

    return become


@linux
def test_two_wearers_pause_and_resume_on_their_own(settings, paused):
    hers, his = rig.World(), rig.World()
    with rig.Device(settings, hers), rig.Device(replace(settings, name="bob"), his):
        eventually(lambda: hers.open_now and his.open_now)
        assert "still on" in hereabouts("pause", "--config", "anna.toml")
        assert (hers.open_now, his.open_now) == (0, 1)
        assert "the camera is off" in hereabouts("pause", "--name", "bob")
        assert "stays paused" in hereabouts("resume")
        hereabouts("resume", "--config", "bob.toml")
        eventually(lambda: his.open_now)
        assert paused() == ["anna"] and hers.opens == 1


@pytest.mark.parametrize("marker", ["paused-by-wearer", "paused-remotely"])
def test_a_pause_stored_for_all_holds_for_each_until_they_lift_it(settings, paused, marker):
    settings.state_dir.mkdir()
    (settings.state_dir / marker).touch()  # as version 0.1.0 stores every pause
    assert paused() == ["anna", "bob"]
    hereabouts("resume", "--config", "bob.toml")
    assert paused() == ["anna"]
    hereabouts("pause")
    assert paused() == ["anna", "bob"]
    hereabouts("resume")
    assert paused() == []


def test_a_lone_wearer_needs_no_name_to_resume_and_none_to_be_respected(settings, world, paused):
    Pause(settings.state_dir, key_of("anna")).toggle()
    with pytest.raises(HereaboutsError, match="paused"):
        record_clip("desk", settings.state_dir, Settings(source=0), 1, 0, world.open_camera)
    assert hereabouts("resume") == "Resumed.\n" and paused() == []


@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from(["pause", "resume", "on", "off", "all"]))
    )
)
def test_nothing_that_one_wearer_does_lifts_the_pause_of_another(tmp_path_factory, actions):
    folder = tmp_path_factory.mktemp("state")
    pauses, own, remote = {name: Pause(folder, key_of(name)) for name in "ab"}, set(), set()
    for name, action in actions:
        if action == "all":
            Pause(folder).pause()
            own = set("ab")
        elif action == "pause":
            pauses[name].pause()
            own.add(name)
        elif action == "resume":
            pauses[name].resume()
            own, remote = own - {name}, remote - {name}
        else:
            pauses[name].set_remotely(action == "on")
            (remote.add if action == "on" else remote.discard)(name)
        assert {name for name in "ab" if pauses[name].is_on()} == own | remote


@linux
def test_pause_reaches_a_run_under_another_home_and_resume_undoes_only_that(settings, world, home):
    settings = replace(settings, state_dir=home("anna"))
    with rig.Device(settings, world):
        eventually(lambda: world.open_now)
        home("other")
        assert "the camera is off" in hereabouts("pause") and not world.open_now
    with rig.Device(settings, world) as device:
        eventually(lambda: device.status.paused)
        hereabouts("resume")
        eventually(lambda: world.open_now)
        Pause(settings.state_dir, key_of("anna")).toggle()
        assert "stays paused" in hereabouts("resume")


@linux
def test_pause_fails_while_a_camera_that_it_cannot_reach_is_on(settings, world, home, monkeypatch):
    monkeypatch.setattr(switch, "CLOSE_TIMEOUT_S", 0.1)
    monkeypatch.setattr("hereabouts.device.control.channel._is_trusted", lambda *_: False)
    for folder, cause in [(settings.bundle.parent, "still on"), (home("anna"), "has not closed")]:
        with rig.Device(replace(settings, state_dir=folder), world):
            eventually(lambda: world.open_now)
            home("other")
            said = hereabouts("pause", code=1)
            assert cause in said and "is off" not in said
