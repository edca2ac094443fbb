"""What `correct` has to say about its result."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from .findings import Findings
from .serialisation import storable
from .transducer import Transducer
from .units import RADIUS

if TYPE_CHECKING:
    from .image import Image

LEARNED = "learned"  # the method of a network that iterates around the operator, and ends on the data
_METHODS: dict[str | None, str] = {"model-based": ", model-based", "auto": ", by back-projection"}


@storable
@dataclass(frozen=True)
class Report:
    """The label on a corrected image.

    Parameters
    ----------
    verdict
        "consistent": a network's prediction that agrees with what the detectors recorded.
        "doubtful": the same, but with `doubts`.
        "unchecked": a network's prediction that was not compared with any data.
        "physical": no prediction, but the best physical reconstruction.
    model
        The name of the model that made the image, or that was rejected.
    reason
        Why the prediction is unchecked, or why none was handed over.
    family, probability
        What a classifier took the object for.
    consistency
        The correlation between the simulated prediction and the data. With `unexplained`, those are the
        held-out detectors' of one frame; otherwise it is a stack's lowest.
    radius, sound_speed
        What refocusing found, where it ran, in metres and in metres a second.
    findings
        What cleaning found wrong with the scan.
    method
        "learned", or the method of `reconstruct` that made the image. None for a network's prediction alone.
    transducer
        The one that was estimated from the scan, if any was.
    unexplained
        The shares of some held-out detectors' signals that the image leaves, and that back-projection does.
    body_speed
        The mean speed of the body that refocusing found, if any. The image's `medium` has its map.
    span
        A ring's, in degrees, where refocusing found that the stated one was wrong.
    doubts
        A sentence for each reason not to trust the image.
    residual
        An `Image` of what is left unexplained, on the same grid and in the same unit: the back-projection of
        the data less the image's simulation. It is not stored with the image; `write` it as one of its own.

    Examples
    --------
    >>> print(pat.Report("consistent", "focused", consistency=0.98, radius=43.75e-3))
    Corrected by the model 'focused' at a radius of 43.75 mm; consistent with the data (0.98).
    """

    verdict: str
    model: str
    reason: str = ""
    family: str | None = None
    probability: float | None = None
    consistency: float | None = None
    radius: float | None = None
    sound_speed: float | None = None
    findings: Findings = field(default_factory=Findings)
    method: str | None = None
    transducer: Transducer | None = None
    unexplained: tuple[float, float] | None = None
    body_speed: float | None = None
    span: float | None = None
    doubts: tuple[str, ...] = ()
    residual: "Image | None" = field(default=None, repr=False, compare=False)

    def stored_fields(self) -> dict[str, Any]:
        """Return the arguments that make it again, but for the residual."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.compare}

    def __str__(self) -> str:
        sentences = [self._outcome(), *self.doubts, *self._about_the_fit()]
        return self.findings.after(" ".join(filter(None, sentences)))

    def _outcome(self) -> str:
        focus = f" at a radius of {RADIUS.spell(self.radius)}" if self.radius else ""
        focus += f" on a span of {self.span:.1f}°" if self.span else ""
        focus += f" at a sound speed of {self.sound_speed:.0f} m/s" if self.sound_speed else ""
        focus += f" through a body of {self.body_speed:.0f} m/s" if self.body_speed else ""
        if self.verdict == "physical":
            how = _METHODS.get(self.method, "") + focus
            return f"Not corrected by a network: this is the physical reconstruction{how}. {self.reason}"
        how = f" as {self.family} (probability {self.probability:.2f})" if self.family else ""
        how += focus
        if self.method == LEARNED:
            how += ", and fitted to the data"
        made = f"Corrected by the model {self.model!r}{how}"
        if self.verdict == "unchecked":
            return f"{made}; unchecked, as {self.reason}."
        if self.verdict == "doubtful":
            return f"{made}; doubtful."
        return f"{made}; consistent with the data ({self.consistency:.2f})."

    def _about_the_fit(self) -> Iterator[str]:
        if self.method == "model-based" and self.verdict != "physical":
            yield "A model-based fit then put back what it missed."
        if self.transducer:
            yield "The transducer's response was estimated from the scan."
        if self.method == LEARNED:
            yield "Each channel's gain was refined."
        if self.unexplained:
            fitted, plain = self.unexplained
            yield f"Unexplained on held-out detectors: {fitted:.0%}, against {plain:.0%} by back-projection."
