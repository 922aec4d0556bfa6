from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option


@click.command()
@config_option
def pause(config: Path | None) -> None:
    """Switch the camera off until `resume`.

    The pause outlasts a reboot, and Home Assistant cannot lift it.
    """
    from hereabouts.device.lending import Lending
    from hereabouts.device.pause import Pause, state_dir_of

    state_dir = state_dir_of(config)
    Pause(state_dir).pause()
    if not Lending(state_dir).await_release():
        raise click.ClickException(
            "The pause is saved, but the camera has not closed. Cover it, or power off."
        )
    click.echo(f"Paused, in {state_dir}: the camera is off.", err=True)
