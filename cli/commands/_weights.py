from pathlib import Path

import click

weights_option = click.option(
    "--weights",
    type=Path,
    help="A folder with the network's model.safetensors, instead of downloading it.",
)
