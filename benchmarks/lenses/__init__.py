"""Calibration and lens-adaptive features, beside OpenCV and the thesis."""
