"""Express other tools' lens curves, and our own, as Kannala-Brandt polynomials."""

import numpy as np
from msgspec import structs

from hereabouts.models.arrays import Floats
from hereabouts.models.lens import Lens, radius_at

_RIM_WEIGHT = 0.02  # where the centre's is about 1


def _fitted(frame: Lens, angles_rad: Floats, radii: Floats) -> Lens:
    """Return `frame` with the curve nearest to these points, while they rise inside the picture."""
    onward = (np.diff(radii) > 0) & (np.diff(angles_rad) > 0) & (radii[:-1] <= frame.rim_radius)
    count = 1 + np.argmin(np.append(onward, False))
    angles_rad, radii = angles_rad[:count], radii[:count]
    # Few pixels lie as far out as the corners, where the other tool was least sure too.
    weights = _RIM_WEIGHT + 1 - radii / frame.rim_radius
    powers = weights[:, None] * angles_rad[:, None] ** np.arange(1, 10, 2)
    scale, *rest = np.linalg.lstsq(powers, weights * radii, rcond=None)[0].tolist()
    if scale <= 0:
        raise ValueError("the distortion describes no real lens")
    return structs.replace(
        frame,
        model="kannala_brandt",
        focal_px=(frame.focal_px[0] * scale, frame.focal_px[1] * scale),
        coefficients=tuple(term / scale for term in rest),
    )


def as_kannala_brandt(lens: Lens) -> Lens:
    if lens.model == "kannala_brandt":
        return lens
    angles = np.linspace(0, lens.max_angle_rad, 4000)
    return _fitted(lens, angles, radius_at(lens.model, lens.coefficients, angles))


def from_brown(frame: Lens, coefficients: Floats) -> Lens:
    """Take the radial part of OpenCV's ordinary model: k1, k2, p1, p2, k3, k4, k5, k6."""
    if not coefficients.any():
        return structs.replace(frame, model="pinhole")
    k1, k2, _, _, k3, k4, k5, k6 = np.pad(coefficients, (0, 8))[:8]
    angles = np.linspace(0, np.radians(88), 4000)
    flat = np.tan(angles)
    above, below = np.polyval([k3, k2, k1, 1], flat**2), np.polyval([k6, k5, k4, 1], flat**2)
    return _fitted(frame, angles, flat * above / below)


def from_scaramuzza(frame: Lens, taylor: Floats) -> Lens:
    """Take OCamCalib's polynomial, which gives a ray's depth from its radius in pixels."""
    radii = np.linspace(0, frame.rim_radius, 1000)
    depths = np.polyval(taylor[::-1], radii * abs(taylor[0])) / taylor[0]
    return _fitted(frame, np.arctan2(radii, depths), radii)
