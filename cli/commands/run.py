from pathlib import Path
from typing import Any

import click

from hereabouts.cli.commands._device import give_memory_back, source_option, start_no_blas_threads
from hereabouts.cli.commands._weights import weights_option


@click.command()
@click.argument("bundle", type=click.Path(path_type=Path), required=False)
@source_option
@click.option("--mqtt", metavar="URL", help="Publish to mqtt://HOST:PORT, or mqtts:// for TLS.")
@click.option("--name", help="The wearer's name, in topics.  [default: the host name]")
@click.option("--fps", type=float, help="The most frames to look at each second.  [default: 10]")
@click.option("--threads", type=int, help="Threads for the network.  [default: 1]")
@click.option("--lens", type=Path, metavar="FILE", help="With no bundle, the camera's lens file.")
@click.option("--fov", "fov_deg", type=float, help="With no bundle, degrees across the frame.")
@weights_option
@click.option("--trace", is_flag=True, help="Also print the objects in each analysed frame.")
@click.option("--replay", is_flag=True, help="Play a file like a camera: in real time, on repeat.")
@click.option(
    "--save-video",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Save the frames as MP4, with the answers drawn on them.",
)
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Settings file.  [default: without BUNDLE, the installed service's]",
)
def run(
    config: Path | None, trace: bool, replay: bool, save_video: Path | None, **options: Any
) -> None:
    """Run a bundle on a camera or a recording.

    Prints one JSON object a line, and publishes to MQTT if a broker is named. With no BUNDLE,
    this starts with no places for you to `teach`, takes up the one that the settings name when it
    comes, and waits for the camera, as a service should.
    """
    start_no_blas_threads()
    give_memory_back()
    from hereabouts.device.console import run_to_console
    from hereabouts.device.settings import load_settings, system_file

    service = options["bundle"] is None
    config = config or (system_file() if service else None)
    settings = load_settings(config, **options)
    run_to_console(
        settings, trace=trace, replay=replay, service=service, video=save_video, config=config
    )
