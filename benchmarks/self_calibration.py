"""How well a bare scan calibrates its own operator.

It scores the estimated response on seeded scans of many rigs, objects and bands. The estimate was tuned on
the seeds 0, 2, 5 and 6.
"""

import argparse
import itertools
import sys
from collections import defaultdict

import numpy as np
from timing import HERE, row

import napari_patsr as pat

sys.path.insert(0, str(HERE.parent / "tests"))
import rigs

KINDS = (*rigs.OBJECTS, rigs.LARGE_DISCS, rigs.POINTS)


def simulated():
    """Print a row for each layout, object and band."""
    frequencies = np.linspace(0, 10e6, 200)
    results = defaultdict(list)
    for *names, seed in itertools.product(rigs.LAYOUTS, KINDS, rigs.BANDS, options.seeds):
        case = rigs.case(*names, seed, options.pixels)
        estimate = pat.estimate_transducer(case.scan)
        found, true = (one.response(frequencies) for one in (estimate, case.stated().transducer))
        likeness = np.vdot(found, true).real / np.linalg.norm(found) / np.linalg.norm(true)
        image = pat.reconstruct(
            pat.calibrate(case.scan, transducer=estimate), grid=case.truth.grid, method="model-based"
        )
        for name in (*names, "all"):
            results[name].append((likeness, pat.compare(image, case.truth).correlation))
    row(
        "Scans",
        "Number",
        "Right polarity",
        "Pulse: median correlation",
        "Image: median correlation",
        "Lowest",
    )
    row(*["---"] * 6)
    for name in (*rigs.LAYOUTS, *KINDS, *rigs.BANDS, "all"):
        pulses, images = np.transpose(results[name])
        figures = (f"{value:.2f}" for value in (np.median(pulses), np.median(images), images.min()))
        row(name.capitalize(), len(pulses), np.count_nonzero(pulses > 0), *figures)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, nargs="+", default=[7, 8], help="Each gives 125 scans")
parser.add_argument("--pixels", type=int, default=112, help="Of 0.1 mm across an object; rigs scale with it")
options = parser.parse_args()
simulated()
