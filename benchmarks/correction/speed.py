"""The time of one correction, and the share of training that goes into making data."""

import tempfile
import time

import numpy as np

import napari_patsr as pat
from napari_patsr.learning.datasets import Source

from ..timing import median_time, spell
from .common import GRID, table
from .default import bare


def page(options):
    """Return the page."""
    scan = bare(pat.phantom("vasculature", options.first_seed), False, np.random.default_rng(0))
    near = pat.calibrate(scan, radius=46e-3)
    jobs = {
        "Default, 128²": lambda _: pat.correct(scan, grid=GRID),
        "Default, on the whole field": lambda _: pat.correct(near),
        "UNet_C + DUNet alone": lambda _: pat.correct(near, refocus=False, model="unetc+dunet"),
    }
    rows = [[name, spell(median_time(job, 9))] for name, job in jobs.items()]

    ends = {}
    with tempfile.TemporaryDirectory() as folder:
        pat.train(
            folder, rounds=3, progress=lambda update: ends.setdefault(len(update.losses), time.perf_counter())
        )
    recipe = pat.RECIPES["fine-tune"][""]
    making, round_ = median_time(Source(recipe).training, 3, 0), (ends[3] - ends[1]) / 2
    return [
        "# Speed of correction and training",
        f"On the {pat.device_name()}. A correction is of bare signals, 400 × 2000, with the model "
        "loaded and with "
        "autofocus and the check included.",
        table(["Correction", "Time"], rows),
        f'A round of "fine-tune" ({recipe.examples * recipe.passes} images) takes {spell(round_)}. '
        "Making its examples "
        f"takes {spell(making)} of that, or {making / round_:.0%}.",
    ]
