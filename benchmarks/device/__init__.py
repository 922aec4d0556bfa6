"""The device loop: faults, a long day, latency and idle cost."""
