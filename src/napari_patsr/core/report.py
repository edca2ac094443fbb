"""What `correct` has to say about its result."""

from dataclasses import dataclass, field

from .findings import Findings
from .serialisation import storable
from .units import RADIUS


@storable
@dataclass(frozen=True)
class Report:
    """The label on a corrected image.

    Parameters
    ----------
    verdict
        "consistent": a network's prediction that agrees with what the detectors recorded.
        "unchecked": a network's prediction that was not compared with any data.
        "physical": no prediction, but the best physical reconstruction.
    model
        The name of the model that made the image, or that was rejected.
    reason
        Why the prediction is unchecked, or why none was handed over.
    family, probability
        What a classifier took the object for.
    consistency
        The correlation between the simulated prediction and the data; of a stack, the lowest.
    radius, sound_speed
        What refocusing found, where it ran, in metres and in metres a second.
    findings
        What cleaning found wrong with the scan.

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

    def __str__(self) -> str:
        return self.findings.after(self._outcome())

    def _outcome(self) -> str:
        if self.verdict == "physical":
            return f"Not corrected: this is the physical reconstruction. {self.reason}"
        how = f" as {self.family} (probability {self.probability:.2f})" if self.family else ""
        how += f" at a radius of {RADIUS.spell(self.radius)}" if self.radius else ""
        how += f" at a sound speed of {self.sound_speed:.0f} m/s" if self.sound_speed else ""
        if self.verdict == "unchecked":
            return f"Corrected by the model {self.model!r}{how}; unchecked, as {self.reason}."
        return (
            f"Corrected by the model {self.model!r}{how}; consistent with the data ({self.consistency:.2f})."
        )
