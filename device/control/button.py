"""A pause button on the Pi's GPIO header, and a light that is lit unless paused."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from hereabouts.device.control.commands import Command, Commands
from hereabouts.device.settings import Settings
from hereabouts.models.errors import HereaboutsError


@contextmanager
def button_and_light(settings: Settings, commands: Commands) -> Iterator[Callable[[bool], None]]:
    """Wire up whichever of the two the settings name, and yield the light's switch."""
    light = None

    def press() -> None:
        commands.put(Command("toggle", origin="button"))

    def switch(on: bool) -> None:
        if light is not None:
            light.value = on

    with ExitStack() as stack:
        if (settings.button_gpio, settings.light_gpio) != (None, None):
            try:
                import gpiozero

                if settings.button_gpio is not None:
                    button = gpiozero.Button(settings.button_gpio, bounce_time=0.05)
                    stack.enter_context(button).when_pressed = press
                if settings.light_gpio is not None:
                    light = stack.enter_context(gpiozero.LED(settings.light_gpio))
            except Exception as error:  # each pin library has errors of its own
                # A camera whose pause button is dead must not run.
                raise HereaboutsError(
                    f"`button_gpio` or `light_gpio` cannot be used ({error}). Check the numbers, "
                    "and run: sudo apt install python3-gpiozero python3-lgpio"
                ) from error
        yield switch
