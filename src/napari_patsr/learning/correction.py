"""Correcting a scan or an image with a trained network."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.arrays import Array, Floats, Progress, batches, part_of, require_finite, require_memory, to_numpy
from ..core.detectors import Line
from ..core.errors import PatsrError, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.report import Report
from ..core.resampling import resample
from ..core.scan import Scan, calibrate, require_scan
from ..core.settings import stamped
from ..core.stacks import Index, frame_of, lazy_image
from ..io.paths import PathLike
from ..kernels.device import Device, backend_for, home_of, memory_guard
from ..reconstruction.artefacts import typical_frame
from ..reconstruction.autofocus import autofocus
from ..reconstruction.band import transducer_of, with_band
from ..reconstruction.cleaning import clean
from ..reconstruction.halves import has_opposites
from ..reconstruction.imaging import Method, reconstruct
from ..reconstruction.misfit import Misfit
from ..reconstruction.speed import retimed, speed_error
from .applying import Model
from .check import PASS, compare_with_data, gains
from .views import Spectra, unit_peak, view


class UnfitError(PatsrError):
    """A model that does not suit a scan, or whose answer contradicts it. Training for the scan may help."""


def correct(
    source: Scan | Image,
    *,
    model: PathLike | None = None,
    grid: Grid | None = None,
    refocus: bool = True,
    check: bool = True,
    lazy: bool = False,
    device: Device = "auto",
    progress: Progress | None = None,
) -> Image:
    """Correct a scan, or a back-projected image, with a trained network.

    The result's `report` says what it is. With no `model` named, an answer that fails the check gives
    way to the best physical reconstruction, which for a limited view is "tv"; a named model raises instead.

    Parameters
    ----------
    model
        A name from `models`, or a model's folder. By default "recurrent" for a limited view (a line, or
        an arc of 180° or less), "focused" for another scan that is refocused, and otherwise "unetc+dunet".
    grid
        Where to put pixels. By default an image's own grid, or the model's pixels on the scan's field.
    refocus
        Whether to find a ring's radius first, or to refine a limited view's sound speed. Without that,
        this is the papers' methods alone.
    check
        Whether to withhold an answer that contradicts the scan, or comes from a model that does not
        suit it. What the detectors cannot hear cannot be checked.
    lazy
        Whether a scan's frames are to be a Dask array, each corrected when it is asked for. The report is
        then the first frame's, and a later frame that fails the check raises.
    device
        For the physics: "auto", "cpu" or "cuda". Keras chooses its own.
    progress
        Called with the fraction done.
    """
    if not isinstance(source, Image):
        require_scan(source)
    if grid is not None:
        check_type("grid", grid, Grid)
        grid.require_fit()
    if isinstance(source, Scan) and not has_opposites(source):
        network = Model.named(model or "recurrent")
    else:
        network = Model.named(model or ("focused" if refocus and isinstance(source, Scan) else "unetc+dunet"))
    progress = progress or (lambda _: None)
    with memory_guard():
        if isinstance(source, Image):
            image = _from_image(source, network, grid or source.grid)
        else:
            image = _from_scan(source, network, grid, refocus, check, model is None, lazy, device, progress)
    progress(1)
    off = {name: False for name, value in (("refocus", refocus), ("check", check)) if not value}
    return stamped(image, source.settings.then("correct", model=model and str(model), grid=image.grid, **off))


def _from_image(image: Image, model: Model, grid: Grid) -> Image:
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
    answers, report = model.answer(unit_peak(planes)[..., None])
    answers *= np.abs(planes).max(axis=(1, 2), keepdims=True)
    return _result(
        answers,
        image.data,
        image,
        working,
        grid,
        replace(report, reason="there is no scan to compare it with"),
    )


def _from_scan(
    scan: Scan,
    model: Model,
    grid: Grid | None,
    refocus: bool,
    check: bool,
    fall_back: bool,
    lazy: bool,
    device: Device,
    progress: Progress,
) -> Image:
    focused, trouble, radius = None, None, None
    refocus &= model.medium is None  # such a model knows its rig, and tissue would mislead the search
    if has_opposites(scan) and model.medium is None and (refocus or check or scan.phase is None):
        try:
            focus = autofocus(scan, device=device)
            focused, radius = focus.scan, focus.radius if refocus else None
        except PatsrError as error:
            trouble = str(error) if refocus else None
    if focused is None:
        shown = focused = scan if scan.cleaned else clean(scan, device=device)
    else:
        shown = focused if refocus else calibrate(focused, detectors=scan.detectors)
    progress(0.1)

    rig, asked = model.card.recipe.rig, grid
    try:
        if check and rig and (objection := rig.objection(focused)):
            raise UnfitError(
                f"The model {model.name!r} does not suit this scan: {objection}. Train one for the scan."
            )
        if check and trouble:
            raise UnfitError(trouble)
        grid, slip = grid or model.field(shown), 0.0
        if model.limited and refocus and not has_opposites(scan):
            slip = speed_error(focused, model.field(focused), device)
        if model.limited:
            shown = focused = with_band(shown)
            typical = replace(shown, signals=typical_frame(shown), axes=())
            working = model.limited_grid_for(grid, retimed(typical, slip), device)
        else:
            working = model.grid_for(grid)

        def answer(index: Index | None) -> Image:
            nonlocal model
            seen = retimed(shown if index is None else frame_of(shown, index), slip)
            sharp = seen if shown is focused else focused if index is None else frame_of(focused, index)
            image = _checked(
                seen, sharp, model, working, grid, check, device, (lambda _: None) if lazy else progress
            )
            model = replace(
                model, family=image.report.family if image.report else None
            )  # one specialist serves a stack
            return image

        image = lazy_image(shown, answer) if lazy else answer(None)
        assert image.report is not None
        speed = scan.sound_speed * (1 + slip) if slip else None
        return replace(image, report=replace(image.report, radius=radius, sound_speed=speed))
    except UnfitError as error:
        if not fall_back:
            raise
        method: Method = "auto" if has_opposites(scan) else "tv"
        image = reconstruct(
            focused, grid=asked, method=method, lazy=lazy, device=device, progress=part_of(progress, 0.1, 1)
        )
        return replace(image, report=Report("physical", model.name, str(error), radius=radius))


def _checked(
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
    backend, frames = backend_for(device), math.prod(shown.signals.shape[:-2])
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
        answers, report = model.answer(np.concatenate(inputs))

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
        raise UnfitError(
            f"The answer of the model {model.name!r} contradicts the data: its consistency is {lowest:.2f}, "
            f"and {PASS} passes. Train a model for the scan, or turn the check off to see the answer."
        )
    return result(replace(report, verdict="consistent", consistency=lowest))


def _limited(scan: Scan, model: Model, grid: Grid, device: Device, progress: Progress) -> Floats:
    """Return a limited-view model's answers, in the units that explain the data."""
    transducer, frames, answers = transducer_of(scan), math.prod(scan.signals.shape[:-2]), []
    for place, batch in batches(scan.signals, 4):
        misfit, report = (
            Misfit(batch, scan, grid, transducer, device),
            part_of(progress, place.start / frames, place.stop / frames),
        )
        if model.view == "misfit":
            images = model.iterate(misfit, report)
        else:
            inputs = view(model.view, batch, scan, grid, misfit.backend)
            images, _ = model.answer(inputs, mirror=isinstance(scan.detectors, Line))
            images *= to_numpy(misfit.gains(misfit.backend.take(images))) * np.float32(misfit.unit)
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
    return Image(home_of(like).take(data), grid, axes=source.axes, arbitrary_units=not exact, report=report)
