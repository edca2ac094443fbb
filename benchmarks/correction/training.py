"""The share of training that goes into making data."""

import tempfile
import time

import napari_patsr as pat
from napari_patsr.learning.data.examples import ExampleSource

from ..timing import median_time, spell


def page(options):
    """Return the page."""
    ends = {}
    with tempfile.TemporaryDirectory() as folder:
        pat.train(
            folder, rounds=3, progress=lambda update: ends.setdefault(len(update.losses), time.perf_counter())
        )
    recipe = pat.RECIPES["fine-tune"][""]
    making = median_time(ExampleSource(recipe).training, 3, 0)
    round_ = (ends[3] - ends[1]) / 2
    return [
        "# Speed of training",
        f'On the {pat.device_name()}, a round of "fine-tune" takes {spell(round_)} '
        f"for {recipe.examples * recipe.passes} images. "
        f"Making its examples takes {spell(making)} of that, or {making / round_:.0%}.",
    ]
