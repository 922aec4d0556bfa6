"""Find the commands, and turn expected failures into one message."""

import importlib
import io
import logging
import pkgutil
import sys
from typing import Any

import click

from hereabouts.cli import commands
from hereabouts.device.limits import refuse_huge_photos_unread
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


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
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
for name in (module.name for module in pkgutil.iter_modules(commands.__path__)):
    if not name.startswith("_"):
        main.add_command(getattr(importlib.import_module(f"{commands.__name__}.{name}"), name))
