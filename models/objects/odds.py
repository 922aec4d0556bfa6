"""From log odds to probabilities."""

import numpy as np

from hereabouts.models.arrays import Floats


def sigmoid(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * odds)  # unlike the form with exp, this cannot overflow
