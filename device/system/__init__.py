"""The machine that the device runs on, and its health."""
