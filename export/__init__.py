"""Laptop: enrol, mark, train, write bundles and evaluate."""
