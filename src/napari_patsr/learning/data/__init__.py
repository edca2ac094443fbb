"""Training examples, and what a network is given of a scan."""
