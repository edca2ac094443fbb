"""Default correction beside "model-based", on rigs and objects that neither was tuned on."""

from collections import defaultdict

import numpy as np

import napari_patsr as pat

from .common import gallery, table
from .scans import KINDS, LAYOUTS, PIXELS, drawn, squared_error

RIGS = 100
SPENT = 100  # seeds, whose scans showed a fault of refocusing, and so set its remedy
SHOWN = 6


def page(options):
    """Return the page."""
    results = defaultdict(list)
    pictures = {}
    first = options.first_seed + SPENT
    for seed in range(first, first + RIGS):
        scan, truth, layout, kind, _ = drawn(seed)
        images = [
            pat.reconstruct(scan, grid=truth.grid, method="model-based"),
            pat.correct(scan, grid=truth.grid),
        ]
        errors = [squared_error(image, truth) for image in images]
        correlations = [pat.compare(image, truth).correlation for image in images]
        for name in (layout, kind, "all"):
            results[name].append([*errors, *correlations, images[1].report.verdict == "physical"])
        if len(pictures) < SHOWN:
            pictures[f"{layout}, {kind}"] = [truth, pat.reconstruct(scan, grid=truth.grid), *images]
    rows = []
    for name in (*LAYOUTS, *KINDS, "all"):
        physical, learned, *correlations, withheld = np.transpose(results[name])
        gains = 10 * np.log10(physical / learned)
        rows.append(
            [
                name.capitalize(),
                len(gains),
                *(f"{np.median(values):.3f}" for values in correlations),
                f"{learned.mean() / physical.mean():.2f}",
                f"{gains.mean():+.1f}",
                f"{gains.min():+.1f}",
                np.count_nonzero(gains < -1),
                int(withheld.sum()),
            ]
        )
    header = ["Scans", "Number", "Model-based", "Default", "Mean error, over model-based's"]
    return [
        "# Unseen rigs",
        f"Bare signals to {PIXELS}² pixels from the forward model of `tests/rigs.py`, with five kinds of "
        "response, centred at 0.4 to 54 MHz, and 22 to 38 dB SNR. A quarter have dead channels. The methods' "
        "columns are median correlations. Errors are squared, after a fitted gain, and over the truth's "
        "energy.",
        table([*header, "Mean gain (dB)", "Least gain", "Over 1 dB worse", "Withheld"], rows),
        gallery(
            options.output / "unseen-rigs.png",
            ["Truth", "Back-projection", "Model-based", "Default"],
            pictures,
        ),
    ]
