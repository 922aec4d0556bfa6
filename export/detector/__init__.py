"""Take in a general detector of the user's own."""
