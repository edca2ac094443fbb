"""One press of Simulate."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ...core.acquisition import AcquisitionFields
from ...core.choices import Family
from ...core.image import Image
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...phantoms.families import phantom
from ...physics.simulation import SimulationOptions, line_over, simulate


class Simulated(NamedTuple):
    """A source, its scan, and the time-lapse of its wave if that was kept."""

    truth: Image
    scan: Scan
    wave: Image | None


@dataclass(frozen=True)
class Simulation:
    """What the Simulator's controls say.

    Attributes
    ----------
    source
        An image, or a family of phantoms.
    options
        Their seed picks the member of that family too. Without one, the phantom and the noise are fixed.
    """

    source: Image | Family
    rig: AcquisitionFields
    options: SimulationOptions
    medium: Medium | None = None
    keep_wave: bool = False

    def run(self, progress: Progress) -> Simulated:
        """Simulate. A line of detectors is placed just above the source."""
        seed = self.options.seed
        truth = self.source if isinstance(self.source, Image) else phantom(self.source, seed)
        rig = self.rig.copy()
        if line := rig["detectors"].line:
            rig["detectors"] = line_over(truth.grid, line.pitch, len(rig["detectors"].positions))
        if self.medium:  # which has its own
            del rig["sound_speed"]
        arguments: dict[str, Any] = {**rig, **self.options.arguments(), "seed": seed or 0}
        waves: list[Image] = []
        on_wave = waves.append if self.keep_wave else None
        scan = simulate(truth, **arguments, medium=self.medium, on_wave=on_wave, progress=progress)
        return Simulated(truth, scan, waves[0] if waves else None)
