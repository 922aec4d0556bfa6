import pkgutil
import re

import pytest

from hereabouts.cli import commands
from tests.places.conftest import command


def test_help_lists_every_command_once_with_the_research_tools_last():
    text = command("--help").stdout
    listed = re.findall(r"^  ([a-z][a-z-]+)  ", text, re.MULTILINE)
    modules = [each.name for each in pkgutil.iter_modules(commands.__path__) if each.name[0] != "_"]
    assert sorted(listed) == sorted(name.replace("_", "-") for name in modules)
    assert text.index("Research tools:") < text.index("train-") and "...\n  " not in text


@pytest.mark.parametrize(
    "line",
    [
        "segment BUNDLE URL -o out.csv",
        "evaluate BUNDLE URL",
        "calibrate URL -o lens.json",
        "mark URL",
        "run URL",
        "run BUNDLE URL",
        "run BUNDLE --fps=URL",
    ],
)
def test_a_misplaced_address_keeps_its_password_out_of_the_message(
    demo, tmp_path, monkeypatch, line
):
    """None of these connects: each takes the address for a file or a number."""
    monkeypatch.chdir(tmp_path)
    line = line.replace("URL", "rtsp://me:SECRET@localhost/a")
    result = command(*(demo / "home.zip" if word == "BUNDLE" else word for word in line.split()))
    assert result.exit_code and "SECRET" not in result.output
    assert "localhost" in result.stderr or "must be a path, not a URL" in result.stderr
