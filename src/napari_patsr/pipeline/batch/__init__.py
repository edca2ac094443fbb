"""Batches: the same settings over every scan of a study."""
