"""Check, on viewing rays, that matched points keep their arrangement."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.features.charts import chart_axes, to_chart
from hereabouts.models.landmarks.blobs import Spots

_ANCHORS = 12
_MAX_ROLL_RAD = np.radians(35)
_MAX_ZOOM_ERROR = 0.55  # natural log; blobs' sizes come in steps of 0.35
_MAX_SPREAD = 1.2  # tangent of the angle from the anchor
_SLACK_RAD, _SLACK_SHARE = 0.01, 0.12  # parallax and foreshortening grow with distance


@dataclass(frozen=True)
class Agreement:
    """The largest set of matches that one step, turn and tilt of the head explains."""

    inliers: Ints
    before: Floats  # (N, 3) rays of the inliers, then
    after: Floats  # and now

    def carry(self, rays: Floats) -> Floats:
        """Return where (M, 3) rays near the inliers now point, by the best linear map."""
        return rays @ np.linalg.lstsq(self.before, self.after, rcond=None)[0]


def verify(before: Spots, after: Spots) -> Agreement:
    """Find the matches that agree, given best first.

    Seen from any one match, the others keep their bearings and distances but for one roll and
    one zoom, and each point's size changes by that zoom. Every pair with one of the best matches
    proposes both, so nothing is random and the work is bounded.
    """

    def around(rays: Floats) -> Floats:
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
    inliers = anchors
    if len(anchors):
        errors = np.abs(now[anchors] - moves[anchors, partners, None] * then[anchors])
        fits = plausible[anchors] & (errors < _SLACK_RAD + _SLACK_SHARE * np.abs(now[anchors]))
        best = fits.sum(axis=1).argmax()
        inliers = np.r_[anchors[best], np.flatnonzero(fits[best])]
    return Agreement(inliers, before.rays[inliers], after.rays[inliers])
