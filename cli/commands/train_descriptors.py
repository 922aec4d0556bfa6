from pathlib import Path

import click


@click.command("train-descriptors")
@click.argument("photos", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
def train_descriptors(photos: Path, output: Path) -> None:
    """Learn the ten base descriptors of landmarks from a folder of PHOTOS.

    The package comes with a set, export/landmarks/bases.npz, so this is rarely needed.
    """
    from hereabouts.device.outputs import check_outputs, write_outputs
    from hereabouts.export.landmarks.bases import learn_descriptors, read_pairs
    from hereabouts.models.bundle import pack_arrays

    check_outputs([output], [photos], unread=[".npz"])
    write_outputs({output: pack_arrays(learn_descriptors(read_pairs(photos)).arrays())})
    click.echo(f"Wrote {output}.")
