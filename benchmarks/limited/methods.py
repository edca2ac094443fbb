"""The methods that are compared, and the scans that they are given."""

from pathlib import Path

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import napari_patsr as pat
from napari_patsr.learning.rigs import LINE
from napari_patsr.phantoms.random_objects import shading

GRID = LINE.grid
SHIPPED = {"dudounet": "dudounet", "default": "recurrent"}
# Each is the SNR, the true sound speed, and whether brightness is graded.
CONDITIONS = {
    "The benchmark": (40, 1500, False),
    "25 dB SNR": (25, 1500, False),
    "Sound 1 % faster than stated": (40, 1515, False),
    "Sound 1 % slower than stated": (40, 1485, False),
    "Graded brightness": (40, 1500, True),
}


def scanned(patch, seed, condition="The benchmark"):
    """Return a truth, and its scan as it is stated."""
    snr, speed, graded = CONDITIONS[condition]
    truth = patch * shading(np.random.default_rng(seed)) if graded else patch
    scan = pat.simulate(
        pat.Image(truth, GRID),
        acquisition=LINE.acquisition,
        samples=LINE.samples,
        sound_speed=speed,
        snr=snr,
        seed=seed,
    )
    return truth, pat.calibrate(scan, sound_speed=1500)


def folder_of(method):
    """Return the folder of a method's network, or None if it has none. A folder is a method too."""
    if method in SHIPPED:
        return pat.models()[SHIPPED[method]]
    return method if isinstance(method, Path) else None


def image(method, scan, grid=GRID):
    """Return a method's image. Only "default" has the check and the refined sound speed."""
    if method == "blank":
        return pat.Image(np.zeros(grid.shape), grid)
    if method == "default":
        return pat.correct(scan, grid=grid)
    if folder := folder_of(method):
        return pat.correct(scan, grid=grid, model=folder, refocus=False, check=False)
    return pat.reconstruct(scan, grid=grid, method=method)


def score(result, truth, *, fit):
    """Return PSNR and SSIM with a data range of 1, and the correlation. With `fit`, after a fitted gain."""
    values, truth = result.data.astype(float), truth.astype(float)
    values *= max((values * truth).sum() / (values**2).sum(), 0) if fit else 1
    return (
        peak_signal_noise_ratio(truth, values, data_range=1),
        structural_similarity(truth, values, data_range=1),
        np.corrcoef(values.ravel(), truth.ravel())[0, 1] if values.any() else 0.0,
    )
