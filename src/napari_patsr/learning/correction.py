"""Correcting a scan or an image with a trained network."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array, Floats, Progress, batches, require_finite, require_memory, to_numpy
from ..core.errors import PatsrError, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.report import Report
from ..core.resampling import resample
from ..core.scan import Scan, calibrate, require_scan
from ..core.settings import stamped
from ..io.files import PathLike
from ..kernels.device import Device, backend_for, home_of, memory_guard
from ..reconstruction.autofocus import autofocus
from ..reconstruction.cleaning import clean
from ..reconstruction.field import default_grid
from ..reconstruction.halves import has_opposites
from ..reconstruction.imaging import reconstruct
from .architecture import SIDE
from .cards import Card, find_model, model_card
from .check import PASS, compare_with_data, gains
from .objects import centred
from .views import Spectra, unit_peak, view

_MOST_PIXELS = 2048**2


class UnfitError(PatsrError):
    """A model that does not suit a scan, or whose answer contradicts it. Training for the scan may help."""


@dataclass(frozen=True)
class _Model:
    name: str
    folder: Path
    card: Card

    def grid_for(self, asked: Grid) -> Grid:
        """Return a grid of the network's own pixels that covers `asked`, and shares its centres if it can."""
        pixel_size, stride = (
            self.card.pixel_size,
            max(self.card.recipe.architecture.stride, 64 if self.classifies else 32),
        )
        needed = [math.ceil(length * asked.pixel_size / pixel_size - 1e-6) for length in asked.shape]
        rows, columns = (max(-(-length // stride) * stride, SIDE) for length in needed)
        if rows * columns > _MOST_PIXELS:
            raise PatsrError(
                f"The field is too large: the model would need {rows:,} × {columns:,} of its own "
                "pixels. Ask for a smaller one."
            )
        y, x = (
            center + length % 2 * pixel_size / 2
            for center, length in zip(asked.center[::-1], needed, strict=True)
        )
        return Grid((rows, columns), pixel_size, (x, y))

    @property
    def classifies(self) -> bool:
        return self.card.recipe.architecture.network == "unetc"

    def answer(self, inputs: Floats) -> tuple[Floats, Report]:
        """Return the network's images. One specialist serves a whole stack."""
        from .runtime import predict

        folder, report = self.folder, Report("unchecked", self.name)
        if self.classifies:
            chances = predict(folder, centred(inputs, (1, 2))).mean(axis=0)
            family = self.card.recipe.families[int(chances.argmax())]
            folder, report = (
                find_model(folder / family),
                replace(report, family=family, probability=float(chances.max())),
            )
        answers = predict(folder, inputs)[..., 0]
        require_finite("model's answer", answers)
        return answers, report


def correct(
    source: Scan | Image,
    *,
    model: PathLike | None = None,
    grid: Grid | None = None,
    refocus: bool = True,
    check: bool = True,
    device: Device = "auto",
    progress: Progress | None = None,
) -> Image:
    """Correct a scan, or a back-projected image, with a trained network.

    The result's `report` says what it is. With no `model` named, an answer that fails the check gives
    way to the best physical reconstruction; a named model raises instead.

    Parameters
    ----------
    model
        A name from `models`, or a model's folder. By default "focused" for a scan that is refocused,
        and otherwise "unetc+dunet".
    grid
        Where to put pixels. By default an image's own grid, or the model's pixels on the scan's field.
    refocus
        Whether to find a ring's radius first. Without that, this is the radius paper's method alone.
    check
        Whether to withhold an answer that contradicts the scan, or comes from a model that does not
        suit it. What the detectors cannot hear cannot be checked.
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
    folder = find_model(model or ("focused" if refocus and isinstance(source, Scan) else "unetc+dunet"))
    network = _Model(folder.name, folder, model_card(folder))
    progress = progress or (lambda _: None)
    with memory_guard():
        if isinstance(source, Image):
            image = _from_image(source, network, grid or source.grid)
        else:
            image = _from_scan(source, network, grid, refocus, check, model is None, device, progress)
    progress(1)
    off = {name: False for name, value in (("refocus", refocus), ("check", check)) if not value}
    return stamped(image, source.settings.then("correct", model=model and str(model), grid=image.grid, **off))


def _from_image(image: Image, model: _Model, grid: Grid) -> Image:
    if model.card.recipe.architecture.view != "das":
        raise PatsrError(
            f'The model {model.name!r} needs the scan itself. For an image alone, use "unetc+dunet".'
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
    model: _Model,
    grid: Grid | None,
    refocus: bool,
    check: bool,
    fall_back: bool,
    device: Device,
    progress: Progress,
) -> Image:
    focused, trouble = None, None
    if has_opposites(scan) and (refocus or check or scan.phase is None):
        try:
            focused = autofocus(scan, device=device).scan
        except PatsrError as error:
            trouble = str(error) if refocus else None
    if focused is None:
        shown = focused = scan if scan.cleaned else clean(scan, device=device)
    else:
        shown = focused if refocus else calibrate(focused, detectors=scan.detectors)
    progress(0.1)

    rig = model.card.recipe.rig
    try:
        if check and rig and (objection := rig.objection(focused)):
            raise UnfitError(
                f"The model {model.name!r} does not suit this scan: {objection}. Train one for the scan."
            )
        if check and trouble:
            raise UnfitError(trouble)
        return _checked(shown, focused, model, grid or _field(shown, model), check, device, progress)
    except UnfitError as error:
        if not fall_back:
            raise
        image = reconstruct(focused, grid=grid, device=device)
        return replace(image, report=Report("physical", model.name, str(error)))


def _field(scan: Scan, model: _Model) -> Grid:
    """Return the field that a model for wrong radii was trained on, or else all that the scan sees."""
    rig, seen = model.card.recipe.rig, default_grid(scan)
    if rig and not rig.varied:
        return rig.grid
    pixels = max(round(seen.shape[0] * seen.pixel_size / model.card.pixel_size / 32) * 32, 64)
    return Grid((pixels, pixels), model.card.pixel_size, seen.center)


def _checked(
    shown: Scan, focused: Scan, model: _Model, grid: Grid, check: bool, device: Device, progress: Progress
) -> Image:
    """Show the network one scan, and hold its answer against the same signals in focus."""
    backend, working = backend_for(device), model.grid_for(grid)
    frames = math.prod(shown.signals.shape[:-2])
    require_memory(
        4 * frames * (4 * working.size + grid.size), "This correction", "Use fewer pixels or frames."
    )
    at_once, kind = (
        backend.frames_at_once(4 * math.prod(shown.signals.shape[-2:])),
        model.card.recipe.architecture.view,
    )
    inputs = []
    for place, batch in batches(shown.signals, at_once):
        inputs.append(view(kind, spectra := Spectra(batch, shown, working, backend)))
        progress(0.1 + 0.2 * place.stop / frames)
    answers, report = model.answer(np.concatenate(inputs))

    parts = []
    for place, batch in batches(focused.signals, at_once):
        progress(0.7 + 0.3 * place.start / frames)
        if shown is not focused or frames > at_once:
            spectra = Spectra(batch, focused, working, backend)
        parts.append(compare_with_data(answers[place], spectra, focused, working, backend, device))
    consistency, measured, simulated = map(np.concatenate, zip(*parts, strict=True))
    answers *= gains(measured, simulated)[:, None, None]
    if not check:
        return _result(
            answers, shown.signals, shown, working, grid, replace(report, reason="the check was turned off")
        )
    # A frame with no signal has nothing to contradict.
    lowest = float(consistency[measured.any(axis=1)].min(initial=1))
    if lowest < PASS:
        raise UnfitError(
            f"The answer of the model {model.name!r} contradicts the data: its consistency is {lowest:.2f}, "
            f"and {PASS} passes. Train a model for the scan, or turn the check off to see the answer."
        )
    return _result(
        answers,
        shown.signals,
        shown,
        working,
        grid,
        replace(report, verdict="consistent", consistency=lowest),
    )


def _result(
    answers: Floats, like: Array, source: Scan | Image, working: Grid, grid: Grid, report: Report
) -> Image:
    data = resample(Image(answers.reshape(*like.shape[:-2], *working.shape), working), grid)
    return Image(home_of(like).take(data), grid, axes=source.axes, arbitrary_units=True, report=report)
