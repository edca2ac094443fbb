"""What every dock widget has: background jobs, a status line, and lists that follow the viewer's layers."""

import inspect
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import (
    QApplication,
    QDockWidget,
    QFileDialog,
    QFrame,
    QMainWindow,
    QProgressBar,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from ...core.errors import PatsrError, explained
from ...kernels.device import device_name
from ..forms.controls import LayerChoice, Note, button, row
from ..jobs import Jobs
from ..layers.display import Layer, Viewer, warm_up

_PATIENCE = 250  # ms that a job may take before its progress is shown


class Panel(QWidget):
    """A dock widget whose controls scroll above a fixed status line."""

    tells_time = True

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        # napari's menu passes a proxy, which wraps a layer anew each time, so that none is ever itself.
        self.viewer: Viewer = inspect.unwrap(viewer)
        self.jobs = Jobs(self)
        self._docked = False
        warm_up(self.viewer)
        self.status = Note()
        self.device = Note()
        self._bar = QProgressBar()
        self._left = Note()
        self._began = 0.0
        self._left.setWordWrap(False)
        self._bar.setTextVisible(False)
        self._bar.setRange(0, 1000)  # never Qt's moving bar, which redraws the window without pause
        self.cancel_button = button("Cancel", self._cancel)
        self._working = row(self._bar, self._left, self.cancel_button)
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

    def lay_out(self, *parts: QWidget, footer: QWidget | None = None) -> None:
        """Stack `parts` from the top. With a `footer`, also name the device."""
        body = QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(2, 2, 2, 2)
        column.setSpacing(5)
        for part in parts:
            column.addWidget(part)
        column.addStretch(1)
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(body)
        scroll.setMinimumWidth(max(body.minimumSizeHint().width() + 16, 330))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(scroll, 1)
        layout.addWidget(self.status)
        layout.addWidget(self._working)
        self.say("")
        if footer is not None:
            layout.addWidget(row(self.device, footer))
            # Looking for a GPU can take seconds.
            Jobs(self).submit(lambda _: device_name(), self.device.setText)

    def sizeHint(self) -> QSize:
        """Ask for the dock's whole height on a laptop."""
        return QSize(340, 640)

    def showEvent(self, event: QShowEvent | None) -> None:
        """Join this plugin's other widgets as a tab when first shown: stacked, none would fit a laptop."""
        super().showEvent(event)
        dock = self.parentWidget()
        window = self.window()
        if self._docked or not isinstance(dock, QDockWidget) or not isinstance(window, QMainWindow):
            return
        self._docked = True
        others = (panel.parentWidget() for panel in window.findChildren(Panel) if panel is not self)
        if other := next(
            (o for o in others if isinstance(o, QDockWidget) and o.isVisible() and not o.isFloating()), None
        ):
            window.tabifyDockWidget(other, dock)
            QTimer.singleShot(0, dock.raise_)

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
        if (text, error) != (self.status.text(), bool(self.status.styleSheet())) or not text:
            self.status.setStyleSheet("color: #ff7b72;" if error else "")
            self.status.setText(text)
            self.status.setVisible(bool(text))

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

    def save(
        self, store: Callable[..., object], title: str, kinds: Mapping[str, str], path: str | None
    ) -> None:
        """Call ``store(path, overwrite=...)`` in the background, by default on a file that the user names.

        `kinds` gives the extension for each of the dialog's filters.
        """
        agreed = False
        if path is None:
            path, kind = QFileDialog.getSaveFileName(self, title, "", ";;".join(kinds))
            # The dialog has asked about replacing only the name as it was typed.
            agreed = any(
                f"*{Path(path).suffix.lower()}" in each.replace(")", " ").replace("(", " ").split()
                for each in kinds
            )
            path = path if agreed or not path else path + kinds.get(kind, next(iter(kinds.values())))
        if path:
            saving = Jobs(self)  # its own, so that no later request replaces it
            saving.failed.connect(self.refuse)
            self.say("Saving…")
            saving.submit(lambda _: store(path, overwrite=agreed), lambda _: self.say(f"Saved {path}."))

    def layer_edited(self, layer: Layer) -> None:
        """React to a change in a layer's data."""

    def layer_added(self, layer: Layer) -> None:
        """React to a new layer."""

    def _on_layers(self, event: Any) -> None:
        for choice in self.findChildren(LayerChoice):
            choice.refresh()
        if event.type == "inserted":
            self.layer_added(event.value)

    def _on_any(self, event: Any) -> None:
        if event.type == "data":
            self.layer_edited(self.viewer.layers[event.index])

    def _cancel(self) -> None:
        self.jobs.cancel()
        self.say("Cancelled.")

    def _on_busy(self, busy: bool) -> None:
        if busy:
            self._left.clear()
        else:
            self._slow.stop()
            self._working.hide()

    def _on_progress(self, done: float) -> None:
        if done == 0:  # every job's first report
            self._began = time.monotonic()
            if not self._working.isVisible():
                self._slow.start(_PATIENCE)  # a stream of quick jobs is no long job
        elif self.tells_time and (spent := time.monotonic() - self._began) > 1:
            left = spent * (1 - done) / done
            self._left.setText(f"{left:.0f} s left" if left < 100 else f"{left / 60:.0f} min left")
        self._bar.setValue(round(1000 * done))
