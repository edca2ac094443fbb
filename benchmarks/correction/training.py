"""How soon training shows progress, and how well it keeps to a time limit."""

import tempfile
import time

import napari_patsr as pat

from ..timing import spell
from .common import table

MINUTES = 1


def page(options):
    """Return the page."""
    truth = pat.phantom("vasculature", options.first_seed, grid=pat.Grid((256, 256), 0.1e-3))
    ring = pat.Ring(40e-3, 256)
    made = pat.simulate(truth, ring, sampling_rate=40e6, transducer=pat.Transducer(3e6), snr=30, seed=0)
    scan = pat.Scan(made.signals, ring, made.sampling_rate)
    moments = {}

    def note(update):
        seconds = time.perf_counter() - called
        moments.setdefault("The first progress", seconds)
        if not update.message:
            moments.setdefault("The first step of training", seconds)

    with tempfile.TemporaryDirectory() as folder:
        called = time.perf_counter()
        pat.train(folder, scans=[scan], grid=truth.grid, minutes=MINUTES, separate=True, progress=note)
        moments["The end"] = time.perf_counter() - called
    return [
        "# Speed of training",
        f"`pat.train(scans=[scan], minutes={MINUTES}, separate=True)`, as the widget calls it, for a "
        f"bare scan by {ring.count} detectors and a field of 256² pixels, on the {pat.device_name()}.",
        table(["Moment", "After the call"], [[name, spell(seconds)] for name, seconds in moments.items()]),
    ]
