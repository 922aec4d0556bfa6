"""Train the model that tells which object is about to be used."""
