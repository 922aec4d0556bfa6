"""The manual against the product: its links, its commands and its Python."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import click
import pytest

from hereabouts.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)
    return [code for kind, code in found if kind == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_and_benchmarks_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
    for module in re.findall(r"python -m (benchmarks[\w.]+\w)", text_of(page)):
        assert find_spec(module), module


@every_page
def test_commands_are_understood(page):
    code = "\n".join(blocks(page, "")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|\$ |sudo |uv run (?:--extra \w+ )*)hereabouts (.*)", code, re.M):
        name, *words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        command = main.get_command(click.Context(main), name)
        assert command, line
        command.make_context(name, words)


def test_every_command_is_listed():
    listed = re.findall(r"`([a-z-]+)", text_of(ROOT / "docs/commands.md"))
    assert set(main.list_commands(click.Context(main))) <= set(listed)


def test_the_python_examples_run_in_the_demos_folder(demo, tmp_path, monkeypatch, capsys):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for code in blocks(ROOT / "docs/api.md", "python"):
        exec(code, {})
        assert "kitchen" in capsys.readouterr().out
