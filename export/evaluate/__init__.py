"""`evaluate` and `segment`: how a bundle does on whole recordings."""
