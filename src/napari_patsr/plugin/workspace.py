"""Saving all that a viewer holds in one file, and opening it again."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import napari

from ..core.errors import PatsrError
from ..core.progress import Progress, ignore
from ..io.paths import PathLike, file_errors, log_note
from ..io.workspace.archive import opened_archive, save_archive
from .docks import STAGES, bring_up, open_widgets, widget_named
from .layers.display import watch
from .layers.metadata import NAME, Layer, Viewer, unless_renamed
from .layers.stored import Record, layer_from, link, record_of


def save_workspace(
    path: PathLike,
    *,
    viewer: Viewer = None,
    store_scans: bool = False,
    whole_stacks: bool = True,
    overwrite: bool = False,
) -> list[str]:
    """Store a viewer's layers, its view and its widgets' settings. The file appears whole or not at all.

    Parameters
    ----------
    path
        The file's name, which ends in ``.patsr``.
    viewer
        By default the running one.
    store_scans
        Whether to store even the signals that could stay in their own files, as for passing the work on.
    whole_stacks
        Whether to make and store every frame of a long stack's result, and not only the one in view.
    overwrite
        Whether a file that is already there may be replaced.

    Returns
    -------
    list of str
        A note on each layer that was left out. They are also logged as warnings.

    Examples
    --------
    >>> from napari.components import ViewerModel  # a viewer with no window
    >>> layers = pat.show(pat.phantom("two-point"), viewer=(viewer := ViewerModel()))
    >>> pat.save_workspace("monday.patsr", viewer=viewer)
    []
    """
    if (viewer := viewer or napari.current_viewer()) is None:
        raise PatsrError("There is no viewer to save.")
    snapshot = Snapshot(inspect.unwrap(viewer), whole_stacks=whole_stacks)
    snapshot.save(path, store_scans=store_scans, overwrite=overwrite, progress=ignore)
    return _logged(path, snapshot.notes)


def open_workspace(path: PathLike, *, viewer: Viewer = None) -> list[str]:
    """Add a workspace's layers to a viewer, and put its view and its widgets as they were.

    Nothing in the file is run. A layer that cannot be opened, as when a scan's file is missing, is left out.

    Parameters
    ----------
    path
        A file that `save_workspace` or the Workspace widget stored.
    viewer
        By default the running one, or else a new one.

    Returns
    -------
    list of str
        A note on each layer that was left out, and each file that has changed. They are also logged.

    Examples
    --------
    >>> from napari.components import ViewerModel
    >>> layers = pat.show(pat.phantom("two-point"), viewer=(first := ViewerModel()), names=["Points"])
    >>> notes = pat.save_workspace("monday.patsr", viewer=first)
    >>> pat.open_workspace("monday.patsr", viewer=(second := ViewerModel())), second.layers[0].name
    ([], 'Points')
    """
    workspace = read_workspace(path, ignore)
    viewer = inspect.unwrap(viewer or napari.current_viewer() or napari.Viewer())
    for _ in workspace.show(viewer):
        pass
    if workspace.in_front and hasattr(viewer, "window"):
        bring_up(viewer, workspace.in_front)
    return _logged(path, workspace.notes)


def _logged(path: PathLike, notes: list[str]) -> list[str]:
    for note in notes:
        log_note(path, note)
    return notes


class Snapshot:
    """What a viewer holds now. Taking it is quick, and it can then be saved on any thread."""

    def __init__(self, viewer: Viewer, *, whole_stacks: bool) -> None:
        self.notes: list[str] = []
        numbers = {layer.unique_id: number for number, layer in enumerate(viewer.layers)}
        records: list[Record | None] = [None] * len(numbers)
        for number, layer in enumerate(viewer.layers):
            with _noting(self.notes, f"The layer {layer.name!r} is left out."):
                records[number] = record_of(layer, numbers, whole_stacks=whole_stacks)
        widgets = open_widgets(viewer)
        self._tree = {
            "names": [layer.name for layer in viewer.layers],
            "layers": records,
            "view": _view_of(viewer),
            "widgets": {name: widget.stored_settings() for name, widget in widgets.items()},
            "in_front": next((name for name, widget in widgets.items() if widget.isVisible()), None),
        }

    def save(self, path: PathLike, *, store_scans: bool, overwrite: bool, progress: Progress) -> None:
        """Store it."""
        save_archive(path, self._tree, store_scans=store_scans, overwrite=overwrite, progress=progress)


@dataclass
class Workspace:
    """What a file holds, with None for each layer that could not be read, and `notes` that say why."""

    names: list[str]
    view: dict[str, Any]
    widgets: dict[str, Any]
    in_front: str | None
    records: list[Record | None] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def show(self, viewer: Viewer) -> Iterator[None]:
        """Put it into a viewer, a layer or a widget at a time. The layers that are there stay."""
        watch(viewer)
        layers: list[Layer] = [None] * len(self.records)
        for number, record in enumerate(self.records):
            if record is not None:
                with _noting(self.notes, f"The layer {self.names[number]!r} is left out."):
                    layers[number] = layer_from(record)
                yield
        link(layers, self.records)
        in_view = {layer: layer.visible for layer in layers if layer is not None}
        for layer in in_view:
            was_named_by_us = unless_renamed(layer) is not None
            viewer.add_layer(layer)  # which adds a number to a name that is taken
            if was_named_by_us:
                layer.metadata[NAME] = layer.name
            yield
        widgets = self.widgets if hasattr(viewer, "window") else {}
        for name, settings in widgets.items():
            with _noting(self.notes, f"The settings of {name} are left out."):
                widget_named(viewer, name).restore_settings(settings, layers)
            yield
        with _noting(self.notes, "The view is not as it was."):
            _restore_view(viewer, self.view, layers)
        for layer, is_visible in in_view.items():
            if layer.visible != is_visible:
                layer.visible = is_visible


def read_workspace(path: PathLike, progress: Progress) -> Workspace:
    """Read a workspace and its scans' files. This may run on any thread."""
    with opened_archive(path) as archive:
        with file_errors(path):
            stored = {name: archive.decode(archive.contents[name]) for name in ("names", "view", "widgets")}
            known = [name for names in STAGES.values() for name in names]
            stored["widgets"] = {name: one for name, one in stored["widgets"].items() if name in known}
            in_front = archive.contents["in_front"]
            workspace = Workspace(**stored, in_front=in_front if in_front in known else None)
            nodes = list(zip(workspace.names, archive.contents["layers"], strict=True))
        for number, (name, node) in enumerate(nodes):
            progress(number / len(nodes))
            workspace.records.append(None)
            with _noting(workspace.notes, f"The layer {name!r} is left out."):
                workspace.records[-1] = archive.decode(node)
        workspace.notes += archive.notes
    return workspace


@contextmanager
def _noting(notes: list[str], outcome: str) -> Iterator[None]:
    """Turn a failure into a note, so that one bad part does not cost the others."""
    try:
        yield
    except PatsrError as error:
        notes.append(f"{outcome} {error}")
    except Exception as error:  # napari and NumPy raise all kinds on damaged values
        notes.append(f"{outcome} It may be damaged ({error!r}).")


def _view_of(viewer: Viewer) -> dict[str, Any]:
    camera = viewer.scene.camera
    return {
        "ndisplay": viewer.dims.ndisplay,
        "point": viewer.dims.point,
        "tiled": viewer.canvas.grid.enabled,
        "scale_bar": viewer.canvas.overlays.scale_bar.visible,
        "camera": (camera.center, camera.zoom, camera.angles),
        "selected": sorted(map(viewer.layers.index, viewer.layers.selection)),
    }


def _restore_view(viewer: Viewer, view: dict[str, Any], layers: list[Layer]) -> None:
    viewer.dims.ndisplay = view["ndisplay"]
    viewer.canvas.grid.enabled = view["tiled"]
    viewer.canvas.overlays.scale_bar.visible = view["scale_bar"]
    # napari lines sliders up from the last axis, and a layer that is left out may have had the most.
    for slider, point in zip(reversed(range(viewer.dims.ndim)), reversed(view["point"]), strict=False):
        viewer.dims.set_point(slider, point)
    camera = viewer.scene.camera
    camera.center, camera.zoom, camera.angles = view["camera"]
    viewer.layers.selection = {layers[number] for number in view["selected"]} - {None}
