"""The k-space pseudo-spectral solver (Tabei et al., JASA 111, 53, 2002; Treeby and Cox, JASA 127, 2010).

    ∂u/∂t = −∇p / ρ₀,    ∂ρ/∂t = −ρ₀ ∇·u,    p = c² (ρ + 2α c^(y−1) [k^(y−2) ∂ρ/∂t − c tan(πy/2) k^(y−1) ρ])

Velocity is staggered by half a pixel and half a step. Each derivative is scaled by ``sinc(c_ref k Δt / 2)``,
which makes a step exact where c is c_ref. ρ is split by axis, so that the layer can absorb each part alone.

A 2D transform is done as its two passes, with the arithmetic between them in the same block of rows or of
columns. On a CPU a block then stays in the cache, and the cores share the blocks.
"""

import math
from collections.abc import Callable

import numpy as np

from ...core.arrays import Array, Floats
from .domain import LAYER, Domain

_STRONGEST = 2.0  # nepers a pixel, at the layer's outer edge
_MEGAHERTZ = math.tau * 1e6


def losses(domain: Domain) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the absorption term's map and spectrum, then the dispersion term's, in that order."""
    speed, _, absorption = domain.maps
    power = domain.power
    lossy = float(np.average(speed, weights=absorption))
    # Wavenumbers are counted in that of 1 MHz, which keeps their powers within float32.
    k = domain.wavenumbers * np.float32(lossy / _MEGAHERTZ)
    k[0, 0] = 1
    strength = (
        absorption * np.float32(2 * 100 / (20 / math.log(10)) / _MEGAHERTZ) * speed * (speed / lossy) ** power
    )
    bend = 2 / math.pi * np.log(k) if power == 1 else -math.tan(math.pi * power / 2) * k ** (power - 1)
    damp = k ** (power - 2) / _MEGAHERTZ
    damp[0, 0] = bend[0, 0] = 0
    return strength * (lossy / speed) ** 2, damp, strength, bend


def highest_frequency(domain: Domain) -> float:
    """Return the largest angular frequency at which anything on the grid can ring."""
    speed, density, absorption = domain.maps
    backend = domain.backend
    stiffness = density * speed**2
    top = float(domain.wavenumbers.max())
    highest = top * math.sqrt(stiffness.max() / density.min())
    if highest > 1.1 * top * speed.max():  # that bound is then too careful, and power iteration does better
        root = backend.take(np.sqrt(stiffness))
        lightness = backend.take(1 / _staggered(density))
        slopes = backend.take(_slopes(domain) / np.float32(highest))
        field = backend.take(np.random.default_rng(0).standard_normal(speed.shape, np.float32))
        for _ in range(16):
            flow = backend.fft.irfft2(
                slopes * backend.fft.rfft2(root * field / backend.xp.linalg.norm(field))
            )
            field = root * backend.fft.irfft2(
                (slopes.conj() * backend.fft.rfft2(flow * lightness)).sum(axis=0)
            )
        found = 1.08 * highest * math.sqrt(float(backend.xp.linalg.norm(field)))
        highest = min(highest, max(found, top * float(speed.max())))
    if not absorption.any():
        return highest
    damping, damp, bending, bend = losses(domain)
    rate = float(damping.max() * (damp * domain.wavenumbers**2).max() * speed.max() ** 2)
    return highest * math.sqrt(1 + max(float(bending.max() * bend.max()), 0)) + 2 * rate


class Solver:
    """A wave in a domain, a step at a time.

    Parameters
    ----------
    step
        In seconds.
    reference
        The sound speed at which a step is exact.
    regain
        For a wave that runs backward: give back what was absorbed, at up to so many nepers a second.

    Attributes
    ----------
    pressure
        As of the last step. The array is reused.
    """

    def __init__(self, domain: Domain, step: float, reference: float, regain: float | None = None) -> None:
        self._backend = backend = domain.backend
        xp = backend.xp
        speed, density, absorption = domain.maps
        shape = domain.grid.shape

        def keep(array: Floats) -> Array:
            return backend.take(
                np.ascontiguousarray(array, np.complex64 if array.dtype.kind == "c" else np.float32)
            )

        turn = domain.wavenumbers * np.float32(reference * step)
        slopes = _slopes(domain) * np.sinc(turn / math.tau)
        self._gradient = keep(slopes)
        self._divergence = keep(-slopes.conj())
        depth = _STRONGEST * reference * step / domain.grid.pixel_size
        for_velocity, for_density = (_layer(shape, shift, depth) for shift in (0.5, 0))
        self._velocity_kept = keep(for_velocity**2)
        self._push = keep(for_velocity * step / _staggered(density))
        self._density_kept = keep(for_density**2)
        self._squeeze = keep(for_density * step * density)
        self._stiffness = keep(speed**2)
        self.pressure = xp.zeros(shape, np.float32)
        self._velocity, self._density = xp.zeros((2, 2, *shape), np.float32)
        # Fields that are transformed along their rows only.
        self._halfway = xp.zeros((2, *turn.shape), np.complex64)
        self._lossy = bool(absorption.any())
        if self._lossy:
            damping, damp, bending, bend = losses(domain)
            if regain is not None:
                rate = damping.max() * damp * (domain.wavenumbers * speed.max()) ** 2 / 2
                damp = -damp / np.maximum(rate / regain, 1)
            # For a wave that turns by this much a step, its last two values give its slope at the later one.
            turn = turn.clip(1e-6, 1.2)
            slope = damp * turn / np.sin(turn) / step
            self._loss_maps = keep(np.array([damping, bending]) * speed**2)
            self._now = keep(np.array([slope * np.cos(turn), bend]))
            self._then = keep(slope)
            self._earlier = xp.zeros(turn.shape, np.complex64)

    def start(self, pressure: Array) -> None:
        """Begin from rest, with this `pressure`."""
        self.pressure[:] = pressure
        self._density[:] = pressure / self._stiffness / 2
        self._velocity[:] = 0
        self._halfway[0] = self._backend.fft.rfft(pressure)
        if self._lossy:
            self._earlier[:] = self._backend.fft.rfft2(2 * self._density[0])
        # Rest at time 0 makes the velocity half a step before it the opposite of that half a step after.
        self._columns(self._take_gradient)
        self._velocity[:] = self._backend.fft.irfft(self._halfway) * self._push / 2
        self._halfway[0] = self._backend.fft.rfft(pressure)

    def advance(self, pixels: Array = None, pressures: Array = None) -> None:
        """Take one step, in which the flat `pixels` are squeezed by so many more `pressures`."""
        if pixels is not None:
            self._density.reshape(2, -1)[:, pixels] += pressures / self._stiffness.take(pixels) / 2
        self._columns(self._take_gradient)
        self._rows(self._accelerate)
        self._columns(self._take_divergence)
        self._rows(self._compress)
        if self._lossy:
            self._columns(self._take_losses)
            self._rows(self._lose)

    def _rows(self, work: Callable[[slice], None]) -> None:
        self._backend.in_blocks(work, *self.pressure.shape)

    def _columns(self, work: Callable[[slice], None]) -> None:
        self._backend.in_blocks(work, self._halfway.shape[2], 2 * self._halfway.shape[1])

    def _down(self, halfway: Array) -> Array:
        return self._backend.fft.fft(halfway, axis=-2)

    def _back(self, spectra: Array, columns: slice) -> None:
        self._halfway[..., columns] = self._backend.fft.ifft(spectra, axis=-2, overwrite_x=True)

    def _take_gradient(self, columns: slice) -> None:
        self._back(self._down(self._halfway[0, :, columns]) * self._gradient[..., columns], columns)

    def _take_divergence(self, columns: slice) -> None:
        spectra = self._down(self._halfway[..., columns])
        spectra *= self._divergence[..., columns]
        self._back(spectra, columns)

    def _take_losses(self, columns: slice) -> None:
        spectrum = self._down(self._halfway[0, :, columns])
        spectra = spectrum * self._now[..., columns]
        spectra[0] -= self._earlier[:, columns] * self._then[:, columns]
        self._earlier[:, columns] = spectrum
        self._back(spectra, columns)

    def _update(self, field: Array, kept: Array, rate: Array, rows: slice) -> Array:
        change = self._backend.fft.irfft(self._halfway[:, rows])
        field = field[:, rows]
        change *= rate[:, rows]
        field *= kept[:, rows]
        field -= change
        return field

    def _accelerate(self, rows: slice) -> None:
        velocity = self._update(self._velocity, self._velocity_kept, self._push, rows)
        self._halfway[:, rows] = self._backend.fft.rfft(velocity)

    def _compress(self, rows: slice) -> None:
        parts = self._update(self._density, self._density_kept, self._squeeze, rows)
        density = parts[0] + parts[1]
        pressure = self._backend.xp.multiply(density, self._stiffness[rows], out=self.pressure[rows])
        self._halfway[0, rows] = self._backend.fft.rfft(density if self._lossy else pressure)

    def _lose(self, rows: slice) -> None:
        terms = self._backend.fft.irfft(self._halfway[:, rows])
        pressure = self.pressure[rows]
        terms *= self._loss_maps[:, rows]
        pressure += terms[0]
        pressure += terms[1]
        self._halfway[0, rows] = self._backend.fft.rfft(pressure)


def _slopes(domain: Domain) -> Floats:
    """Return the derivatives down and across, each taken half a pixel further on."""
    each = (1j * k * np.exp(0.5j * k * domain.grid.pixel_size) for k in (domain.down, domain.across))
    return np.array(np.broadcast_arrays(*each), np.complex64)


def _staggered(density: Floats) -> Floats:
    return np.array([(density + np.roll(density, -1, axis)) / 2 for axis in (0, 1)])


def _layer(shape: tuple[int, int], shift: float, strongest: float) -> Floats:
    """Return what half a step leaves of the parts that move down and across."""
    places = [np.arange(length) + shift for length in shape]
    depths = [np.maximum(np.maximum(LAYER - at, at - (len(at) - 1 - LAYER)), 0) / LAYER for at in places]
    down, across = (np.exp(-strongest / 2 * depth**4).astype(np.float32) for depth in depths)
    return np.array(np.broadcast_arrays(down[:, None], across))
