"""Laptop: fit lenses and import them from other tools."""
