"""A small line plot, drawn by Qt itself so that it opens and redraws at once."""

from itertools import cycle

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ...core.arrays import Floats

_COLOURS = ("#4fb3ff", "#e066d8", "#5fd068", "#ff9f43")  # first those of an input, a result and a truth
_TICKS = {0: Qt.AlignmentFlag.AlignLeft, 0.5: Qt.AlignmentFlag.AlignHCenter, 1: Qt.AlignmentFlag.AlignRight}


class Plot(QWidget):
    """Curves over one axis, with an optional mark. It is hidden while empty, and a click picks an x."""

    picked = Signal(float)

    def __init__(self, tip: str = "") -> None:
        super().__init__()
        self.curves: dict[str, tuple[Floats, Floats]] = {}
        self._unit = ""
        self._mark: float | None = None
        self.setFixedHeight(120)
        self.setToolTip(tip)
        self.hide()

    def draw(self, curves: dict[str, tuple[Floats, Floats]], unit: str = "") -> None:
        """Show named `curves`, each (x, y), with x in `unit`."""
        self.curves = curves
        self._unit = unit
        self.setVisible(bool(curves))
        self.update()

    def mark(self, x: float | None) -> None:
        """Draw an upright line at `x`."""
        self._mark = x
        self.update()

    def _limits(self, axis: int) -> tuple[float, float]:
        values = np.concatenate([curve[axis] for curve in self.curves.values()])
        return float(values.min()), float(np.ptp(values)) or 1.0

    def paintEvent(self, _: QPaintEvent | None) -> None:
        """Draw the plot."""
        if not self.curves:
            return
        left, across = self._limits(0)
        bottom, up = self._limits(1)
        line = self.fontMetrics().height()
        width = self.width() - 1
        frame = QRectF(0, line + 1, width, self.height() - 2 * line - 3)  # between the names and the axis
        painter = QPainter(self)
        indent = 0
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(frame, QColor(128, 128, 128, 36))
        for (name, (x, y)), colour in zip(self.curves.items(), cycle(_COLOURS)):
            painter.setPen(QPen(QColor(colour), 1))
            xs = (x - left) / across * width
            ys = frame.bottom() - 2 - (y - bottom) / up * (frame.height() - 4)
            painter.drawPolyline(QPolygonF([QPointF(*point) for point in zip(xs, ys, strict=True)]))
            painter.drawText(QRectF(indent, 0, width, line), Qt.AlignmentFlag.AlignLeft, name)
            indent += self.fontMetrics().horizontalAdvance(name) + line
        painter.setPen(QPen(self.palette().windowText().color(), 1, Qt.PenStyle.DashLine))
        if self._mark is not None:
            place = (self._mark - left) / across * width
            painter.drawLine(QPointF(place, frame.top()), QPointF(place, frame.bottom()))
        for share, side in _TICKS.items():
            label = f"{left + share * across:.4g}" + f" {self._unit}" * (share == 1)
            painter.drawText(QRectF(0, frame.bottom() + 1, width, line), side, label)
        painter.end()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Pick the x under the pointer."""
        if event and self.curves:
            left, across = self._limits(0)
            self.picked.emit(left + event.position().x() / self.width() * across)
