"""The grid that a model-based method works on: fine enough for the band, and holding every source."""

from ...core.choices import Device
from ...core.grid import Grid
from ...core.scan import Scan
from ...core.transducer import BAND_EDGE
from ...signals.artefacts import typical_frame
from ...signals.spectrum import assumed_transducer, highest_frequency_of, with_assumed_transducer
from ..field_of_view import rescaled, widened
from .priors import NonNegative
from .problem import SOLVER_DAMPING, InverseProblem
from .solvers import fista

# All are judgements.
_MOST_PIXELS = 512  # along a side, where the grid is not the user's own; time grows with their square
# A trial fit explains a scan if, after so many steps, it leaves under this share plus this much of the noise.
_TRIAL_STEPS = 20
_UNEXPLAINED_SHARE = 0.02
_NOISE_ALLOWANCE = 1.5
_BLACKMAN_BAND = 0.75  # of the Nyquist frequency: about as far as an ideal detector's pixel sends anything


def working_grid(scan: Scan, grid: Grid, device: Device) -> Grid:
    """Return the grid on which to solve for the image on `grid` of a clean `scan`."""
    scan.acquisition.require_sampled_band()
    transducer = assumed_transducer(scan)
    if transducer.is_ideal:
        shortest = scan.sound_speed / highest_frequency_of(scan)
        split = min(2 * grid.pixel_size / shortest / _BLACKMAN_BAND, _MOST_PIXELS / max(grid.shape))
        fine = rescaled(grid, 1 / max(split, 1))
        return fine if explains(scan, fine, device) else widened(scan, fine, _MOST_PIXELS, beyond=True)
    # A real transducer is never modelled well enough for a trial, and records no finer detail than this.
    coarsest = 0.999 * scan.sound_speed / (2 * transducer.top(BAND_EDGE))
    return widened(scan, rescaled(grid, max(coarsest / grid.pixel_size, 1)), _MOST_PIXELS)


def explains(scan: Scan, grid: Grid, device: Device) -> bool:
    """Tell whether sources on `grid` can account for a clean `scan`. Any outside it would spoil a fit."""
    acquisition = with_assumed_transducer(scan).acquisition
    problem = InverseProblem(typical_frame(scan)[None], acquisition, grid, device, SOLVER_DAMPING)
    residual = problem.fidelity.relative_residual(fista(problem.fidelity, NonNegative(), _TRIAL_STEPS))
    return float(residual.max()) < _UNEXPLAINED_SHARE + _NOISE_ALLOWANCE * problem.noise
