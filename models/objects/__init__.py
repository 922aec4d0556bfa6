"""Marked objects: finding them, tracking them, and telling which is about to be used."""
