"""Gradients, descriptors and regions taken from the raw frame of a wide lens."""
