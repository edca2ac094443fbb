"""One press of Simulate."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...core.acquisition import AcquisitionFields
from ...core.choices import Family
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...phantoms.families import phantom
from ...physics.simulation import SimulationOptions, line_over, simulate
from .options import SourceOptions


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
    source_options
        How the source is drawn and placed, and whether its wave is kept.
    """

    source: Image | Family
    rig: AcquisitionFields
    options: SimulationOptions
    medium: Medium | None = None
    source_options: SourceOptions = field(default_factory=SourceOptions)

    def run(self, progress: Progress) -> Simulated:
        """Simulate. A line of detectors is placed above the source, beyond the stand-off."""
        seed = self.options.seed
        if isinstance(self.source, Image):
            truth = source = self.source
        else:
            truth = phantom(self.source, seed)
            source = phantom(self.source, seed, grid=self._finer(truth.grid))
        rig = self.rig.copy()
        if line := rig["detectors"].line:
            above = line_over(truth.grid, line.pitch, len(rig["detectors"].positions))
            x, y = above.center
            rig["detectors"] = replace(above, center=(x, round(y - self.source_options.stand_off, 12)))
        if self.medium:  # which has its own
            del rig["sound_speed"]
        arguments: dict[str, Any] = {**rig, **self.options.arguments(), "seed": seed or 0}
        waves: list[Image] = []
        on_wave = waves.append if self.source_options.keep_wave else None
        scan = simulate(source, **arguments, medium=self.medium, on_wave=on_wave, progress=progress)
        return Simulated(truth, scan, waves[0] if waves else None)

    def _finer(self, grid: Grid) -> Grid:
        """Return the grid to draw a phantom on.

        The k-space solver keeps the truth's: its time grows with the cube, and it is another model already.
        """
        uses_solver = (
            self.medium is not None or self.source_options.keep_wave or self.options.solver == "k-space"
        )
        return grid if uses_solver else grid.finer(self.source_options.oversampling)
