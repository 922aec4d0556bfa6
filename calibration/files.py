"""Read lens files."""

from pathlib import Path

import msgspec

from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens


def read_lens(path: Path, frame_size: Size | None = None) -> Lens:
    """Read a lens file; given `frame_size`, rescale it to those frames or refuse another crop."""
    try:
        lens = msgspec.json.decode(path.read_bytes(), type=Lens)
    except (OSError, msgspec.DecodeError) as error:
        raise HereaboutsError(f"{path}: not a lens file ({error}). Run `calibrate`.") from error
    if frame_size is None:
        return lens
    lens.check_fits(frame_size, path)
    return lens.resized(frame_size)
