"""The lens of a device that has no bundle to tell it."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from hereabouts.device.control.wearers import key_of
from hereabouts.device.lenses.choice import Choice, choose_lens
from hereabouts.device.lenses.circle import find_circle
from hereabouts.device.logs import say
from hereabouts.device.outputs import replacing
from hereabouts.device.settings import Settings
from hereabouts.models.arrays import Image
from hereabouts.models.camera import SourceFormat
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Circle, Lens


def device_lens(settings: Settings, source: SourceFormat, frames: Sequence[Image] = ()) -> Choice:
    """Return the lens that the settings and the camera give, with its rim if it has one."""
    lens, assumption = choose_lens(source.size, settings.lens, settings.fov_deg, source.note)
    advice = assumption and f"{assumption} If it differs, set `fov_deg` or `lens`."
    if not lens.circle_px and lens.model != "pinhole":
        lens = _with_rim(lens, settings, source, frames)
    return Choice(lens, advice)


def _with_rim(
    lens: Lens, settings: Settings, source: SourceFormat, frames: Sequence[Image]
) -> Lens:
    """A rim that was once seen is kept, since the next start may be in the dark.

    Another lens may be screwed onto the same sensor, so each lens has its own.
    """
    camera = key_of(f"{settings.name} {source.name} {source.note} {lens.describe()}")
    path = settings.state_dir / f"rim-{camera}.json"
    with suppress(OSError, ValueError, msgspec.DecodeError):
        kept = msgspec.json.decode(path.read_bytes(), type=Circle)
        return msgspec.structs.replace(lens, circle_px=kept)
    if circle := find_circle(frames, source.size):
        try:
            with replacing(path) as draft:
                draft.write_bytes(msgspec.json.encode(circle))
        except HereaboutsError as error:
            say(str(error))
    return msgspec.structs.replace(lens, circle_px=circle)
