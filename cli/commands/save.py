from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option, wearer_option


@click.command()
@click.argument("output", type=Path, metavar="BUNDLE")
@wearer_option
@config_option
def save(output: Path, name: str | None, config: Path | None) -> None:
    """Save all that the running device knows as a bundle, to back up, evaluate or move."""
    from hereabouts.device.bundle_file import write_bundle
    from hereabouts.device.control.shell import Shell
    from hereabouts.device.outputs import check_outputs, writing_output

    if output.suffix.lower() != ".zip":
        raise click.UsageError(f"{output}: a bundle is a zip file. Give a name such as home.zip.")
    shell = Shell(config, name)
    check_outputs([output], [shell.config, shell.settings.bundle])
    bundle = shell.bundle()
    with writing_output(output) as draft:
        write_bundle(bundle, draft)
    places = ", ".join(bundle.manifest.places) or "no places"
    click.echo(f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB), with {places}.", err=True)
