"""Where frames come from: recordings on disk and live cameras."""
