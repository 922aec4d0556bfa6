"""From tracks on disk to a predictor file."""

import logging
from pathlib import Path

from hereabouts.device.outputs import check_outputs, write_outputs
from hereabouts.export.predictor.samples import cut_samples
from hereabouts.export.predictor.tracks import read_tracks
from hereabouts.export.predictor.training import fit_predictor, prepare
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

MIN_USES = 20
_log = logging.getLogger(__name__)


def train_predictor(
    sources: list[Path], output: Path, lens: Lens | None = None, by_name: bool = False
) -> None:
    """Train on ADL's folder, tables of tracks seen through `lens`, or both."""
    check_outputs([output], sources, unread=[".npz"])
    recordings = [tracks for source in sources for tracks in read_tracks(source, lens) if tracks]
    samples = cut_samples(recordings) if recordings else None
    uses = 0 if samples is None else int(samples.next.sum())
    idle = 0 if samples is None else int(samples.passive.sum()) - uses
    if min(uses, idle) < MIN_USES:
        raise HereaboutsError(
            f"{', '.join(map(str, sources))}: {uses} uses follow a second of passive boxes, and "
            f"{idle} passive seconds lead to none; training needs {MIN_USES} of each. Add tracks."
        )
    write_outputs({output: fit_predictor(prepare(recordings), by_name).to_bytes()})
    _log.info("Learned from %d uses in %d recordings. Wrote %s.", uses, len(recordings), output)
