"""Lens geometry: pixels to viewing rays and back, for every model behind one interface."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from hereabouts.models.arrays import Bools, Floats, Size
from hereabouts.models.errors import HereaboutsError

Model = Literal[
    "pinhole",
    "division",
    "equidistant",
    "equisolid",
    "stereographic",
    "orthographic",
    "kannala_brandt",
]

Circle = tuple[float, float, float]  # x, y and radius, in pixels

# Encoders round sizes to a multiple of 2 to 16 pixels, which is not another crop.
_SHAPE_TOLERANCE = 0.015
_FARTHEST_RADIUS = 1e3  # focal lengths; a pinhole's curve must end somewhere


def _division(angle: Floats, coefficients: tuple[float, ...]) -> Floats:
    # Solves tan(angle) = r / (1 + xi r^2) without the tangent, so it holds past 90 degrees.
    (xi,) = coefficients
    sin, cos = np.sin(angle), np.cos(angle)
    return 2 * sin / (cos + np.sqrt(cos**2 - 4 * xi * sin**2))


def _kannala_brandt(angle: Floats, coefficients: tuple[float, ...]) -> Floats:
    return angle * np.polyval([*coefficients[::-1], 1.0], angle**2)


# For each model: how many coefficients it takes, and distance from the centre in focal lengths.
_PROJECTIONS: dict[str, tuple[int, Callable[[Floats, tuple[float, ...]], Floats]]] = {
    "pinhole": (0, lambda angle, _: np.tan(angle)),
    "division": (1, _division),
    "equidistant": (0, lambda angle, _: angle),
    "equisolid": (0, lambda angle, _: 2 * np.sin(angle / 2)),
    "stereographic": (0, lambda angle, _: 2 * np.tan(angle / 2)),
    "orthographic": (0, lambda angle, _: np.sin(angle)),
    "kannala_brandt": (4, _kannala_brandt),
}


def radius_at(model: Model, coefficients: tuple[float, ...], angle_rad: Floats) -> Floats:
    """Return the distance from the centre, in focal lengths, of rays at angles from the axis."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return _PROJECTIONS[model][1](angle_rad, coefficients)


@lru_cache(maxsize=16)
def _curve(model: Model, coefficients: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Tabulate angles and radii for as long as the projection keeps rising."""
    angles = np.linspace(0, np.pi, 16384, endpoint=False)
    radii = radius_at(model, coefficients, angles)
    rising = (np.diff(radii) > 0) & (radii[1:] < _FARTHEST_RADIUS)
    end = len(angles) if rising.all() else int(np.argmin(rising)) + 1
    return angles[:end], radii[:end]


class Lens(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A radially symmetric lens. As JSON, this is `lens.json`."""

    model: Model
    image_size: Size
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    coefficients: tuple[float, ...] = ()
    circle_px: Circle | None = None  # the rim of a circular image
    rms_px: float | None = None

    def __post_init__(self) -> None:
        if self.model not in _PROJECTIONS:
            raise ValueError(f"the model must be one of {', '.join(_PROJECTIONS)}")
        wanted = _PROJECTIONS[self.model][0]
        if len(self.coefficients) != wanted:
            raise ValueError(f"a {self.model} lens takes {wanted} coefficients")
        numbers = [*self.focal_px, *self.centre_px, *self.coefficients, *(self.circle_px or ())]
        lengths = [*self.image_size, *self.focal_px, *(self.circle_px or ())[2:]]
        if not np.isfinite(numbers).all() or min(lengths) <= 0:
            raise ValueError("sizes and focal lengths must be positive, and all numbers finite")
        if not 0 <= (self.rms_px or 0) < np.inf:
            raise ValueError("its error must be a finite number of pixels")

    @classmethod
    def from_fov(cls, size: Size, horizontal_deg: float, model: Model = "equidistant") -> "Lens":
        """Return an ideal, centred lens that sees `horizontal_deg` across the frame."""
        width, height = size
        ideal = [name for name, (coefficients, _) in _PROJECTIONS.items() if not coefficients]
        if model not in ideal:
            raise HereaboutsError(f"{model!r} is no ideal lens. Choose from {', '.join(ideal)}.")
        widest = round(2 * np.degrees(_curve(model, ())[0][-1]))
        if not 0 < horizontal_deg < widest:
            raise HereaboutsError(
                f"A field of view of {horizontal_deg:g} degrees is not possible. Give more than 0 "
                f"and less than {widest}."
            )
        focal = width / 2 / float(radius_at(model, (), np.asarray(np.radians(horizontal_deg / 2))))
        return cls(model, size, (focal, focal), ((width - 1) / 2, (height - 1) / 2))

    @property
    def max_angle_rad(self) -> float:
        """The angle from the axis past which the model has no one-to-one image."""
        return float(_curve(self.model, self.coefficients)[0][-1])

    def rays(self, pixels: Floats) -> Floats:
        """Turn (..., 2) pixels into (..., 3) unit rays; NaN where the model does not reach."""
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        pixels = np.asarray(pixels, float)
        x, y = (pixels[..., 0] - cx) / fx, (pixels[..., 1] - cy) / fy
        radius = np.sqrt(x * x + y * y)
        angle = self.angle_at(radius)
        scale = np.sin(angle) / np.maximum(radius, 1e-12)
        rays = np.empty((*radius.shape, 3))
        rays[..., 0], rays[..., 1], rays[..., 2] = x * scale, y * scale, np.cos(angle)
        return rays

    def pixels(self, rays: Floats) -> Floats:
        """Turn (..., 3) rays of any length into (..., 2) pixels; NaN past `max_angle_rad`."""
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        x, y, z = np.moveaxis(np.asarray(rays, float), -1, 0)
        sideways = np.sqrt(x * x + y * y)
        angle = np.arctan2(sideways, z)
        radius = radius_at(self.model, self.coefficients, angle)
        radius = np.where(angle <= self.max_angle_rad + 1e-9, radius, np.nan)
        scale = radius / np.maximum(sideways, 1e-150)
        return np.stack([x * scale * fx + cx, y * scale * fy + cy], axis=-1)

    def grid(self, rows: slice = slice(None)) -> Floats:
        """Return the (height, width, 2) coordinates of every pixel, or those of some rows."""
        x, y = (np.arange(length, dtype=float) for length in self.image_size)
        return np.stack(np.broadcast_arrays(x, y[rows, None]), axis=-1)

    def sees(self, pixels: Floats) -> Bools:
        """Tell which of (..., 2) pixels lie within the frame, the image circle and the model."""
        x, y = np.moveaxis(np.asarray(pixels), -1, 0)
        return self._sees(x, y)

    def mask(self) -> Bools:
        """Return (height, width), true where a pixel sees the scene."""
        width, height = self.image_size
        return self._sees(np.arange(width), np.arange(height)[:, None])

    def _sees(self, x: Floats, y: Floats) -> Bools:
        (width, height), (fx, fy), (cx, cy) = self.image_size, self.focal_px, self.centre_px
        live = ((x >= -0.5) & (x <= width - 0.5)) & ((y >= -0.5) & (y <= height - 0.5))
        live &= ((x - cx) / fx) ** 2 + ((y - cy) / fy) ** 2 <= self.reach**2
        if self.circle_px:
            cx, cy, radius = self.circle_px
            live &= (x - cx) ** 2 + (y - cy) ** 2 <= radius**2
        return live

    @property
    def rim_radius(self) -> float:
        """The distance from the centre, in focal lengths, of the farthest pixel in the picture."""
        far = np.maximum(self.centre_px, np.subtract(self.image_size, 1) - self.centre_px)
        radius = np.hypot(*(far / self.focal_px))
        if self.circle_px:
            x, y, circle = self.circle_px
            off_centre = np.hypot(x - self.centre_px[0], y - self.centre_px[1])
            radius = min(radius, (circle + off_centre) / min(self.focal_px))
        return float(radius)

    @property
    def reach(self) -> float:
        """The distance from the centre, in focal lengths, at `max_angle_rad`."""
        return float(_curve(self.model, self.coefficients)[1][-1])

    @property
    def turns_back(self) -> bool:
        """Whether the projection stops rising inside the picture, as no real lens does."""
        return self.reach < self.rim_radius and self.max_angle_rad < np.radians(179.9)

    def angle_at(self, radius: Floats | float) -> Floats:
        """Invert `radius_at`; NaN past `reach`."""
        angles, radii = _curve(self.model, self.coefficients)
        return np.asarray(np.interp(radius, radii, angles, right=np.nan))

    def fov_deg(self) -> tuple[float, float]:
        """Return the angles seen across and down the picture, through its centre."""
        before = np.add(self.centre_px, 0.5)
        sides = np.array([before, self.image_size - before])
        if self.circle_px:
            sides = np.minimum(sides, self.circle_px[2])
        across, down = self.angle_at(np.minimum(sides / self.focal_px, self.reach)).sum(axis=0)
        return float(np.degrees(across)), float(np.degrees(down))

    def describe(self) -> str:
        """Return one line for the user."""
        (width, height), (across, down) = self.image_size, self.fov_deg()
        circle = f", in a circle of radius {self.circle_px[2]:.0f} px" if self.circle_px else ""
        return (
            f"Lens: {self.model}, {width}x{height}, {across:.1f} degrees across and "
            f"{down:.1f} down{circle}"
        )

    def fits(self, size: Size) -> bool:
        """Tell whether frames of this size can be the same view at another resolution."""
        ratio = size[0] * self.image_size[1] / (size[1] * self.image_size[0])
        return abs(ratio - 1) <= _SHAPE_TOLERANCE

    def check_fits(self, size: Size, what: object) -> None:
        """Refuse frames of another shape, naming `what` they came from."""
        if not self.fits(size):
            raise HereaboutsError(
                f"{what}: its {size[0]}x{size[1]} frames are another shape than the lens's "
                f"{self.image_size[0]}x{self.image_size[1]}, so they show another crop. "
                "Use the same camera, mode and rotation throughout."
            )

    def resized(self, size: Size) -> "Lens":
        """Return the lens of the whole frame scaled to `size`."""
        sx, sy = size[0] / self.image_size[0], size[1] / self.image_size[1]

        def moved(x: float, y: float) -> tuple[float, float]:
            return (x + 0.5) * sx - 0.5, (y + 0.5) * sy - 0.5

        circle = self.circle_px
        return structs.replace(
            self,
            image_size=size,
            focal_px=(self.focal_px[0] * sx, self.focal_px[1] * sy),
            centre_px=moved(*self.centre_px),
            circle_px=circle and (*moved(*circle[:2]), circle[2] * min(sx, sy)),
            rms_px=self.rms_px and self.rms_px * (sx + sy) / 2,
        )
