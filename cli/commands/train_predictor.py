from pathlib import Path

import click


@click.command("train-predictor")
@click.argument("tracks", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--lens", type=click.Path(path_type=Path), help="The lens of your own tracks.")
@click.option("--by-name", is_flag=True, help="Also learn how each named object tends to be used.")
def train_predictor(
    tracks: tuple[Path, ...], output: Path, lens: Path | None, by_name: bool
) -> None:
    """Retrain the model that tells which object is about to be used.

    TRACKS is the ADL dataset's folder, or tables of your own, one for each recording, with the
    columns time,track,object,x,y,width,height,active. Give the result to `export --predictor`.
    """
    from hereabouts.calibration.files import read_lens
    from hereabouts.device.outputs import check_outputs
    from hereabouts.export.predictor import retrain

    check_outputs([output], [lens])
    retrain.train_predictor(list(tracks), output, read_lens(lens) if lens else None, by_name)
