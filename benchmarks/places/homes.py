"""What is known of the sets of real data besides their files."""

import sys
from functools import cache
from itertools import groupby
from pathlib import Path

from benchmarks.data import CACHE, DATA
from hereabouts.device.lenses.choice import ASSUMED_FOV_DEG
from hereabouts.device.network.backbone import backbone
from hereabouts.device.network.graph import Graph
from hereabouts.device.network.weights import find_weights
from hereabouts.export.clips import find_clips
from hereabouts.export.enrol.analyse import Analyser
from hereabouts.export.enrol.choose_lens import stated_lens, with_circle
from hereabouts.models.arrays import Size
from hereabouts.models.lens import Lens
from hereabouts.models.places.prior import Prior, shipped_prior
from hereabouts.models.vision.view import working_size

_TOUR_FOV_DEG = 140.0


def home_of(folder: Path) -> str:
    """Two sets of one house are one home."""
    name = folder.name.removesuffix("_2days")
    return name if name.startswith("tour_") else name.split("_")[0]


def sets_by_home() -> dict[str, list[Path]]:
    """Return the sets that the prior is fitted on."""
    folders = sorted(DATA.glob("places/*/"))
    return {home: list(own) for home, own in groupby(folders, home_of)}


def fov_of(folder: Path) -> float:
    """Return the angle in the set's file `fov`, or else a tour's, or else the assumed one."""
    if (folder / "fov").exists():
        return float((folder / "fov").read_text())
    return _TOUR_FOV_DEG if folder.name.startswith("tour_") else ASSUMED_FOV_DEG


def left_out_path(home: str) -> Path:
    return CACHE / "priors" / f"without-{home}.npz"


def prior_for(folder: Path) -> Prior:
    """Return a prior that owes nothing to the set's home."""
    if home_of(folder) not in sets_by_home():
        return shipped_prior()
    if not (path := left_out_path(home_of(folder))).exists():
        sys.exit(f"No {path}. Run: uv run python -m benchmarks.prior")
    return Prior.unpack(path.read_bytes())


def lens_of(folder: Path) -> Lens:
    clips = find_clips(folder / "enroll")
    return with_circle(stated_lens(clips, None, fov_of(folder), None), clips)


@cache
def network_for(size: Size) -> Graph:
    return backbone(find_weights(), size)


def analyser_for(lens: Lens) -> Analyser:
    return Analyser(lens, network_for(working_size(lens.image_size)))
