"""Whether this install can train. TensorFlow has no wheel for some platforms, which install without it."""

from importlib.util import find_spec

from ...core.errors import PatsrError

NO_BACKEND = (
    "Training needs Keras and TensorFlow, and they are not both installed. TensorFlow has no release for "
    "Intel Macs or Windows on ARM: there, train on another computer and copy the model's folder. Elsewhere, "
    "run `pip install keras tensorflow`."
)


def require_backend() -> None:
    """Refuse to train without Keras and one of its backends. Nothing is imported, as that takes seconds."""
    if not (find_spec("keras") and any(map(find_spec, ("tensorflow", "jax", "torch")))):
        raise PatsrError(NO_BACKEND)
