"""A model's answers to a scan or an image, and their check."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Array, Floats, require_finite, require_memory, to_numpy
from ...core.choices import Device
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.planes import batches
from ...core.progress import Progress, part_for, part_of
from ...core.report import Report
from ...core.resampling import resample
from ...core.scan import Scan
from ...kernels.device import backend_for, home_of
from ...reconstruction.iterative.problem import InverseProblem
from ...signals.spectrum import with_assumed_transducer
from ..data.network_inputs import Spectra, unit_peak, view
from .consistency import PASS, compare_with_data, gains
from .errors import UnsuitableModelError
from .model import Model


def answer_image(image: Image, model: Model, grid: Grid, device: Device) -> Image:
    """Return the correction of a back-projection, which cannot be checked."""
    if model.view != "das":
        raise PatsrError(
            f"The model {model.name!r} needs the scan itself. "
            'For a back-projection from a ring, "unetc+dunet" does not.'
        )
    working = model.grid_for(grid)
    planes = resample(image, working).reshape(-1, *working.shape)
    require_finite("image", planes)
    if not np.ptp(to_numpy(image.data)) or not planes.any():
        raise PatsrError("The image is flat, or lies outside the grid, so there is nothing to correct.")
    answers, report = model.answer(unit_peak(planes)[..., None], backend_for(device))
    answers *= np.abs(planes).max(axis=(1, 2), keepdims=True)
    report = replace(report, reason="there is no scan to compare it with")
    return _result(answers, image.data, image, working, grid, report)


def answer_scan(
    shown: Scan,
    focused: Scan,
    model: Model,
    working: Grid,
    grid: Grid,
    check: bool,
    device: Device,
    progress: Progress,
) -> Image:
    """Show the network one scan, and hold its answer against the same signals in focus."""
    backend = backend_for(device)
    frames = math.prod(shown.signals.shape[:-2])
    require_memory(
        4 * frames * (4 * working.size + grid.size), "This correction", "Use fewer pixels or frames."
    )
    at_once = backend.frames_at_once(4 * math.prod(shown.signals.shape[-2:]))
    spectra = None
    if model.limited:
        answers = _limited(shown, model, working, device, part_of(progress, 0.1, 0.9))
        report = Report("unchecked", model.name)
    else:
        inputs = []
        for place, batch in batches(shown.signals, at_once):
            spectra = Spectra(batch, shown, working, backend)
            inputs.append(view(model.view, batch, shown, working, backend, spectra))
            progress(0.1 + 0.4 * place.stop / frames)
        answers, report = model.answer(np.concatenate(inputs), backend)

    exact = model.limited and not shown.arbitrary_units and shown.waves == 2
    result = partial(_result, answers, shown.signals, shown, working, grid, exact=exact)
    unchecked = replace(report, reason="the check was turned off")
    if model.limited and not check:
        return result(unchecked)

    parts = []
    for place, batch in batches(focused.signals, at_once):
        progress(0.9 + 0.1 * place.start / frames)
        if spectra is None or shown is not focused or frames > at_once:
            spectra = Spectra(batch, focused, working, backend)
        parts.append(
            compare_with_data(answers[place], spectra, focused, working, backend, device, model.medium)
        )
    consistency, measured, simulated = map(np.concatenate, zip(*parts, strict=True))
    if not model.limited:
        answers *= gains(measured, simulated)[:, None, None]
    if not check:
        return result(unchecked)
    # A frame with no signal has nothing to contradict.
    lowest = float(consistency[measured.any(axis=1)].min(initial=1))
    if lowest < PASS:
        raise UnsuitableModelError(
            f"The answer of the model {model.name!r} contradicts the data: its consistency is {lowest:.2f}, "
            f"and {PASS} passes. Train a model for the scan, or turn the check off to see the answer."
        )
    return result(replace(report, verdict="consistent", consistency=lowest))


def _limited(scan: Scan, model: Model, grid: Grid, device: Device, progress: Progress) -> Floats:
    """Return a limited-view model's answers, in the units that explain the data."""
    acquisition = with_assumed_transducer(scan).acquisition
    frames = math.prod(scan.signals.shape[:-2])
    answers = []
    for place, batch in batches(scan.signals, 4):
        misfit = InverseProblem(batch, acquisition, grid, device)
        report = part_for(progress, place, frames)
        if model.view == "misfit":
            images = model.iterate(misfit, report)
        else:
            inputs = view(model.view, batch, scan, grid, misfit.backend)
            images, _ = model.answer(inputs, misfit.backend, mirror=scan.detectors.line is not None)
            images *= to_numpy(misfit.fidelity.best_gains(misfit.backend.take(images))) * np.float32(
                misfit.unit
            )
            report(1)
        answers.append(images * to_numpy(batch.any(axis=(1, 2), keepdims=True)))
    return np.concatenate(answers)


def _result(
    answers: Floats,
    like: Array,
    source: Scan | Image,
    working: Grid,
    grid: Grid,
    report: Report,
    *,
    exact: bool = False,
) -> Image:
    data = resample(Image(answers.reshape(*like.shape[:-2], *working.shape), working), grid)
    return Image(
        home_of(like).take(data),
        grid,
        axes=source.axes,
        shots=source.shots,
        arbitrary_units=not exact,
        report=report,
    )
