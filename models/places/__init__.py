"""From a frame's features to a place. `stage.py` joins the head, rejection and the HMM."""
