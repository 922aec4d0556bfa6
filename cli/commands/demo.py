from pathlib import Path

import click

from hereabouts.cli.commands._weights import weights_option


@click.command()
@click.option(
    "-o", "--output", type=Path, default="hereabouts-demo", show_default=True, help="A folder."
)
@weights_option
def demo(output: Path, weights: Path | None) -> None:
    """See it work on a rendered home, with no camera and no broker."""
    from hereabouts.demo.show import run_demo

    run_demo(output, click.echo, weights)
