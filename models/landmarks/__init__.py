"""Interest points with a descriptor fitted to each, and their use as landmarks."""
