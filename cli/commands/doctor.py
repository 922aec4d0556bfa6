import logging
from pathlib import Path
from typing import Any

import click

from hereabouts.cli.commands._device import config_option, source_option, start_no_blas_threads


@click.command()
@click.argument("bundle", type=click.Path(path_type=Path), required=False)
@source_option
@click.option("--mqtt", metavar="URL", help="The broker to try.")
@config_option
def doctor(config: Path | None, **options: Any) -> None:
    """Check the camera, lens, places and broker, and print each fix."""
    start_no_blas_threads()
    from hereabouts.device.settings import load_settings, system_file
    from hereabouts.device.system.board import Board
    from hereabouts.device.system.doctor import Doctor
    from hereabouts.device.system.stdout import reserved_stdout

    settings, failed = load_settings(config or system_file(), **options), False
    logging.getLogger("hereabouts").setLevel(logging.ERROR)  # the findings say it all
    with reserved_stdout() as stdout:
        for finding in Doctor(settings, Board(), service=options["bundle"] is None).examine():
            click.echo(f"{finding.verdict:<5}{finding.subject:<10}{finding.text}", stdout)
            failed |= finding.verdict == "FAIL"
    raise SystemExit(int(failed))
