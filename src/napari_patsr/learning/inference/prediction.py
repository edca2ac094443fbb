"""From any model's prediction to an image with its report: scaled to the data, checked and resampled."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, require_memory
from ...core.choices import Device
from ...core.grid import Grid
from ...core.image import Image
from ...core.progress import Progress, part_of
from ...core.report import Report
from ...core.resampling import resample
from ...core.scan import Scan
from ...kernels.device import backend_for, home_of
from ..networks.inputs import frames_in
from .consistency import LEAST_CONSISTENCY, Comparison, compare_with_data
from .errors import UnsuitableModelError
from .model import FocusedScan, Model, Prediction

_PREDICTION_SHARE = 0.9  # of the progress; the check has the rest
_WORKING_COPIES = 4  # of a stack on the working grid that are held at once: inputs and images


def image_from_image(model: Model, image: Image, grid: Grid, device: Device) -> Image:
    """Return the correction of a back-projection, which cannot be checked."""
    prediction, working = model.predict_from_image(image, grid, device)
    report = _unchecked(model, prediction, "there is no scan to compare it with")
    return _as_image(prediction, working, grid, image, report)


def image_from_scan(
    model: Model,
    scan: FocusedScan,
    working: Grid,
    grid: Grid,
    *,
    check: bool,
    must_explain: bool,
    device: Device,
    progress: Progress,
) -> Image:
    """Predict on the `working` grid, hold that against the signals in focus, and resample it to `grid`.

    A prediction that `must_explain` the data is refused if it is known to leave more than their noise.
    """
    given = scan.given
    needed = 4 * given.frames * (_WORKING_COPIES * working.size + grid.size)
    require_memory(needed, "This correction", "Use fewer pixels or frames.")
    prediction = model.predict(given, working, device, part_of(progress, 0, _PREDICTION_SHARE))
    if must_explain and prediction.leaves_signal:
        raise UnsuitableModelError(f"The model {model.name!r} leaves more of the data than their noise.")
    report = _unchecked(model, prediction, "the check was turned off")
    if check or prediction.unit is None:
        comparison = _compare(
            model, prediction, scan.in_focus, working, device, part_of(progress, _PREDICTION_SHARE, 1)
        )
        if prediction.unit is None:
            prediction.images[...] *= comparison.gains()[:, None, None]
        if check:
            report = _checked(report, comparison.lowest())
    return _as_image(prediction, working, grid, given, report)


def _compare(
    model: Model, prediction: Prediction, scan: Scan, working: Grid, device: Device, progress: Progress
) -> Comparison:
    if prediction.frames and prediction.frames.scan is scan:
        return compare_with_data(prediction.images, prediction.frames, device, model.medium)
    parts = []
    for place, frames in frames_in(scan, working, backend_for(device)):
        progress(place.start / scan.frames)
        parts.append(compare_with_data(prediction.images[place], frames, device, model.medium))
    return Comparison(*map(np.concatenate, zip(*parts, strict=True)))


def _unchecked(model: Model, prediction: Prediction, reason: str) -> Report:
    return Report("unchecked", model.name, reason, prediction.family, prediction.probability)


def _checked(report: Report, consistency: float) -> Report:
    if consistency < LEAST_CONSISTENCY:
        raise UnsuitableModelError(
            f"The prediction of the model {report.model!r} contradicts the data: its consistency is "
            f"{consistency:.2f}, and {LEAST_CONSISTENCY} passes. Train a model for the scan, or turn the "
            "check off to see the prediction."
        )
    return replace(report, verdict="consistent", reason="", consistency=consistency)


def _as_image(
    prediction: Prediction, working: Grid, grid: Grid, source: Scan | Image, report: Report
) -> Image:
    """Return a prediction on `grid`, with the frames of its `source` and on the same device."""
    like = source.signals if isinstance(source, Scan) else source.data

    def as_image(planes: Floats) -> Image:
        stack = Image(planes.reshape(*like.shape[:-2], *working.shape), working)
        data = home_of(like).take(resample(stack, grid))
        return Image(data, grid, axes=source.axes, shots=source.shots, unit=prediction.unit or "arbitrary")

    residual = None if prediction.residuals is None else as_image(prediction.residuals)
    return replace(as_image(prediction.images), report=replace(report, residual=residual))
