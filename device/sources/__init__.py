"""Frames, and the files they come from: videos, photos and folders of photos."""
