"""`export`: from a home to a bundle."""
