"""Networks that correct an image: their data, training, cards and check.

Keras takes seconds to import, so only `networks`, `fitting` and `runtime` import it, and the rest
import those when they need them.
"""
