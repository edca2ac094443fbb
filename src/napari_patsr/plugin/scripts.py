"""The Python behind "Copy as Python"."""

from ..core.settings import Settings


def layer_code(name: str, pixel_size: float | None = None, *, labels: bool = False) -> str:
    """Return the Python that takes a scan or image from the layer of this `name`."""
    size = "" if pixel_size is None else f", pixel_size={pixel_size!r}"
    return f"pat.from_layer(viewer.layers[{name!r}]{size}{', labels=True' * labels})"


def script_for(settings: Settings, source: str, known: int, preamble: str = "") -> str:
    """Return a script for an image, whose first steps, so many as are `known`, made the layer `source`.

    It starts from that layer unless the settings go back to a file or a phantom.
    """
    settings = settings if settings.complete else Settings(settings.steps[known:])
    return preamble + settings.to_python(layer_code(source)) + "pat.show(image)\n"
