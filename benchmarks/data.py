"""Where the real evaluation data lies."""

import os
from pathlib import Path

DATA = Path(os.environ.get("HEREABOUTS_DATA", Path(__file__).parents[2] / "shared" / "data"))
