"""How well the check tells wrong predictions from right ones."""

import numpy as np

import napari_patsr as pat

from .common import FAMILIES, GRID, scanned, table
from .default import graded_disc, lettering

# Specialists on the wrong family, and radii past the training range, supply the wrong predictions.
MODELS = ("unetc+dunet", "dunet", "focused", *(pat.models()["unetc+dunet"] / family for family in FAMILIES))


def trials(options):
    """Yield scans and models, with each unchecked prediction's correlation with the truth."""
    rng = np.random.default_rng(options.first_seed)
    for i in range(options.objects):
        for truth in (
            *(pat.phantom(family, options.first_seed + i) for family in FAMILIES),
            lettering(rng),
            graded_disc(rng),
        ):
            for model in rng.choice(len(MODELS), 3, replace=False):
                scan = scanned(truth, rng.uniform(-0.2, 0.2), rng)
                how = {"model": MODELS[model], "grid": GRID, "refocus": bool(rng.random() < 0.3)}
                yield scan, how, pat.compare(pat.correct(scan, **how, check=False), truth).correlation


def page(options):
    """Return the page."""
    outcomes = []
    for scan, how, correlation in trials(options):
        try:
            outcomes.append((correlation, pat.correct(scan, **how).report.verdict == "consistent"))
        except pat.PatsrError:
            outcomes.append((correlation, False))
    correlations, passed = np.array(outcomes).T
    bands = {
        "under 0.6": (-1, 0.6),
        "0.6 to 0.8": (0.6, 0.8),
        "0.8 to 0.9": (0.8, 0.9),
        "over 0.9": (0.9, 1.1),
    }
    chosen = {
        name: passed[(correlations >= low) & (correlations < high)] for name, (low, high) in bands.items()
    }
    return [
        "# The check",
        "Every shipped network, specialists included, on unseen objects of all five kinds, with "
        "radius errors to "
        "±20 %, refocused in three cases out of ten.",
        table(
            ["Correlation with the truth", "Predictions", "Passed", "Stopped"],
            [[name, len(p), f"{p.mean():.1%}", f"{1 - p.mean():.1%}"] for name, p in chosen.items()],
        ),
    ]
