"""What steers a running device: commands, the pause, the camera lock and new bundles."""
