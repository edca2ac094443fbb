"""Training examples: simulated scans, and the user's own pictures, pairs and scans."""
