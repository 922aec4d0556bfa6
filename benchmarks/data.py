"""Where the real evaluation data lies."""

import os
from pathlib import Path

DATA = Path(os.environ.get("HEREABOUTS_DATA", Path(__file__).parents[2] / "shared" / "data"))
# What the benchmarks work out once: the peers' networks, features, and priors with a home left out.
CACHE = Path(os.environ.get("HEREABOUTS_CACHE", Path.home() / ".cache" / "hereabouts-benchmarks"))
