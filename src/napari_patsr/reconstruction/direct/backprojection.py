"""Linear back-projection: a filter along time, then a gather weighted by angle.

Each method is ``(2 / Ω) Σ ΔΩ b(|x − x_d| / c)`` over the detectors at x_d, where ΔΩ is the angle that a
detector subtends at the pixel and Ω the whole aperture's. They differ in b:

    "das"   p                 the first term of "ubp"
    "ubp"   p − t ∂p/∂t       for 3D waves (Xu and Wang, Phys. Rev. E 71, 016706, 2005)
    "fbp"   −r² q(r)          exact for 2D waves and a full ring; see abel.py
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from typing_extensions import override

from ...core.arrays import Array, Floats, smooth_step
from ...core.grid import Grid
from ...core.progress import Progress
from ...core.scan import Scan
from ...kernels.device import Backend
from ...kernels.rays import Rays
from ...physics.operators.uniform import require_reach
from ...physics.travel_times import draft_path_of, extra_path_of
from ...signals.filters import apply_gain, band_gain, padded_frequencies, phase_equaliser, phase_shift
from .abel import abel_filter
from .beamforming import Beamformer, BeamOptions
from .filter_and_sum import EnvelopeOptions, FilterAndSum, OnePassOptions, Summation, by_parts, gathered
from .symmetry import symmetry_of

# All are judgements.
_NYQUIST_MARGIN = 1.1  # "auto" keeps frequencies up to this times the pixels' limit: a diagonal holds more
_BAND_EDGE = 1e-3  # the transducer's gain beyond which "auto" keeps nothing, as only noise is left
_FACE_SPACINGS = 4  # "auto" fades sound in over so many of the detectors' spacings of travel,
_FACE_DEPTH = 1.5e-3  # or over this, about a probe's lens, if it is less


@dataclass(eq=False)
class Backprojection(FilterAndSum[OnePassOptions]):
    """A filter, and then the sum that is weighted by angle.

    Attributes
    ----------
    is_draft
        Whether rough travel times through a medium will do.
    """

    takes_medium = True

    is_draft: bool = False

    @override
    def summation(self) -> Summation:
        return by_parts(Projection(self.scan, self.grid, draft=self.is_draft))


class UniversalBackprojection(Backprojection[EnvelopeOptions]):
    """The method for 3D waves."""

    name = "ubp"
    label = "Universal (3D waves)"

    @override
    def filter(self, traces: Array) -> Array:
        samples = self.scan.time_offset * self.scan.sampling_rate + np.arange(self.scan.samples)
        return traces - self.backend.take(samples.astype(np.float32)) * self.backend.xp.gradient(
            traces, axis=-1
        )


class FilteredBackprojection(Backprojection[EnvelopeOptions]):
    """The method that is exact for 2D waves on a full ring."""

    name = "fbp"
    label = "Filtered (2D waves)"
    is_quantitative = True

    @override
    def filter(self, traces: Array) -> Array:
        return abel_filter(traces, self.scan.acquisition, self.backend)


class DelayAndSum(Backprojection[BeamOptions]):
    """The signals summed as they are. With any option of an aperture, a beamformer sums them."""

    name = "das"
    label = "Delay and sum"
    options_class = BeamOptions

    @override
    def summation(self) -> Summation:
        if self.options.shapes_beam:
            return Beamformer(self.scan, self.grid, self.options, multiply=False)
        return super().summation()


class Automatic(DelayAndSum):
    """The back-projection that suits the scan's waves, of clean signals, within the band of the pixels."""

    name = "auto"
    label = "Automatic"
    needs_clean_scan = True

    @property
    @override
    def is_quantitative(self) -> bool:
        return not self.options.shapes_beam

    @cached_property
    def _gain(self) -> Floats:
        scan = self.scan
        top = _NYQUIST_MARGIN * scan.sound_speed / (2 * self.grid.pixel_size)
        top = min(top, scan.transducer.top(_BAND_EDGE)) if scan.transducer else top
        # For spherical waves from a thin sheet, the Hilbert transform completes the ramp filter.
        shift = phase_shift(90 if scan.waves == 3 else 0)
        frequencies = padded_frequencies(scan.samples, scan.sampling_rate)
        return band_gain(frequencies, 0, top) * shift * phase_equaliser(scan.acquisition, frequencies)

    @cached_property
    def _fade(self) -> Floats:
        """The gain of the first samples.

        A pixel at the array's face is one detector's sample, whose noise and pickup no others average out.
        The filter for 2D waves is faint there by itself.
        """
        spacing = float(np.median(np.hypot(*self.scan.detectors.segments.T)))
        depth = max(min(_FACE_SPACINGS * spacing, _FACE_DEPTH), self.scan.sample_length)
        shares = self.scan.sound_speed * self.scan.times / depth
        return np.asarray(smooth_step(shares[shares < 1]), np.float32)

    @override
    def filter(self, traces: Array) -> Array:
        traces = apply_gain(traces, self._gain, self.backend)
        if self.scan.waves == 2:
            return abel_filter(traces, self.scan.acquisition, self.backend)
        traces[..., : len(self._fade)] *= self.backend.take(self._fade)
        return traces


class Projection:
    """The sum over a scan's detectors, onto one grid. A `draft` has rough travel times through a medium."""

    def __init__(self, scan: Scan, grid: Grid, *, draft: bool = False) -> None:
        positions = scan.detectors.positions
        distances = grid.distances(positions)
        require_reach(scan.reach, distances)
        extra_path = (draft_path_of if draft else extra_path_of)(scan.acquisition, grid)
        first, last = ((distance - scan.reach[0]) / scan.sample_length for distance in distances)
        self._in_reach = slice(max(int(first) - 2, 0), int(last) + 3)
        segments = scan.detectors.segments
        self._rays = Rays.between(
            grid, positions, scan.reach[0], scan.sample_length, segments=segments, extra_path=extra_path
        )
        self._scale = 2 / scan.detectors.coverage
        self._symmetry = None if extra_path else symmetry_of(scan.detectors, grid)

    def __call__(self, traces: Array, backend: Backend, progress: Progress) -> Array:
        """Back-project filtered `traces`, ``(frame, detector, time)``."""
        # A GPU is held back by its launches, not by the distances; a stack shares them already.
        if (symmetry := self._symmetry) and backend.xp is np and len(traces) == 1:
            rays = self._rays._replace(
                points=self._rays.points[symmetry.detectors[0]],
                origin=self._rays.origin + self._in_reach.start,
            )
            stack = symmetry.fold(traces[0, :, self._in_reach])
            images = symmetry.unfold(gathered(stack, rays, backend, progress))[None]
        else:
            images = gathered(traces, self._rays, backend, progress)
        images *= self._scale
        return images
