"""What counts as a usable calibration."""

import math

from hereabouts.models.arrays import Size

MIN_CORNERS = 12  # in one view
MIN_VIEWS = 4


def tolerable_rms_px(size: Size) -> float:
    """Return the error past which a calibration is taken to have failed."""
    return max(1.0, math.hypot(*size) / 800)
