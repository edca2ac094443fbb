"""Network inputs: the images that a network is given of a scan. Training and inference make them alike."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array, Floats, to_numpy
from ...core.grid import Grid
from ...core.planes import batches
from ...core.progress import ignore
from ...core.scan import Scan
from ...kernels.device import Backend
from ...reconstruction.direct.backprojection import Projection
from ...reconstruction.direct.kspace import KSpace
from ...signals.filters import WAVE_PHASE, phase_shift
from .deconvolution import deconvolved
from .spectra import TINY, Spectra

# The standard spectrum's amplitude is (cycles a pixel + knee) ** slope. Both are judgements, and the shipped
# "focused" was trained with them.
_STANDARD_KNEE = 0.01
_STANDARD_SLOPE = -0.25


@dataclass(frozen=True, eq=False)
class Frames:
    """Some `signals` of a clean `scan`, ``(frame, detector, time)``, to be imaged on a `grid`."""

    signals: Array
    scan: Scan
    grid: Grid
    backend: Backend

    @cached_property
    def spectra(self) -> Spectra:
        """The frames by frequency, computed once."""
        return Spectra(self.signals, self.scan, self.grid, self.backend)


def frames_in(scan: Scan, grid: Grid, backend: Backend) -> Iterator[tuple[slice, Frames]]:
    """Yield a scan's frames, as many at a time as suit the `backend`, with their place in the stack."""
    at_once = backend.frames_at_once(4 * scan.signals.shape[-2] * scan.samples)
    for place, batch in batches(scan.signals, at_once):
        yield place, Frames(batch, scan, grid, backend)


@dataclass(frozen=True)
class NetworkInput:
    """What a network is given.

    Attributes
    ----------
    name
        As `Architecture.view` stores it.
    images
        Makes each channel from a scan. None for an input that no scan gives.
    for_limited_view
        Whether it is for a line or a short arc.
    takes_image
        Whether any back-projection will do, in place of a scan.
    is_equalised
        Whether weak frequencies are raised, so that training must show what cleaning leaves of them.
    is_unrolled
        Whether it is computed anew from the data at each step of an iteration. `images` is then a preview.
    is_tiled
        Whether the network sees tiles of it, so that training must cut them from a whole scene.
    """

    name: str
    channels: int
    images: Callable[[Frames], list[Array]] | None
    _: KW_ONLY
    for_limited_view: bool = False
    takes_image: bool = False
    is_equalised: bool = False
    is_unrolled: bool = False
    is_tiled: bool = False

    def of(self, frames: Frames) -> Floats:
        """Return ``(frame, row, column, channel)``, with each image scaled to a peak of 1."""
        assert self.images is not None
        return np.stack([to_numpy(unit_peak(image)) for image in self.images(frames)], axis=-1)


def unit_peak(images: Array) -> Array:
    """Scale each image so that its largest magnitude is 1. A blank one stays blank."""
    return images / abs(images).max(axis=(-2, -1), keepdims=True).clip(TINY, None)


def _delay_and_sum(frames: Frames) -> list[Array]:
    """Return the radius paper's input: delay-and-sum of 2D waves."""
    return [frames.spectra.back_project(phase_shift(-WAVE_PHASE[2]))]


def _equalised(frames: Frames) -> list[Array]:
    """Return two images of symmetric pulses: with a standard spectrum, and with the scan's own.

    As far as the noise allows, the first makes rigs of any band look alike.
    """
    spectra = frames.spectra
    standard = spectra.whitening() * (spectra.cycles + _STANDARD_KNEE) ** _STANDARD_SLOPE
    return [spectra.back_project(standard), spectra.back_project(1)]


def _unfiltered(frames: Frames) -> list[Array]:
    """Return delay-and-sum of the signals as they are."""
    return [Projection(frames.scan, frames.grid)(frames.backend.take(frames.signals), frames.backend, ignore)]


def _dual_domain(frames: Frames) -> list[Array]:
    """Return the limited-view paper's inputs: delay-and-sum, and the image of the k-space spectrum."""
    k_space = KSpace(frames.scan, frames.grid)(frames.backend.take(frames.signals), frames.backend, ignore)
    return [*_unfiltered(frames), k_space]


def _deconvolved_dual_domain(frames: Frames) -> list[Array]:
    """Return the limited-view paper's inputs, of a real probe's signals."""
    signals = frames.backend.take(frames.signals)
    ideal = deconvolved(signals, frames.scan, frames.grid.pixel_size, frames.backend)
    return _dual_domain(replace(frames, signals=ideal))


DELAY_AND_SUM = NetworkInput("das", 1, _delay_and_sum, takes_image=True)
EQUALISED = NetworkInput("equalised", 2, _equalised, is_equalised=True)
LINE_DELAY_AND_SUM = NetworkInput("line", 1, _unfiltered, for_limited_view=True)
DUAL_DOMAIN = NetworkInput("dual", 2, _dual_domain, for_limited_view=True)
DECONVOLVED = NetworkInput("deconvolved", 2, _deconvolved_dual_domain, for_limited_view=True, is_tiled=True)
RESIDUAL = NetworkInput("misfit", 9, _unfiltered, for_limited_view=True, is_unrolled=True)  # see `Estimate`
REFINEMENT = NetworkInput("refinement", 12, None, is_unrolled=True)  # see `Refinement`
TRUTH = NetworkInput("truth", 1, None)
