"""Opening a file in napari."""

from collections.abc import Callable
from pathlib import Path

from ..io.files import LOADERS, blaming, recordings
from .appearance import LayerData, layer_data

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Return the reader, if these are files of a kind that it reads."""
    paths = [path] if isinstance(path, str | Path) else path
    return read_layers if all(Path(one).suffix.lower() in LOADERS for one in paths) else None


def read_layers(path: Paths) -> list[LayerData]:
    """Return a sinogram for each matrix. One whose file does not state the rig waits for the widget."""
    layers = []
    for one in [path] if isinstance(path, str | Path) else path:
        found = recordings(one)
        for recording in found:
            name = Path(one).stem + (f" {recording.variable}" if len(found) > 1 else "")
            with blaming(one):
                complete = {"detectors", "sampling_rate"} <= recording.stated.keys()
                layers.append(layer_data(recording.scan() if complete else recording, name))
    return layers
