"""A rendered home, for the demo and for tests."""
