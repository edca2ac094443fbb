"""Reading and writing scans, images, rigs and results."""
