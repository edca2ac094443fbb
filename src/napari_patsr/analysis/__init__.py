"""Numbers from images: scores against a truth, resolution, regions, fluence and unmixing."""
