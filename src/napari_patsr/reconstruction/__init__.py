"""The methods that form an image from a scan, and their registry."""
