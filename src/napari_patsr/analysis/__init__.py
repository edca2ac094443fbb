"""Numbers from images: scores against a truth, resolution, and regions."""
