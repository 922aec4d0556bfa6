"""A stream's password is in nothing that the device prints, however the address is written."""

import subprocess
import sys
import traceback
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from hereabouts.cli.main import main
from hereabouts.device.cameras.feed import Feed
from hereabouts.device.logs import hide_secrets, without_secrets
from hereabouts.device.settings import Settings, load_settings, source_of
from hereabouts.models.errors import HereaboutsError
from tests.device import rig
from tests.mosquitto import free_port

PARTS = ("QZX", "7319")  # one that could pass for a host, and one for a port


@st.composite
def addresses(draw):
    pieces = st.lists(st.sampled_from([*PARTS, *"@:/?#&=%\\'\" é"]), max_size=6)
    password = "".join(draw(st.permutations([draw(st.sampled_from(PARTS)), *draw(pieces)])))
    start = draw(st.sampled_from(["", " ", "\t", "'", "“"]))
    scheme = draw(st.sampled_from(["rtsp://", "HTTP://", "rtsp:/", "rtsp:", "rtsp//", "://", ""]))
    host = draw(st.sampled_from(["cam.invalid", "cam.invalid:554", "[::1]:80"]))
    user = draw(st.sampled_from(["admin", "a@b", ""]))
    rest = draw(
        st.sampled_from(
            [
                f"{user}:{password}@{host}/live",
                f"{host}/x.cgi?user={user}&pwd={password}",
                f"{host}?pwd={password}&user={user}",
                f"{host}/user={user}_password={password}",
                f"{user}:{password}@{host}/?pwd={password}",
            ]
        )
    )
    return start + scheme + rest + draw(st.sampled_from(["", " ", "\n"]))


def leaks(text):
    return any(part in text for part in PARTS)


@settings(max_examples=400)
@given(addresses())
def test_no_spelling_of_an_address_is_repeated(address):
    assert not leaks(without_secrets(address))
    assert not leaks(hide_secrets(f"{address!r}, {Path(address)}: {address}.", address))


@given(addresses())
def test_neither_the_settings_nor_a_driver_that_quotes_it_gives_it_away(tmp_path_factory, address):
    def refuse(settings):
        raise OSError(5, "Input/output error", source_of(settings))

    path = tmp_path_factory.getbasetemp() / "stream.toml"
    path.write_text('source = "{}"'.format("".join(f"\\u{ord(c):04x}" for c in address)))
    for chosen in (Settings(source=address), load_settings(path)):
        with pytest.raises(HereaboutsError) as caught:
            feed = Feed(chosen, refuse)
            feed.want(True)
            feed.take(10)
        assert not leaks("".join(traceback.format_exception(caught.value, limit=0)))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:p@ss@cam.local:554/live?x=1", "rtsp://cam.local:554"),
        (" http://[::1]/x.cgi?pwd=a", "http://[::1]"),
        ("http://cam/x.cgi?user=a@b&pwd=c", "http://(address hidden)"),
        ("/dev/video0", "/dev/video0"),
        ("walks/monday.mp4", "walks/monday.mp4"),
    ],
)
def test_what_is_safe_is_still_shown(source, shown):
    assert without_secrets(source) == shown


@pytest.mark.parametrize("command", ["doctor", "run"])
def test_a_stream_given_as_the_bundle_is_not_repeated(command):
    said = CliRunner().invoke(main, [command, "rtsp://admin:QZX@cam.invalid/live"]).output
    assert "not a URL" in said and not leaks(said)


@pytest.mark.parametrize("command", ["doctor", "record"])
def test_the_real_decoder_prints_no_password(command, tmp_path):
    source = f" http://127.0.0.1:{free_port()}/x.cgi?user=a@b&pwd=QZX"
    first = rig.save_bundle(tmp_path / "home.zip") if command == "doctor" else "desk"
    words = ["-c", "from hereabouts.cli.main import main; main()", command, first]
    result = subprocess.run(
        [sys.executable, *words, "--source", source], capture_output=True, text=True, cwd=tmp_path
    )
    said = result.stdout + result.stderr
    assert "cannot be opened" in said and "QZX" not in said
