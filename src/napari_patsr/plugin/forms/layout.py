"""Forms, rows and folds, and the parts of a panel that hold no value."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from magicgui.widgets import Container, Widget
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QFrame, QLabel, QPushButton, QScrollArea, QWidget
from superqt import QCollapsible

Part: TypeAlias = Widget | QWidget

_ROW_SPACING = 4  # pixels. A judgement: Scan setup then fits a window 768 pixels high.
_LEAST_WIDTH = 330  # pixels
_SCROLL_BAR_WIDTH = 16
_ANY_HEIGHT = 2**24 - 1  # Qt's QWIDGETSIZE_MAX


def native(part: Part) -> QWidget:
    """Return a part's Qt widget."""
    widget: QWidget = part.native if isinstance(part, Widget) else part
    return widget


class _Box(Container[Any]):
    """A magicgui container that takes plain Qt widgets too."""

    def __init__(
        self, parts: Sequence[Part], layout: Literal["vertical", "horizontal"], label: str = ""
    ) -> None:
        controls = [part for part in parts if isinstance(part, Widget)]
        super().__init__(widgets=controls, layout=layout, labels=layout == "vertical", label=label)
        self.margins = (0, 0, 0, 0)
        for place, part in enumerate(parts):
            if isinstance(part, QWidget):
                self.native.layout().insertWidget(place, part)


class Form(_Box):
    """Controls under each other, each beside its label. A plain Qt widget takes the whole width.

    ``form[name]`` is the control of an option, and `changed` signals when the user changes any.
    """

    def __init__(self, *parts: Part) -> None:
        super().__init__(parts, "vertical")
        self.native.layout().setSpacing(_ROW_SPACING)


def row(*parts: Part, even: bool = False) -> Container[Any]:
    """Put parts side by side, under the first one's label. It takes the spare width, unless `even`."""
    box = _Box(parts, "horizontal", parts[0].label if isinstance(parts[0], Widget) else "")
    for place in range(len(parts) if even else 1):
        box.native.layout().setStretch(place, 1)
    return box


def align_labels(section: QWidget) -> None:
    """Give all the labels of a section's forms one width, now that napari's theme has set their font."""
    labels = section.findChildren(QLabel, "magicgui.QLabel")
    for label in labels:
        label.setMinimumWidth(0)
    widest = max((label.sizeHint().width() for label in labels), default=0)
    for label in labels:
        label.setMinimumWidth(widest)


def folded(title: str, *parts: Part) -> QCollapsible:
    """Return `parts` folded away under a `title`."""
    fold = QCollapsible(title, collapsedIcon="▶")
    fold.setDuration(0)
    for part in parts:
        fold.addWidget(native(part))
    for layout in (fold.layout(), fold.content().layout()):
        if layout is not None:
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(_ROW_SPACING)
    # superqt would keep the height that the fold had on opening, but rows come and go.
    fold.toggled.connect(lambda shown: fold.content().setMaximumHeight(_ANY_HEIGHT if shown else 0))
    return fold


def button(label: str, action: Callable[[], object], tooltip: str = "") -> QPushButton:
    """Return a button that calls `action`."""
    made = QPushButton(label)
    made.setToolTip(tooltip)
    made.clicked.connect(lambda: action())
    return made


class Note(QLabel):
    """A label that wraps, can be copied from, and never takes a file's or layer's name for markup.

    It takes no room while it is empty.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        self.hide()

    def setText(self, text: str | None) -> None:
        """Show `text`."""
        super().setText(text)
        self.setVisible(bool(text))


class Scrolled(QScrollArea):
    """Scrolls a `body` up and down, and stays wide enough for it, whatever it comes to hold."""

    def __init__(self, body: QWidget) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(body)
        self._fit()

    def viewportEvent(self, event: QEvent | None) -> bool:
        """Follow the body's layout."""
        if event is not None and event.type() == QEvent.Type.LayoutRequest:
            self._fit()
        return bool(super().viewportEvent(event))

    def _fit(self) -> None:
        if body := self.widget():
            self.setMinimumWidth(max(body.minimumSizeHint().width() + _SCROLL_BAR_WIDTH, _LEAST_WIDTH))


class _WheelFilter(QObject):
    def eventFilter(self, _: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()  # so Qt offers it to the parent
        return True


def leave_wheel_to_panel(widget: QWidget) -> None:
    """Let the wheel scroll the panel when the pointer is over `widget`, instead of changing a value."""
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_WheelFilter(widget))
