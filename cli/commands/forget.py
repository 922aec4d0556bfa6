from pathlib import Path

import click

from hereabouts.cli.commands._device import change, config_option, wearer_option


@click.command()
@click.argument("place")
@wearer_option
@config_option
def forget(place: str, name: str | None, config: Path | None) -> None:
    """Make the running device forget a place."""
    change(config, name, "forget", place)
