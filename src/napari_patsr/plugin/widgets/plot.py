"""A small line plot, drawn by Qt itself so that it opens and redraws at once."""

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ...core.arrays import Floats

COLOURS = ("#4fb3ff", "#ff9f43", "#5fd068", "#e066d8")


class Plot(QWidget):
    """Curves over one axis, with an optional mark. It is hidden while empty, and a click picks an x."""

    picked = Signal(float)

    def __init__(self, tip: str = "") -> None:
        super().__init__()
        self.curves: dict[str, tuple[Floats, Floats]] = {}
        self._unit = ""
        self._mark: float | None = None
        self.setFixedHeight(105)
        self.setToolTip(tip)
        self.hide()

    def draw(self, curves: dict[str, tuple[Floats, Floats]], unit: str = "") -> None:
        """Show named `curves`, each (x, y), with x in `unit`."""
        self.curves, self._unit = curves, unit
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
        (left, across), (bottom, up) = self._limits(0), self._limits(1)
        line = self.fontMetrics().height()
        width, height = self.width() - 1, self.height() - line - 2
        painter, ink = QPainter(self), self.palette().windowText().color()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(QRectF(0, 0, width, height), QColor(128, 128, 128, 36))
        for i, (name, (x, y)) in enumerate(self.curves.items()):
            painter.setPen(QPen(QColor(COLOURS[i % len(COLOURS)]), 1))
            points = zip(
                (x - left) / across * width, height - 2 - (y - bottom) / up * (height - 6), strict=True
            )
            painter.drawPolyline(QPolygonF([QPointF(*point) for point in points]))
            painter.drawText(QPointF(4, (i + 1) * line), name)
        painter.setPen(QPen(ink, 1, Qt.PenStyle.DashLine))
        if self._mark is not None:
            place = (self._mark - left) / across * width
            painter.drawLine(QPointF(place, 0), QPointF(place, height))
        for share, side in (
            (0, Qt.AlignmentFlag.AlignLeft),
            (0.5, Qt.AlignmentFlag.AlignHCenter),
            (1, Qt.AlignmentFlag.AlignRight),
        ):
            painter.drawText(
                QRectF(0, height + 1, width, line), side, f"{left + share * across:.4g} {self._unit}"
            )
        painter.end()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Pick the x under the pointer."""
        if event and self.curves:
            left, across = self._limits(0)
            self.picked.emit(left + event.position().x() / self.width() * across)
