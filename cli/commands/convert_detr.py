from pathlib import Path

import click


@click.command("convert-detr")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--model", help="Another DETR's name on Hugging Face, or its folder.")
def convert_detr(output: Path, model: str | None) -> None:
    """Convert a general detector of objects to ONNX.

    It is facebook/detr-resnet-50 by default. Give the result to `export --detector`.
    """
    from hereabouts.device.outputs import check_outputs

    check_outputs([output], [model], unread=[".onnx"])

    from hereabouts.export.detector import detr

    detr.convert_detr(output, model or detr.DETR)
