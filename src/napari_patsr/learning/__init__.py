"""Networks that correct an image: their data, training, cards and check.

Keras takes seconds to import, so only `fitting` does, and the rest import that when they come to train.
"""
