"""Say and show how a calibration went, and where more views are needed."""

import io
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.spatial import KDTree

from hereabouts.calibration.calibrate import Calibration, dropped_lines
from hereabouts.calibration.fit import Fit
from hereabouts.device.outputs import SIGNATURE
from hereabouts.models.arrays import Bools

_NEAR = 0.07  # of the picture's diagonal; a pixel this near a corner counts as covered
_NINTHS = [
    ["top left", "top", "top right"],
    ["left", "middle", "right"],
    ["bottom left", "bottom", "bottom right"],
]
_BARE_NINTH = 0.25  # with this share uncovered, a ninth of the picture wants more views
_MAP_PX = 192


def summary(calibration: Calibration) -> list[str]:
    """Return lines for the user: what was dropped, the fit, and advice."""
    fit, (long, short) = calibration.fit, calibration.board
    return [
        *dropped_lines(calibration.dropped),
        f"Used {len(calibration.used)} views of a board with {long}x{short} inner corners.",
        f"{fit.lens.describe()}.",
        f"Error {fit.lens.rms_px:.3f} px; {fit.held_out_px:.3f} px on views held out of the fit.",
        _advice(*_coverage(fit)),
    ]


def _coverage(fit: Fit) -> tuple[Bools, Bools]:
    """Return coarse maps of where the lens sees, and where it does but no corner was near."""
    width, height = fit.lens.image_size
    coarse = fit.lens.resized((_MAP_PX, max(_MAP_PX * height // width, 3)))
    pixels = (coarse.grid() + 0.5) * np.divide((width, height), coarse.image_size) - 0.5
    live = coarse.mask()
    rows, columns = np.nonzero(live)
    diagonal = np.hypot(np.ptp(rows), np.ptp(columns)) * width / _MAP_PX
    return live, live & (KDTree(fit.pixels).query(pixels)[0] > _NEAR * diagonal)


def _advice(live: Bools, bare: Bools) -> str:
    rows, columns = (np.array_split(np.flatnonzero(live.any(axis=a)), 3) for a in (1, 0))
    wanting = []
    for row, column in product(range(3), repeat=2):
        area = np.ix_(rows[row], columns[column])
        if bare[area].sum() > _BARE_NINTH * live[area].sum():
            wanting.append(_NINTHS[row][column])
    covered = f"The views cover {1 - bare.sum() / live.sum():.0%} of the picture"
    return covered + (f"; add some at the {', '.join(wanting)}." if wanting else ".")


def picture(calibration: Calibration) -> bytes:
    """Return a PNG of coverage and errors. It holds nothing from the photos themselves."""
    fit, lens = calibration.fit, calibration.fit.lens
    width, height = lens.image_size
    live, bare = _coverage(fit)
    lengths = np.linalg.norm(fit.errors_px, axis=1)
    figure = Figure(figsize=(13, 6), layout="constrained")
    figure.suptitle(f"{lens.describe()}\n{_advice(live, bare)}")
    axes = figure.subplot_mosaic([["map", "angle"], ["map", "views"]], width_ratios=[3, 2])

    shades = np.array([(60, 60, 60), (255, 255, 255), (255, 205, 190)], np.uint8)
    axes["map"].imshow(shades[live.astype(int) + bare], extent=(0, width, height, 0))
    dots = axes["map"].scatter(
        fit.pixels[:, 0], fit.pixels[:, 1], c=lengths, s=7, vmin=0, vmax=np.percentile(lengths, 99)
    )
    figure.colorbar(dots, label="error (px)", shrink=0.7)
    axes["map"].set_title("Corners, and in red where there are none")
    if lens.circle_px:
        axes["map"].add_artist(Circle(lens.circle_px[:2], lens.circle_px[2], fill=False))

    rays = lens.rays(fit.pixels)
    outwards = rays[:, :2] / np.maximum(np.linalg.norm(rays[:, :2], axis=1, keepdims=True), 1e-9)
    radial = (fit.errors_px * outwards).sum(axis=1)
    axes["angle"].scatter(np.degrees(np.arccos(rays[:, 2])), radial, s=3, alpha=0.5)
    axes["angle"].axhline(0, color="black", linewidth=0.6)
    rim_deg = float(np.degrees(lens.angle_at(min(lens.rim_radius, lens.reach))))
    axes["angle"].set(
        xlim=(0, rim_deg),
        xlabel="degrees from the axis, out to the picture's edge",
        ylabel="outward error (px)",
        title="A good fit is a flat band",
    )

    axes["views"].bar(1 + np.arange(fit.kept.sum()), fit.view_rms_px[fit.kept])
    axes["views"].set(xlabel="view", ylabel="error (px)")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100, metadata={"Creator": SIGNATURE})
    return png.getvalue()
