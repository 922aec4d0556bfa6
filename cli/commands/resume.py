from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option


@click.command()
@config_option
def resume(config: Path | None) -> None:
    """Lift the pause, whoever set it."""
    from hereabouts.device.pause import Pause
    from hereabouts.device.settings import Settings, load_settings

    Pause((load_settings(config) if config else Settings()).state_dir).resume()
    click.echo("Resumed.", err=True)
