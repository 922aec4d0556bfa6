"""Settle which lens a camera has: from a file, from an angle, or from what it shows."""
