"""Peers, and everything built only for comparison. Run as `python -m benchmarks.NAME`."""
