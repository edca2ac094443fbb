"""The options of cleaning, and their application to every frame."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from ..core.arrays import Array, Floats, is_lazy, require_memory, to_numpy
from ..core.choices import Device
from ..core.geometry import Geometry
from ..core.options import Option, Options
from ..core.planes import Index, batches, plane_reader
from ..core.scan import Scan, has_signal
from ..core.stacks import lazy_stack
from ..core.units import ANGLE, DETECTOR_COUNT, FREQUENCY, TIME
from ..kernels.device import Backend, backend_for, home_of, memory_guard
from ..signals.artefacts import without_offset
from ..signals.drift import Baseline
from ..signals.filters import band_gain, padded_frequencies, phase_shift, with_gain
from .examination import Examination
from .phase import Phase

_REMOVAL = {True: "remove", False: "keep"}

Pair = tuple[float | None, float | None]


@dataclass(frozen=True)
class CleaningOptions(Options):
    """The options of `clean`."""

    offset: Annotated[
        bool | None, Option("DC offset", "Subtract each trace's DC offset", labels=_REMOVAL)
    ] = None
    spike: Annotated[
        bool | None,
        Option(
            "Laser spike",
            "Look for the laser's spike and other pulses common to all channels, and remove them",
            labels=_REMOVAL,
        ),
    ] = None
    bad_channels: Annotated[
        bool | None,
        Option(
            "Bad channels",
            "Look for dead, noisy, loud and inverted channels, and mask them",
            labels={True: "mask", False: "keep"},
        ),
    ] = None
    gate: Annotated[
        Pair | None,
        Option("Time gate", "Keep these times", TIME, noun="gate", unset="open", parts=("start", "stop")),
    ] = None
    band: Annotated[
        Pair | None,
        Option(
            "Band",
            "Keep this band",
            FREQUENCY._replace(low=0),
            unset="default",
            parts=("low", "high"),
            step=0.1,
        ),
    ] = None
    phase: Annotated[
        float | None,
        Option("Phase", "Shift the phase by this, instead of the scan's own or an estimate", ANGLE, step=45),
    ] = None
    invert: Annotated[bool, Option("Invert", "Reverse the polarity")] = False
    envelope: Annotated[bool, Option("Envelope", "Keep each trace's envelope")] = False
    average: Annotated[
        int,
        Option(
            "Average shots",
            "Average so many neighbouring shots",
            DETECTOR_COUNT,
            noun="number of shots to average",
        ),
    ] = 1

    def wants(self, removal: str, scan: Scan) -> bool:
        """Tell whether an option that removes something is on. By default it is, unless the scan is clean."""
        chosen: bool | None = getattr(self, removal)
        return not scan.cleaned if chosen is None else chosen


@dataclass(frozen=True, eq=False)
class CleaningPlan:
    """What `clean` does to every frame of a scan, once it is examined and its `phase` is known."""

    examination: Examination
    options: CleaningOptions
    phase: Phase

    @property
    def scan(self) -> Scan:
        """The scan to clean."""
        return self.examination.scan

    def run(self, device: Device, *, lazy: bool = False) -> Scan:
        """Return the clean scan, with no record."""
        acquisition = replace(
            self.scan.acquisition,
            detectors=self._detectors,
            gains=self._averaged_gains if self.scan.gains and self.options.average > 1 else self.scan.gains,
            waves=self.phase.waves,
            phase=None if self.phase.shift is None else 0.0,
        )
        signals = self._signals(device, lazy)
        shots = replace(self.scan.shots, normalised=self.scan.shots.energies is not None)
        before = self.scan.phase_shift
        shift = None if before is None else math.remainder(before + (self.phase.shift or 0), 360)
        return replace(
            self.scan, signals=signals, acquisition=acquisition, shots=shots, cleaned=True, phase_shift=shift
        )

    @cached_property
    def _shares(self) -> Floats:
        """``(group, shot)``: each shot's share of its group's average. A bad one has none."""
        good = np.zeros(len(self.examination.summed), np.float32)
        good[self.examination.good_traces] = 1
        groups = good.reshape(-1, self.options.average)
        return np.asarray(groups / np.maximum(groups.sum(axis=1, keepdims=True), 1))

    @cached_property
    def _kept(self) -> Floats:
        """The groups of shots that have a good one. Without averaging, each trace is a group."""
        return np.flatnonzero(self._shares.any(axis=1))

    @property
    def _averaged_gains(self) -> tuple[float, ...]:
        """The mean of the gains in each group of shots, and 1 for a group that has no good one."""
        means = (self._shares * self.scan.acquisition.trace_gains.reshape(self._shares.shape)).sum(axis=1)
        return tuple(np.where(self._shares.any(axis=1), means, 1).tolist())

    @property
    def _detectors(self) -> Geometry:
        detectors = self.scan.detectors
        detectors = detectors.averaged(self.options.average) if self.options.average > 1 else detectors
        lost = np.flatnonzero(~self._shares.any(axis=1)).tolist()
        return detectors.without(lost) if lost else detectors

    def _signals(self, device: Device, lazy: bool) -> Array:
        signals = self.scan.signals
        backend = backend_for(device)
        leading = signals.shape[:-2]
        count, samples = signals.shape[-2:]
        shape = (math.prod(leading), len(self._kept), samples)
        home = home_of(signals)

        read = plane_reader(signals)

        def one(index: Index) -> Array:
            first = int(np.ravel_multi_index(index, leading))
            plane = to_numpy(read(index)).astype(np.float32, copy=False)[None]
            return self._apply(plane, slice(first, first + 1), backend)

        if leading and (lazy or is_lazy(signals)):
            cleaned = lazy_stack(leading, shape[1:], one)
        else:
            require_memory(4 * math.prod(shape), "A clean copy of this scan", "Pass fewer frames at a time.")
            with memory_guard():
                cleaned = home.xp.empty(shape, np.float32)
                for place, batch in batches(signals, backend.frames_at_once(4 * count * samples)):
                    if home is backend:
                        self._apply(batch, place, backend, cleaned[place])
                    else:
                        cleaned[place] = home.take(self._apply(batch, place, backend))
            cleaned = cleaned.reshape(*leading, *shape[1:])
        return cleaned

    @cached_property
    def _gain(self) -> Floats:
        scan = self.scan
        low, high = self.options.band or (None, None)
        frequencies = padded_frequencies(scan.samples, scan.sampling_rate)
        return band_gain(frequencies, low or 0, high or math.inf) * phase_shift(self.phase.shift or 0)

    @cached_property
    def _baseline(self) -> Baseline | None:
        """The estimate of drift. A stated band takes its place, and the long tails of 2D waves are signal."""
        if self.options.band or self.scan.cleaned or self.phase.waves == 2:
            return None
        return Baseline.of(self.examination.few, self.scan, self.examination.window)

    @cached_property
    def _energy_gains(self) -> Floats | None:
        divisors = self.scan.shots.divisors
        return None if divisors is None else np.asarray(1 / divisors, np.float32).ravel()

    def _apply(self, batch: Array, place: slice, backend: Backend, result: Array = None) -> Array:
        """Return the `batch` of frames at `place`, cleaned; in `result` if that is given."""
        if result is None:
            result = backend.xp.empty((len(batch), len(self._kept), batch.shape[2]), np.float32)
        batch = backend.take(batch)
        if self.scan.frames > 1:  # a single frame was checked when it was examined
            has_signal(batch)  # which refuses NaNs and infinities
        if pulses := self.examination.common_pulses:
            good = backend.take(self.examination.good_traces)
            batch = batch.copy()
            batch[:, good] = pulses.removed(batch[:, good], backend)
        if self.options.average > 1:
            shots = batch.reshape(len(batch), *self._shares.shape, -1)
            batch = (shots * backend.take(self._shares[..., None])).sum(axis=2)
        if len(self._kept) < batch.shape[1]:
            batch = batch[:, backend.take(self._kept)]
        traces, cleaned = (array.reshape(-1, self.scan.samples) for array in (batch, result))
        gain = self._gain
        baseline = self._baseline
        window = None if self.examination.window is None else backend.take(self.examination.window)
        scales = None
        if self._energy_gains is not None:
            scales = backend.take(np.repeat(self._energy_gains[place], result.shape[1])[:, None])
        flat = (gain == 1).all() and not self.options.envelope

        offset = self.options.wants("offset", self.scan)

        def clean_rows(rows: slice) -> None:
            some = traces[rows]
            if baseline:
                some = baseline.removed(some, backend)
            elif offset:
                some = without_offset(some, backend.xp)
            some = some if scales is None else some * scales[rows]
            some = some if window is None else some * window
            cleaned[rows] = some if flat else with_gain(some, gain, backend)
            if self.options.envelope:
                cleaned[rows] = backend.xp.hypot(
                    cleaned[rows], with_gain(some, gain * phase_shift(90), backend)
                )

        backend.in_blocks(clean_rows, *cleaned.shape)
        return result
