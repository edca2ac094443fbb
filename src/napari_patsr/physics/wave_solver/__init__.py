"""The k-space pseudo-spectral solver, for media that are not uniform."""
