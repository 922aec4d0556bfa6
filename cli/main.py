"""List the commands, and turn expected failures into one message."""

import importlib
import io
import logging
import sys
from typing import Any

import click

from hereabouts.cli import commands
from hereabouts.device.logs import hide_secrets
from hereabouts.device.sources.limits import refuse_huge_photos_unread
from hereabouts.models.errors import HereaboutsError

_LAPTOP_LIBRARIES = {
    *("PIL", "amqtt", "huggingface_hub", "jinja2", "matplotlib", "onnx", "safetensors"),
    *("scipy", "sklearn", "tqdm", "yaml"),
}
_EXTRA_FOR = {
    **dict.fromkeys(_LAPTOP_LIBRARIES, "laptop"),
    **dict.fromkeys(("ai_edge_litert", "flatbuffers"), "tflite"),
    **dict.fromkeys(("timm", "torch", "transformers"), "torch"),
}
# Every command, under those who need it, in the order in which they will.
GROUPS = {
    "Try it": ("demo",),
    "Wear it, on the device": ("doctor", "run", "pause", "resume", "record"),
    "Teach it your places, while it runs": ("teach", "forget", "rename", "undo", "save"),
    "Teach it from clips, on a laptop": ("mark", "enroll", "export", "evaluate", "segment"),
    "Measure a lens, if yours needs it": ("board", "calibrate", "lens"),
    "Research tools": ("convert-detr", "train-predictor", "train-people", "train-descriptors"),
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(limit=200)) for name in names]
                )

    def invoke(self, ctx: click.Context) -> Any:
        given = [*ctx.args, *(word.partition("=")[2] for word in ctx.args if word[:2] == "--")]
        try:
            return self._invoke(ctx)
        except click.ClickException as error:
            error.message = hide_secrets(error.message, *given)  # type: ignore[misc]
            raise

    def _invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HereaboutsError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            where = error.filename or "Input or output"
            raise click.ClickException(f"{where}: {error.strerror or error}.") from error
        except ModuleNotFoundError as error:
            extra = _EXTRA_FOR.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            raise click.ClickException(
                f"This needs {error.name}, from the '{extra}' extra. "
                f"In the project's folder, run: pip install '.[{extra}]'"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hereabouts")
def main() -> None:
    """Tell your home where you are and what you are about to use. Start with `demo`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the console cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    refuse_huge_photos_unread()
    handler = logging.StreamHandler()
    log = logging.getLogger("hereabouts")
    log.handlers[:] = [handler]
    log.setLevel(logging.INFO)


# Each command imports its libraries inside its body, which keeps this, and so `--help`, quick.
for name in (name.replace("-", "_") for names in GROUPS.values() for name in names):
    main.add_command(getattr(importlib.import_module(f"{commands.__name__}.{name}"), name))
