"""Convert a Hugging Face DETR to ONNX. Needs the `torch` extra."""

import json
import warnings
from pathlib import Path

import onnx
import torch
from transformers import DetrForObjectDetection

from hereabouts.models.errors import HereaboutsError
from hereabouts.models.files import replacing

DETR = "facebook/detr-resnet-50"
REVISION = "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"


def load_detr(source: str = DETR) -> DetrForObjectDetection:
    """Load by name, or from a folder."""
    try:
        return DetrForObjectDetection.from_pretrained(
            source,
            revision=REVISION if source == DETR else "main",
            use_safetensors=True,
            attn_implementation="eager",
        ).eval()
    except (OSError, ValueError) as error:
        raise HereaboutsError(
            f"{source}: cannot be loaded ({error}). Check the connection, or name a folder that "
            "holds the model's config.json and model.safetensors."
        ) from error


def convert_detr(output: Path, source: str = DETR) -> None:
    """Write a model that takes an image of any size and carries its class names."""
    model = load_detr(source)
    with replacing(output) as draft, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every shape check in the model
        torch.onnx.export(
            model,
            (torch.zeros(1, 3, 480, 640),),
            str(draft),
            input_names=["pixel_values"],
            output_names=["logits", "pred_boxes"],
            dynamic_axes={"pixel_values": {2: "height", 3: "width"}},
            opset_version=17,
            dynamo=False,
        )
        converted = onnx.load(draft)
        del converted.graph.output[2:]  # hidden states
        names = json.dumps(model.config.id2label, ensure_ascii=False)
        onnx.helper.set_model_props(converted, {"names": names})
        onnx.save(converted, draft)
