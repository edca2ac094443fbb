"""Opening this plugin's widgets from code."""

from typing import Any

import npe2

from .layers.metadata import Viewer


def bring_up(viewer: Viewer, name: str) -> Any:
    """Open a widget, or raise it if it is open, and return it.

    napari's `add_plugin_dock_widget` gives another title than its menu does, so each would open its own.
    """
    manifest = npe2.PluginManager.instance().get_manifest("napari-patsr")
    titles = [f"{name} ({plugin})" for plugin in (manifest.display_name, manifest.name)]
    widget = next((widget for title, widget in viewer.window.dock_widgets.items() if title in titles), None)
    if widget is None:
        (entry,) = (entry for entry in manifest.contributions.widgets if entry.display_name == name)
        widget = entry.get_callable()(viewer)
        viewer.window.add_dock_widget(widget, name=titles[0], area="right")
    widget.parentWidget().show()
    widget.parentWidget().raise_()
    return widget
