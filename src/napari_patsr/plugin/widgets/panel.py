"""What every dock widget has: background jobs, a status line, and lists that follow the viewer's layers."""

import inspect
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from napari.utils import history
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtGui import QEnterEvent, QShowEvent
from qtpy.QtWidgets import (
    QApplication,
    QDockWidget,
    QFileDialog,
    QLabel,
    QMainWindow,
    QMenu,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from ...core.errors import PatsrError, explained
from ...kernels.device import device_name
from ..docks import entry_for, title_of
from ..forms.controls import Control
from ..forms.layer_choices import LayerChoices
from ..forms.layout import Note, Part, Scrolled, align_labels, button, native, row
from ..forms.number import NumberBox
from ..forms.remembered import Remembered, Valued, restore, stored_value
from ..jobs import Jobs
from ..layers.display import warm_up
from ..layers.metadata import Layer, Viewer
from ..preferences import preferences_of
from .navigator import Navigator

# All judgements.
_PATIENCE = 250  # ms that a job may take before its progress is shown
_STEADY = 1.0  # seconds that it must have run before the time left is told
_MOST_SECONDS = 100  # more are told in minutes
_BAR_STEPS = 1000
_ERROR_STYLE = "color: #f0554d;"  # a red that reads on both of napari's themes
_SIZE_HINT = (340, 640)  # the whole height of the dock in a window of 1366 × 768


class Panel(QWidget):
    """A dock widget whose controls scroll above a fixed status line."""

    tells_time = True  # whether to estimate a job's time left

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        # napari's menu passes a proxy, which wraps a layer anew each time, so that none is ever itself.
        self.viewer: Viewer = inspect.unwrap(viewer)
        self.jobs = Jobs(self)
        self.layer_choices = LayerChoices(self.viewer)
        self.preferences = preferences_of(self.viewer)
        self.remembered: Remembered | None = None
        self.navigator: Navigator | None = None
        self._kept: dict[str, Mapping[str, Valued]] = {}
        self._sections: list[QWidget] = []
        warm_up(self.viewer)
        self.status = Note()
        self.device = Note()
        self._bar = QProgressBar()
        self._left = Note()
        self._began = 0.0
        self._left.setWordWrap(False)
        self._bar.setTextVisible(False)
        self._bar.setRange(0, _BAR_STEPS)  # never Qt's moving bar, which redraws the window without pause
        self.cancel_button = button("Cancel", self._cancel)
        self._working = row(self._bar, self._left, self.cancel_button).native
        self._working.hide()
        self._slow = QTimer(self)
        self._slow.setSingleShot(True)
        self._slow.timeout.connect(self._working.show)
        self.jobs.busy.connect(self._on_busy)
        self.jobs.progressed.connect(self._on_progress)
        self.jobs.failed.connect(self.refuse)
        events = self.viewer.layers.events
        self._links: list[tuple[Any, Callable[..., None]]] = []
        for event in (events.inserted, events.removed, events.reordered, events.renamed):
            self.follow(event, self._on_layers)
        self.follow(events, self._on_any)

    def follow(self, emitter: Any, slot: Callable[..., None]) -> None:
        """Connect one of the viewer's events until this widget is closed."""
        emitter.connect(slot)
        self._links.append((emitter, slot))

    def lay_out(self, *parts: Part, footer: QWidget | None = None) -> None:
        """Stack `parts` from the top. With a `footer`, also name the device."""
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(2, 2, 2, 2)
        column.setSpacing(5)
        self._sections = list(map(native, parts))
        for section in self._sections:
            column.addWidget(section)
        column.addStretch(1)
        self._column = layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(Scrolled(body), 1)
        layout.addWidget(self.status)
        layout.addWidget(self._working)
        for box in self.findChildren(NumberBox):
            box.refused.connect(self.refuse)
        if footer is not None:
            layout.addWidget(row(self.device, footer).native)
            self.device.show()
            # Looking for a GPU can take seconds.
            Jobs(self).submit(lambda _: device_name(), self.device.setText)

    def remember(self, **groups: Mapping[str, Control]) -> None:
        """Have some controls start as they were left, and `keep` them. Call it after `lay_out`."""
        self.keep(**groups)
        controls = {
            f"{group}.{name}": one for group, members in groups.items() for name, one in members.items()
        }
        self.remembered = Remembered(controls, self.preferences, type(self).__name__)
        self._column.insertWidget(0, self.remembered)

    def keep(self, **groups: Mapping[str, Valued]) -> None:
        """Have a workspace store some controls. The names of the groups and their members are its tags."""
        self._kept |= groups

    def stored_settings(self) -> dict[str, Any]:
        """Return what a workspace stores of this widget: its chosen layers and its kept controls."""
        groups = {
            group: {name: stored_value(one) for name, one in members.items()}
            for group, members in self._kept.items()
        }
        return {"layers": self.layer_choices.stored(), "controls": groups}

    def restore_settings(self, stored: Mapping[str, Any], layers: Sequence[Layer]) -> None:
        """Take on `stored_settings`, with the workspace's `layers`. Its results are not made again."""
        was_working = self.jobs.running
        self.layer_choices.restore(stored["layers"], layers)
        for group, members in self._kept.items():
            values = stored["controls"].get(group, {})
            for name in [name for name in members if name in values]:
                restore(members[name], values[name])
        if not was_working:  # or it could be a training or a batch
            self.jobs.cancel()
            self.say("")

    def sizeHint(self) -> QSize:
        """Ask for the dock's whole height on a laptop."""
        return QSize(*_SIZE_HINT)

    def showEvent(self, event: QShowEvent | None) -> None:
        """Line up the labels, and in a dock, take the place of the widget that was in view."""
        super().showEvent(event)
        for section in self._sections:
            align_labels(section)
        dock = self.parentWidget()
        window = self.window()
        if isinstance(dock, QDockWidget):
            self._add_navigator(dock)
            if self.navigator:
                self.navigator.mark_used()
                _shorten_title(dock, self.navigator.name)
            if isinstance(window, QMainWindow) and event and not event.spontaneous():
                _take_place_of_others(dock, window)
        self.switched_to()

    def enterEvent(self, event: QEnterEvent | None) -> None:
        """Notice the user's turning to a widget that was in view beside another."""
        super().enterEvent(event)
        self.switched_to()

    def changeEvent(self, event: QEvent | None) -> None:
        """Stop working once closed: napari takes a widget out of its dock, but does not delete it."""
        super().changeEvent(event)
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            for jobs in self.findChildren(Jobs):
                jobs.cancel()
            for emitter, slot in self._links:
                emitter.disconnect(slot)

    def say(self, text: str, *, error: bool = False) -> None:
        """Put `text` in the status line."""
        style = _ERROR_STYLE if error else ""
        if style != self.status.styleSheet():  # setting one restyles the label, which a slider cannot afford
            self.status.setStyleSheet(style)
        self.status.setText(text)

    def refuse(self, error: Exception) -> None:
        """Show why something could not be done."""
        if not isinstance(error, PatsrError):
            logging.getLogger("napari_patsr").error("A job failed", exc_info=error)
        self.say(explained(error), error=True)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Show a refusal from the block in the status line."""
        try:
            yield
        except PatsrError as error:
            self.refuse(error)

    def copy(self, script: str) -> None:
        """Put a Python `script` on the clipboard."""
        if clipboard := QApplication.clipboard():
            clipboard.setText(script)
        self.say("Copied. Paste it into napari's console or a script.")

    def ask_for_file(self, title: str, kinds: str = "") -> str:
        """Return a file that the user picks, starting in napari's most recent folder; or nothing."""
        path, _ = QFileDialog.getOpenFileName(self, title, history.get_open_history()[0], kinds)
        return _opened(path)

    def ask_for_files(self, title: str) -> list[str]:
        """Return the files that the user picks, in the same way."""
        paths, _ = QFileDialog.getOpenFileNames(self, title, history.get_open_history()[0])
        return [_opened(path) for path in paths[:1]] + paths[1:]

    def ask_for_folder(self, title: str) -> str:
        """Return a folder that the user picks, in the same way."""
        return _opened(QFileDialog.getExistingDirectory(self, title, history.get_open_history()[0]))

    def ask_to_save(self, title: str, kinds: Mapping[str, str]) -> tuple[str, bool]:
        """Return a file that the user names, or nothing, and whether it may be replaced.

        `kinds` gives the extension for each of the dialog's filters.
        """
        path, kind = QFileDialog.getSaveFileName(self, title, history.get_save_history()[0], ";;".join(kinds))
        if path:
            history.update_save_history(path)
        # The dialog has asked about replacing only the name as it was typed.
        agreed = Path(path).suffix.lower() in re.findall(r"\*(\.\w+)", " ".join(kinds))
        if path and not agreed:
            path += kinds.get(kind, next(iter(kinds.values())))
        return path, agreed

    def save(
        self, store: Callable[..., object], title: str, kinds: Mapping[str, str], path: str | None
    ) -> None:
        """Call ``store(path, overwrite=...)`` in the background, by default on a file that the user names."""
        path, agreed = self.ask_to_save(title, kinds) if path is None else (path, False)
        if path:
            saving = Jobs(self)  # its own, so that no later request replaces it
            saving.failed.connect(self.refuse)
            self.say("Saving…")
            saving.submit(lambda _: store(path, overwrite=agreed), lambda _: self.say(f"Saved {path}."))

    def layer_edited(self, layer: Layer) -> None:
        """React to a change in a layer's data."""

    def layer_added(self, layer: Layer) -> None:
        """React to a new layer."""

    def layer_removed(self, layer: Layer) -> None:
        """React to a layer's removal."""

    def switched_to(self) -> None:
        """React to the user's coming back to this widget."""

    def _add_navigator(self, dock: QDockWidget) -> None:
        if self.navigator is None and (entry := entry_for(self)):
            self.navigator = Navigator(self.viewer, entry.display_name)
            self._column.insertWidget(0, self.navigator)
            # napari's menu entry would hide a widget that is in view already, as when a file opened it.
            menus = window.findChildren(QMenu) if (window := dock.parentWidget()) else []
            is_known_to_menu = dock.windowTitle() == title_of(entry.display_name)
            for action in {action for menu in menus for action in menu.actions()}:
                if is_known_to_menu and action.objectName() == entry.command:
                    action.triggered.connect(dock.show)

    def _on_layers(self, event: Any) -> None:
        self.layer_choices.refresh()
        if event.type == "inserted":
            self.layer_added(event.value)
        elif event.type == "removed":
            self.layer_removed(event.value)

    def _on_any(self, event: Any) -> None:
        if event.type == "data":
            self.layer_edited(self.viewer.layers[event.index])

    def _cancel(self) -> None:
        self.jobs.cancel()
        self.say("Cancelled.")

    def _on_busy(self, busy: bool) -> None:
        if busy:
            self._left.setText("")
        else:
            self._slow.stop()
            self._working.hide()

    def _on_progress(self, done: float) -> None:
        if done == 0:  # every job's first report
            self._began = time.monotonic()
            if not self._working.isVisible():
                self._slow.start(_PATIENCE)  # a stream of quick jobs is no long job
        elif self.tells_time and (spent := time.monotonic() - self._began) > _STEADY:
            left = spent * (1 - done) / done
            self._left.setText(f"{left:.0f} s left" if left < _MOST_SECONDS else f"{left / 60:.0f} min left")
        self._bar.setValue(round(_BAR_STEPS * done))


def _opened(path: str) -> str:
    if path:
        history.update_open_history(path)
    return path


def _shorten_title(dock: QDockWidget, name: str) -> None:
    """Leave the plugin's name out of a dock's title bar, which would cut it off."""
    if (bar := dock.titleBarWidget()) and (title := bar.findChild(QLabel)):
        title.setText(name)


def _take_place_of_others(dock: QDockWidget, window: QMainWindow) -> None:
    """Hide this plugin's other widgets on the same side of the window: stacked, none would fit a laptop."""
    side = window.dockWidgetArea(dock)
    for panel in window.findChildren(Panel):
        other = panel.parentWidget()
        if not isinstance(other, QDockWidget) or other is dock or not other.isVisible():
            continue
        if not (dock.isFloating() or other.isFloating()) and window.dockWidgetArea(other) == side:
            other.hide()
            window.resizeDocks([dock], [other.width()], Qt.Orientation.Horizontal)
