from pathlib import Path

import click


@click.command("train-people")
@click.argument("pictures", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--test", type=click.Path(path_type=Path), help="Other labelled pictures to score.")
@click.option("--detr", help="A folder with facebook/detr-resnet-50, instead of downloading it.")
@click.option("--dino", help="A folder with facebook/dinov2-small, instead of downloading it.")
def train_people(
    pictures: Path, output: Path, test: Path | None, detr: str | None, dino: str | None
) -> None:
    """Fine-tune a detector of people on labelled PICTURES.

    Labels are in YOLO, Pascal VOC or COCO form. Include pictures that show nobody. Give the result
    to `export --detector`.
    """
    from hereabouts.device.outputs import check_outputs
    from hereabouts.export.artwork.pictures import read_pictures

    check_outputs([output], [pictures, test, detr, dino], unread=[".onnx"])
    training, held_out = read_pictures(pictures), read_pictures(test) if test else None

    from hereabouts.export.artwork import network, train
    from hereabouts.export.detector.detr import DETR, DINO

    proposer = network.Proposer(detr or DETR, dino or DINO)
    head = train.train_head(train.propose(proposer, training), training)
    precision = held_out and train.score(head, train.propose(proposer, held_out), held_out)
    train.write_detector(proposer, head, output)
    click.echo(f"Wrote {output}, trained on {len(training)} pictures.")
    if held_out:
        click.echo(f"Average precision on {test}: {precision:.3f}")
