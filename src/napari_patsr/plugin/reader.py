"""Opening a file in napari."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import napari

from ..core.errors import PatsrError
from ..io.description import ReadOptions
from ..io.formats import folder
from ..io.paths import TIFF, file_errors
from ..io.pictures import read_image
from ..io.reading import is_image, recordings
from ..io.recording import Recording
from ..io.registry import suffixes
from .docks import bring_up
from .layers.appearance import LayerData, layer_data
from .layers.metadata import FILE, ITEM

Paths = str | list[str]

_CLAIMED = set(suffixes()) - set(TIFF)


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Return the reader, if these are files or folders of a kind that it reads."""
    return _dropped if all(_readable(Path(one)) for one in _each(path)) else None


def _each(path: Paths) -> list[str]:
    return [path] if isinstance(path, str | Path) else path


def _readable(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in _CLAIMED
    try:
        return any(path.glob("*.msot")) or bool(folder.named_alike(path, _CLAIMED))
    except PatsrError:
        return False


def _dropped(path: Paths) -> list[LayerData]:
    """Read, and bring up Scan setup for a file that does not say how it was taken."""
    layers = [layer for one in _each(path) for layer in read_layers(one)]
    viewer = napari.current_viewer()
    is_unstated = any(isinstance(look["metadata"][ITEM], Recording) for _, look, _ in layers)
    if is_unstated and isinstance(viewer, napari.viewer.Viewer):
        from qtpy.QtCore import QTimer

        QTimer.singleShot(0, partial(bring_up, viewer, "Scan setup"))
    return layers


def read_layers(path: str, options: ReadOptions = ReadOptions()) -> list[LayerData]:
    """Return a stored image, or a sinogram for each matrix."""
    name = Path(path).name if Path(path).is_dir() else Path(path).stem.removesuffix(".ome")
    if is_image(path):
        return [layer_data(read_image(path), name)]
    layers = []
    found = recordings(path, options)
    for recording in found:
        with file_errors(path):
            item = recording.scan() if recording.complete else recording
            data, look, kind = layer_data(item, f"{name} {recording.variable}" if len(found) > 1 else name)
        look["metadata"][FILE] = recording
        layers.append((data, look, kind))
    return layers
