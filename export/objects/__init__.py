"""Learn the marked objects: marks and labelled photos in, an object head out."""
