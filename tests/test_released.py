"""Whatever the manual of a released version shows still works."""

import shlex
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

import click
import msgspec
import pytest

from hereabouts.cli.main import main
from hereabouts.device.settings import Settings

SHOWN = msgspec.toml.decode(Path(__file__).with_name("released.toml").read_bytes())


def command(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.parametrize("name", SHOWN["imports"])
def test_an_import_comes_from_the_module_that_holds_it(name):
    if ".artwork." in name:
        pytest.importorskip("torch")
    found = resolve_name(name)
    assert isinstance(found, ModuleType) or found.__module__ == name.rpartition(".")[0]


@pytest.mark.parametrize("line", SHOWN["command_lines"])
def test_a_command_line_is_understood(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("clips", "ADL_FOLDER", "my_tracks"):  # some commands check that theirs exists
        Path(folder).mkdir()
    name, *words = shlex.split(line)
    command(name).make_context(name, words)


def test_commands_options_and_settings_remain():
    commands = [command(name) for name in SHOWN["commands"]]
    assert all(commands)
    assert {*SHOWN["options"]} <= {
        word for each in commands for x in each.params for word in x.opts
    }
    assert {*SHOWN["settings"]} <= {*Settings.__struct_fields__}
