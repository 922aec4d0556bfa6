"""Frame in, context out: lens geometry, features, heads, the HMM and the bundle format."""
