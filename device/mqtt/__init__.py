"""Publishing to a broker, in the form that Home Assistant discovers."""
