"""Predicting with a stored model, and checking the prediction against the data."""
