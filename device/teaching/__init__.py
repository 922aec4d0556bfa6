"""Places that the wearer teaches to a running device."""
