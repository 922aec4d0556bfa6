"""The outside world: cameras and video, the loop, MQTT, settings and the service."""
