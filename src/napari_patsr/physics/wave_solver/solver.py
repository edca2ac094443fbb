"""The k-space pseudo-spectral solver (Tabei et al., JASA 111, 53, 2002; Treeby and Cox, JASA 127, 2010).

    ∂u/∂t = −∇p / ρ₀,    ∂ρ/∂t = −ρ₀ ∇·u,
    p = c² (ρ + 2α c^(y−1) [k^(y−2) ∂ρ/∂t − c tan(πy/2) (k^(y−1) − k₁^(y−1)) ρ])

k₁ is the wavenumber of 1 MHz. Treeby and Cox have no such term, and their speeds diverge as y nears 1.
With it, c is the speed at 1 MHz for every y.

Velocity is staggered by half a pixel and half a step. Each derivative is scaled by ``sinc(c_ref k Δt / 2)``,
which makes a step exact where c is c_ref. ρ is split by axis, so that the layer can absorb each part alone.

A 2D transform is done as its two passes, with the arithmetic between them in the same block of rows or of
columns. On a CPU a block then stays in the cache, and the cores share the blocks.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Floats
from ...core.medium import MEGAHERTZ, NEPERS_A_METRE
from ..attenuation import dispersion
from .domain import LAYER, Domain

_LAYER_ABSORPTION = 2.0  # nepers a pixel at the layer's outer edge, as k-Wave has by default

# Judgements, which the tests with bone bear out.
_LOOSE_BOUND = 1.1  # a bound on the frequency this far above the fastest speed's is worth tightening
_POWER_STEPS = 16
_POWER_MARGIN = 1.08  # power iteration approaches the largest eigenvalue from below
_LARGEST_PHASE_STEP = 1.2  # radians: the time derivative's estimate is exact up to this, with a pole at π


class LossTerms(NamedTuple):
    """The power law's terms, as shares of c². Each is a map times a filter, but for `local_dispersion`."""

    absorption_map: Floats
    absorption_spectrum: Floats
    dispersion_map: Floats
    dispersion_spectrum: Floats
    local_dispersion: Floats


def loss_terms(domain: Domain) -> LossTerms:
    """Return the terms of absorption and dispersion."""
    speed, _, absorption = domain.maps
    power = domain.power
    lossy_speed = float(np.average(speed, weights=absorption))
    # Wavenumbers are counted in that of 1 MHz, which keeps their powers within float32.
    k = domain.wavenumbers * np.float32(lossy_speed / MEGAHERTZ)
    k[0, 0] = 1
    ratio = speed / np.float32(lossy_speed)
    strength = absorption * np.float32(2 * NEPERS_A_METRE / MEGAHERTZ) * speed
    absorption_spectrum = k ** (power - 2) / MEGAHERTZ
    absorption_spectrum[0, 0] = 0
    # A pixel's frequency is k·ratio MHz, and D(k·ratio) = ratio^(y−1) D(k) + D(ratio).
    return LossTerms(
        strength * ratio ** (power - 2),
        absorption_spectrum,
        strength * ratio ** (power - 1),
        dispersion(k, power),
        strength * dispersion(ratio, power),
    )


def highest_frequency(domain: Domain) -> float:
    """Return the largest angular frequency at which anything on the grid can ring."""
    speed, density, absorption = domain.maps
    backend = domain.backend
    bulk_modulus = density * speed**2
    top = float(domain.wavenumbers.max())
    highest = top * math.sqrt(bulk_modulus.max() / density.min())
    if highest > _LOOSE_BOUND * top * speed.max():
        root = backend.take(np.sqrt(bulk_modulus))
        inverse_density = backend.take(1 / _staggered(density))
        derivatives = backend.take(_derivatives(domain) / np.float32(highest))
        field = backend.take(np.random.default_rng(0).standard_normal(speed.shape, np.float32))
        for _ in range(_POWER_STEPS):
            gradient = backend.fft.irfft2(
                derivatives * backend.fft.rfft2(root * field / backend.xp.linalg.norm(field))
            )
            field = root * backend.fft.irfft2(
                (derivatives.conj() * backend.fft.rfft2(gradient * inverse_density)).sum(axis=0)
            )
        found = _POWER_MARGIN * highest * math.sqrt(float(backend.xp.linalg.norm(field)))
        highest = min(highest, max(found, top * float(speed.max())))
    if not absorption.any():
        return highest
    loss = loss_terms(domain)
    rate = (
        loss.absorption_map.max()
        * (loss.absorption_spectrum * domain.wavenumbers**2).max()
        * speed.max() ** 2
    )
    stiffening = loss.dispersion_map.max() * loss.dispersion_spectrum.max() + loss.local_dispersion.max()
    return highest * math.sqrt(1 + max(float(stiffening), 0)) + 2 * float(rate)


class Solver:
    """A wave in a domain, a step at a time.

    Parameters
    ----------
    step
        In seconds.
    reference
        The sound speed at which a step is exact.
    compensation
        For a wave that runs backward: give back what was absorbed, at up to so many nepers a second.

    Attributes
    ----------
    pressure
        As of the last step. The array is reused.
    """

    def __init__(
        self, domain: Domain, step: float, reference: float, compensation: float | None = None
    ) -> None:
        self._backend = backend = domain.backend
        xp = backend.xp
        speed, density, absorption = domain.maps
        shape = domain.grid.shape

        def on_device(array: Floats) -> Array:
            return backend.take(
                np.ascontiguousarray(array, np.complex64 if array.dtype.kind == "c" else np.float32)
            )

        phase_step = domain.wavenumbers * np.float32(reference * step)
        derivatives = _derivatives(domain) * np.sinc(phase_step / math.tau)
        self._gradient = on_device(derivatives)
        self._divergence = on_device(-derivatives.conj())
        depth = _LAYER_ABSORPTION * reference * step / domain.grid.pixel_size
        for_velocity, for_density = (_layer_decay(shape, shift, depth) for shift in (0.5, 0))
        self._velocity_decay = on_device(for_velocity**2)
        self._velocity_rate = on_device(for_velocity * step / _staggered(density))
        self._density_decay = on_device(for_density**2)
        self._density_rate = on_device(for_density * step * density)
        self._squared_speed = on_device(speed**2)
        self.pressure = xp.zeros(shape, np.float32)
        self._velocity, self._density = xp.zeros((2, 2, *shape), np.float32)
        # Fields that are transformed along their rows only.
        self._row_spectra = xp.zeros((2, *phase_step.shape), np.complex64)
        self._lossy = bool(absorption.any())
        if self._lossy:
            absorption_map, absorption_spectrum, dispersion_map, dispersion_spectrum, local = loss_terms(
                domain
            )
            self._squared_speed = on_device(speed**2 * (1 + local))
            if compensation is not None:
                rate = (
                    absorption_map.max() * absorption_spectrum * (domain.wavenumbers * speed.max()) ** 2 / 2
                )
                absorption_spectrum = -absorption_spectrum / np.maximum(rate / compensation, 1)
            # A wave's phase step and its last two values give its time derivative at the later one.
            phase_step = phase_step.clip(1e-6, _LARGEST_PHASE_STEP)
            derivative = absorption_spectrum * phase_step / np.sin(phase_step) / step
            self._loss_maps = on_device(np.array([absorption_map, dispersion_map]) * speed**2)
            self._present_weights = on_device(
                np.array([derivative * np.cos(phase_step), dispersion_spectrum])
            )
            self._earlier_weights = on_device(derivative)
            self._earlier = xp.zeros(phase_step.shape, np.complex64)

    def start(self, pressure: Array) -> None:
        """Begin from rest, with this `pressure`."""
        self.pressure[:] = pressure
        self._density[:] = pressure / self._squared_speed / 2
        self._velocity[:] = 0
        self._row_spectra[0] = self._backend.fft.rfft(pressure)
        if self._lossy:
            self._earlier[:] = self._backend.fft.rfft2(2 * self._density[0])
        # Rest at time 0 makes the velocity half a step before it the opposite of that half a step after.
        self._columns(self._take_gradient)
        self._velocity[:] = self._backend.fft.irfft(self._row_spectra) * self._velocity_rate / 2
        self._row_spectra[0] = self._backend.fft.rfft(pressure)

    def advance(self, pixels: Array = None, pressures: Array = None) -> None:
        """Take one step, in which the flat `pixels` are given so many more `pressures`."""
        if pixels is not None:
            self._density.reshape(2, -1)[:, pixels] += pressures / self._squared_speed.take(pixels) / 2
        self._columns(self._take_gradient)
        self._rows(self._update_velocity)
        self._columns(self._take_divergence)
        self._rows(self._update_density)
        if self._lossy:
            self._columns(self._take_losses)
            self._rows(self._add_losses)

    def _rows(self, work: Callable[[slice], None]) -> None:
        self._backend.in_blocks(work, *self.pressure.shape)

    def _columns(self, work: Callable[[slice], None]) -> None:
        self._backend.in_blocks(work, self._row_spectra.shape[2], 2 * self._row_spectra.shape[1])

    def _column_fft(self, row_spectra: Array) -> Array:
        return self._backend.fft.fft(row_spectra, axis=-2)

    def _column_ifft(self, spectra: Array, columns: slice) -> None:
        self._row_spectra[..., columns] = self._backend.fft.ifft(spectra, axis=-2, overwrite_x=True)

    def _take_gradient(self, columns: slice) -> None:
        self._column_ifft(
            self._column_fft(self._row_spectra[0, :, columns]) * self._gradient[..., columns], columns
        )

    def _take_divergence(self, columns: slice) -> None:
        spectra = self._column_fft(self._row_spectra[..., columns])
        spectra *= self._divergence[..., columns]
        self._column_ifft(spectra, columns)

    def _take_losses(self, columns: slice) -> None:
        spectrum = self._column_fft(self._row_spectra[0, :, columns])
        spectra = spectrum * self._present_weights[..., columns]
        spectra[0] -= self._earlier[:, columns] * self._earlier_weights[:, columns]
        self._earlier[:, columns] = spectrum
        self._column_ifft(spectra, columns)

    def _update(self, field: Array, decay: Array, rate: Array, rows: slice) -> Array:
        change = self._backend.fft.irfft(self._row_spectra[:, rows])
        field = field[:, rows]
        change *= rate[:, rows]
        field *= decay[:, rows]
        field -= change
        return field

    def _update_velocity(self, rows: slice) -> None:
        velocity = self._update(self._velocity, self._velocity_decay, self._velocity_rate, rows)
        self._row_spectra[:, rows] = self._backend.fft.rfft(velocity)

    def _update_density(self, rows: slice) -> None:
        parts = self._update(self._density, self._density_decay, self._density_rate, rows)
        density = parts[0] + parts[1]
        pressure = self._backend.xp.multiply(density, self._squared_speed[rows], out=self.pressure[rows])
        self._row_spectra[0, rows] = self._backend.fft.rfft(density if self._lossy else pressure)

    def _add_losses(self, rows: slice) -> None:
        terms = self._backend.fft.irfft(self._row_spectra[:, rows])
        pressure = self.pressure[rows]
        terms *= self._loss_maps[:, rows]
        pressure += terms[0]
        pressure += terms[1]
        self._row_spectra[0, rows] = self._backend.fft.rfft(pressure)


def _derivatives(domain: Domain) -> Floats:
    """Return the spectral derivatives down and across, each taken half a pixel further on."""
    each = (1j * k * np.exp(0.5j * k * domain.grid.pixel_size) for k in (domain.down, domain.across))
    return np.array(np.broadcast_arrays(*each), np.complex64)


def _staggered(density: Floats) -> Floats:
    return np.array([(density + np.roll(density, -1, axis)) / 2 for axis in (0, 1)])


def _layer_decay(shape: tuple[int, int], shift: float, strongest: float) -> Floats:
    """Return what half a step leaves of the parts that move down and across."""
    places = [np.arange(length) + shift for length in shape]
    depths = [np.maximum(np.maximum(LAYER - at, at - (len(at) - 1 - LAYER)), 0) / LAYER for at in places]
    down, across = (np.exp(-strongest / 2 * depth**4).astype(np.float32) for depth in depths)
    return np.array(np.broadcast_arrays(down[:, None], across))
