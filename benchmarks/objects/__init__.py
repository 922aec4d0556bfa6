"""Benchmarks of finding, tracking and predicting objects."""
