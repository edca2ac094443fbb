"""Learned correction: networks, their training data, training, inference and the model store.

Keras takes seconds to import, so only `training.fitting` does, and the rest import that when they need it.
"""
