"""Fit what the place stage knows before it sees a home. `python -m benchmarks.prior`."""

from pathlib import Path

SHIPPED = Path(__file__).parents[2] / "models" / "places"
