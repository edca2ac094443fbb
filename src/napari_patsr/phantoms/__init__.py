"""Generators of test objects, for users and for training."""
