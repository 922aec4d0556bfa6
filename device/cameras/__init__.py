"""Live sources: the Pi's camera module, Jetson CSI, USB cameras and network streams."""
