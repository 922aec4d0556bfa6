from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option


@click.command()
@config_option
def resume(config: Path | None) -> None:
    """Lift the pause, whoever set it."""
    from hereabouts.device.pause import Pause, state_dir_of

    Pause(state_dir_of(config)).resume()
    click.echo("Resumed.", err=True)
