"""`enroll`: from clips to a home."""
