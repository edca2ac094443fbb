"""Scores of an image against the ground truth."""

import math
from dataclasses import dataclass

import numpy as np
import skimage

from ..core.arrays import Floats, require_finite, to_numpy
from ..core.errors import PatsrError, check_type
from ..core.image import Image
from ..core.resampling import resample

_WINDOW = 7  # pixels along a side of SSIM's window: scikit-image's default


@dataclass(frozen=True)
class Scores:
    """How close an image is to the truth. For a stack, each is the mean over its frames.

    Attributes
    ----------
    psnr
        In dB, with the truth's range as the peak.
    ssim
        scikit-image's, with the same range.
    correlation
        Pearson's. A blank image has 0.
    gain
        What an image in arbitrary units was multiplied by first; None if it was taken as it is.

    Examples
    --------
    >>> print(pat.Scores(psnr=31.42, ssim=0.9, correlation=0.98))
    PSNR 31.4 dB, SSIM 0.900, correlation 0.980
    """

    psnr: float
    ssim: float
    correlation: float
    gain: float | None = None

    def __str__(self) -> str:
        fitted = "" if self.gain is None else f" (after a fitted gain of {self.gain:.3g})"
        return f"PSNR {self.psnr:.1f} dB, SSIM {self.ssim:.3f}, correlation {self.correlation:.3f}{fitted}"


def compare(image: Image, truth: Image) -> Scores:
    """Score an image against the ground truth, on the truth's grid.

    Parameters
    ----------
    image
        If it or the truth is in arbitrary units, it first gets the one gain, never negative, that fits
        best. Where it does not cover the truth's grid, it counts as zero. Decibels are made linear.
    truth
        One frame, or one for each of the image's.

    Returns
    -------
    Scores
        PSNR, SSIM and correlation.

    References
    ----------
    Wang et al., IEEE Trans. Image Process. 13, 600 (2004), for SSIM.

    Examples
    --------
    >>> truth = pat.phantom("multi-ellipse")
    >>> round(pat.compare(pat.Image(truth.data + 0.01, truth.grid), truth).psnr)
    40
    """
    check_type("image", image, Image)
    check_type("truth", truth, Image)
    image = image.linear()
    truth = truth.linear()
    ours = image.grid
    theirs = truth.grid
    apart_in_x = ours.x[0] > theirs.x[-1] or ours.x[-1] < theirs.x[0]
    apart_in_y = ours.y[0] > theirs.y[-1] or ours.y[-1] < theirs.y[0]
    if apart_in_x or apart_in_y:
        raise PatsrError(
            "The image and the truth do not overlap. Check their grids' centres and pixel sizes."
        )
    if min(theirs.shape) < _WINDOW:
        raise PatsrError(f"SSIM needs a truth of at least {_WINDOW} × {_WINDOW} pixels, not {theirs.shape}.")
    values = resample(image, theirs).astype(float)
    target = to_numpy(truth.data).astype(float)
    require_finite("image", values)
    require_finite("truth", target)
    if target.ndim > 2 and values.shape != target.shape:
        raise PatsrError(
            f"The image's frames, {values.shape[:-2]}, are not the truth's, {target.shape[:-2]}."
        )
    if (span := float(np.ptp(target))) == 0:
        raise PatsrError("The truth is flat, so there is nothing to score against. Choose another image.")
    target = np.broadcast_to(target, values.shape)
    gain = None
    if image.arbitrary_units or truth.arbitrary_units:
        gain = max(float((values * target).sum() / ((values**2).sum() or 1)), 0.0)
    frames = zip(values.reshape(-1, *theirs.shape), target.reshape(-1, *theirs.shape), strict=True)
    by_frame = [_score(frame, wanted, span, gain) for frame, wanted in frames]
    psnr, ssim, pearson = np.mean(by_frame, axis=0).tolist()
    return Scores(psnr, ssim, pearson, gain)


def correlation(first: Floats, second: Floats) -> float:
    """Return Pearson's correlation, or 0 if either array is flat."""
    first = first - first.mean(dtype=float)
    second = second - second.mean(dtype=float)
    return float((first * second).sum() / (math.sqrt((first**2).sum() * (second**2).sum()) or 1))


def _score(frame: Floats, wanted: Floats, span: float, gain: float | None) -> tuple[float, float, float]:
    scaled = frame if gain is None else frame * gain
    error = np.mean((scaled - wanted) ** 2)
    psnr = 10 * math.log10(span**2 / error) if error else math.inf
    return (
        psnr,
        skimage.metrics.structural_similarity(scaled, wanted, data_range=span),
        correlation(frame, wanted),
    )
