"""A device with no bundle makes an empty one, for the wearer to teach."""
