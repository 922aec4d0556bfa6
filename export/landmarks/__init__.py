"""Learn descriptors and landmarks (Westlake, chapters 3 and 4)."""
