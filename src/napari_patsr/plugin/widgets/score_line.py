"""A line of scores that keeps up with a changing image without slowing it."""

from qtpy.QtCore import QTimer

from ...analysis.scores import compare
from ...core.image import Image
from ..forms.layout import Note
from ..jobs import Jobs

_PAUSE = 200  # ms; nobody reads numbers faster


class ScoreLine(Note):
    """Shows an image's scores against a truth, a few times a second at most."""

    def __init__(self) -> None:
        super().__init__()
        self._pair: tuple[Image, Image] | None = None
        self._jobs = Jobs(self)
        self._timer = QTimer(self)
        self._jobs.failed.connect(self._put)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._start)

    @property
    def pending(self) -> bool:
        """Whether the scores shown are yet to catch up."""
        return self._timer.isActive() or self._jobs.running

    def score(self, image: Image | None, truth: Image | None) -> None:
        """Score `image` soon. Without one, or without a truth, show nothing."""
        self._pair = (image, truth) if image and truth else None
        if self._pair is None:
            self._jobs.cancel()
            self._put("")
        elif not self._timer.isActive():
            self._timer.start(_PAUSE if self.text() else 0)

    def _start(self) -> None:
        if pair := self._pair:
            self._jobs.submit(lambda _: compare(*pair), self._put, keep_running=True)

    def _put(self, outcome: object) -> None:
        self.setText(str(outcome))
