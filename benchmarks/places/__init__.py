"""Places: accuracy and speed beside two peers, and the methods that lost."""
