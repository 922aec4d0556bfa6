from pathlib import Path

import click

from hereabouts.cli.commands._device import change, config_option, wearer_option


@click.command()
@click.argument("place")
@click.argument("new_name")
@wearer_option
@config_option
def rename(place: str, new_name: str, name: str | None, config: Path | None) -> None:
    """Give a place another name; it keeps its entities in Home Assistant."""
    change(config, name, "rename", place, new_name)
