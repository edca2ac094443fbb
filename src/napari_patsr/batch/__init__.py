"""Saved settings, run over many files."""
