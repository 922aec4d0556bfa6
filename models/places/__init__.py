"""From a frame to a place: features, the head, rejection and the HMM."""
