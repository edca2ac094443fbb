"""The values that every step passes on: acquisitions, scans, images and their provenance."""
