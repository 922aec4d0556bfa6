"""Check, on viewing rays, that matched points keep their arrangement."""

import numpy as np

from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.features.charts import chart_axes, to_chart
from hereabouts.models.landmarks.blobs import Spots

_ANCHORS = 12
_MAX_ROLL_RAD = np.radians(35)
_MAX_ZOOM_ERROR = 0.55  # natural log; blobs' sizes come in steps of 0.35
_MAX_SPREAD = 1.2  # tangent of the angle from the anchor
_SLACK_RAD, _SLACK_SHARE = 0.01, 0.12  # parallax and foreshortening grow with distance


def verify(before: Spots, after: Spots) -> Ints:
    """Return the most matches, of those given best first, that one move of the head explains.

    Seen from any one match, the others keep their bearings and distances but for one roll and
    one zoom, and each point's size changes by that zoom. Every pair with one of the best matches
    proposes both, so nothing is random and the work is bounded.
    """

    def around(rays: Floats) -> Floats:
        """Return (anchors, N): where each ray lies as seen from each anchor, as x + iy."""
        flat = to_chart(chart_axes(rays[:_ANCHORS], "sphere")[:, None], rays)
        return (flat[..., 0] + 1j * flat[..., 1]).astype(np.complex64)

    then, now = around(before.rays), around(after.rays)
    grown = after.log_sizes - before.log_sizes
    with np.errstate(divide="ignore", invalid="ignore"):
        moves = now / then
        zooms = np.log(np.abs(moves))
    plausible = (
        (np.abs(np.angle(moves)) < _MAX_ROLL_RAD)
        & (np.abs(zooms - grown) < _MAX_ZOOM_ERROR)
        & (np.abs(zooms - grown[:_ANCHORS, None]) < _MAX_ZOOM_ERROR)
        & (np.abs(now) > 2 * _SLACK_RAD)
        & (np.abs(then) < _MAX_SPREAD)
    )
    anchors, partners = np.nonzero(plausible)
    if not len(anchors):
        return anchors
    errors = np.abs(now[anchors] - moves[anchors, partners, None] * then[anchors])
    fits = plausible[anchors] & (errors < _SLACK_RAD + _SLACK_SHARE * np.abs(now[anchors]))
    best = fits.sum(axis=1).argmax()
    return np.r_[anchors[best], np.flatnonzero(fits[best])]
