"""Training a network, from its first checkpoint to a stored model."""
