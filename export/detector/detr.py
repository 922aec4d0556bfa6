"""Convert a Hugging Face DETR to ONNX. Needs the `torch` extra."""

import json
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from transformers import DetrForObjectDetection, logging

from hereabouts.device.outputs import writing_output
from hereabouts.models.errors import HereaboutsError

DETR, DINO = "facebook/detr-resnet-50", "facebook/dinov2-small"
REVISIONS = {
    DETR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    DINO: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}


def load_pretrained(kind: Any, source: str) -> Any:
    """Load a Transformers model of this class by name, or from a folder."""
    logging.set_verbosity_error()  # or it lists the batch-norm counters that it has no use for
    advice = "Check the connection, or name a folder with its config.json and model.safetensors."
    try:
        model, report = kind.from_pretrained(
            source,
            revision=REVISIONS.get(source, "main"),
            use_safetensors=True,
            attn_implementation="eager",
            output_loading_info=True,
        )
    except Exception as error:  # its HTTP and file libraries' errors come through as they are
        cause = str(error).partition("\n")[0]
        raise HereaboutsError(f"{source}: cannot be loaded ({cause}). {advice}") from error
    if report["missing_keys"]:  # Transformers would leave them random
        raise HereaboutsError(f"{source}: is another kind of model. Give a {kind.__name__}.")
    return model.eval()


def load_detr(source: str = DETR) -> DetrForObjectDetection:
    return load_pretrained(DetrForObjectDetection, source)


def convert_detr(output: Path, source: str = DETR) -> None:
    model = load_detr(source)
    write_onnx(model, torch.zeros(1, 3, 480, 640), output, model.config.id2label, any_size=True)


def write_onnx(
    module: torch.nn.Module,
    example: torch.Tensor,
    output: Path,
    names: dict[int, str],
    any_size: bool,
) -> None:
    """Write a module that gives logits and boxes, as a file that carries its class names."""
    with writing_output(output) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every shape check in the model
        torch.onnx.export(
            module,
            (example,),
            str(draft),
            input_names=["pixel_values"],
            output_names=["logits", "pred_boxes"],
            dynamic_axes={"pixel_values": {2: "height", 3: "width"}} if any_size else None,
            opset_version=17,
            dynamo=False,
        )
        converted = onnx.load(draft)
        del converted.graph.output[2:]  # hidden states
        onnx.helper.set_model_props(converted, {"names": json.dumps(names, ensure_ascii=False)})
        onnx.save(converted, draft)
