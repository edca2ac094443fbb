"""The time, memory and correlation of "model-based", of `correct` and of PATATO's model-based method.

    python benchmarks/model_based.py [--patato PYTHON] [--pixels 256] [--detectors 256]

The scan is of tissue, from the forward model in tests/rigs.py, which shares no code with either. Each row is
a process of its own. At the default size, PATATO needs a minute or more and several gigabytes.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from functools import partial

import numpy as np
from timing import HERE, ask_peer, median_time, peak_memory, row, spell

import napari_patsr as pat

sys.path.append(str(HERE.parent / "tests"))
import rigs

PIXEL = 0.1e-3
WIDTH = 0.5e-3
FINER = 2  # than the image, the source is drawn
RADIUS = 1.6  # times the field's side
SNR = 30
FRAMES = 8


def make_case(pixels, detectors):
    """Store a scan, its rig and its source in the current folder."""
    rng = np.random.default_rng(1)
    ring = pat.Ring(RADIUS * pixels * PIXEL, detectors)
    response = rigs.response_for("ringing", 4e6, rng)
    source = rigs.source_for("tissue", pixels * FINER, rng)
    signals = rigs.signals_of(source, pat.Grid(source.shape, PIXEL / FINER), ring, WIDTH, response)
    signals /= signals.std()
    np.savez(
        "case.npz",
        signals=(signals + rng.normal(0, 10 ** (-SNR / 20), signals.shape)).astype(np.float32),
        truth=source.reshape(pixels, FINER, pixels, FINER).mean(axis=(1, 3)),
        positions=ring.positions,
        sampling_rate=rigs.RATE,
        pixels=pixels,
        pixel_size=PIXEL,
        response=response,
        zero=rigs.ZERO,
    )


def run_job(job):
    """Reconstruct the stored case, store the image, and print the seconds and the peak memory."""
    case = np.load("case.npz")
    signals = case["signals"]
    if "stack" in job:
        signals = signals + np.random.default_rng(0).normal(0, 0.01, (FRAMES, *signals.shape))
    probe = None if "bare" in job else pat.Transducer.measured(case["response"], rigs.RATE, rigs.ZERO, WIDTH)
    image_of = pat.correct if "correct" in job else partial(pat.reconstruct, method="model-based")
    grid = pat.Grid(case["truth"].shape, PIXEL)
    images = []

    def work(i):
        # Another sound speed each time, so that nothing is kept from the last call.
        scan = pat.Scan(
            signals, pat.Detectors(case["positions"]), rigs.RATE, 1500 + i * 1e-3, transducer=probe
        )
        images[:] = [image_of(scan, grid=grid, device="cpu").data]

    signals = signals.astype(np.float32)
    seconds = median_time(work, 1 if "stack" in job or job == "large" else options.repeats, 1)
    np.save("image.npy", images[0].reshape(-1, *grid.shape)[-1])
    print(json.dumps({"seconds": seconds, "memory": peak_memory()}))


def report(name, found, first):
    """Print the row of the job that has just run, beside the `first` one's."""
    truth = np.load("case.npz")["truth"]
    correlation = np.corrcoef(np.load("image.npy").ravel(), truth.ravel())[0, 1]
    ratio = found["seconds"] / first["seconds"]
    row(
        name,
        spell(found["seconds"]),
        f"{ratio:.3g}",
        f"{found['memory'] / 1e6:,.0f} MB",
        f"{correlation:.3f}",
    )


def ours(job):
    """Run a job in a process of its own."""
    return ask_peer(sys.executable, "model_based.py", "--job", job, "--repeats", options.repeats)


def further_frame(stack, single):
    """Return a `stack`'s figures with the time that each frame adds to a `single` one's."""
    return stack | {"seconds": (stack["seconds"] - single["seconds"]) / (FRAMES - 1)}


def table():
    """Print every row."""
    pixels = options.pixels
    row(f"{options.detectors} detectors to {pixels}²", "Time", "Over the first", "Peak memory", "Correlation")
    row(*["---"] * 5)
    make_case(pixels, options.detectors)
    first = ours("stated")
    report("Response and width stated", first, first)
    report("Bare signals, with calibration", ours("bare"), first)
    report(f"Stated, each further frame of {FRAMES}", further_frame(ours("stack"), first), first)
    report("`correct`, stated", ours("correct"), first)
    corrected = ours("correct bare")
    report("`correct`, bare, with focus, calibration and check", corrected, first)
    stack = further_frame(ours("correct bare stack"), corrected)
    report(f"`correct`, bare, each further frame of {FRAMES}", stack, first)
    if options.patato:
        found = ask_peer(options.patato, "peer_patato.py", "least_squares")
        report("PATATO with the response: Tikhonov, 50 steps", found, first)
    if options.patato and options.patato_tv:
        found = ask_peer(options.patato, "peer_patato.py", "calibrated_tv")
        report("PATATO with the response: total variation, 10 × 5 steps", found, first)
    make_case(2 * pixels, options.detectors)
    report(f"Stated, to {2 * pixels}²", ours("large"), first)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--patato", metavar="PYTHON", help="One that has patato 0.7; without it, its rows are left out"
)
parser.add_argument("--patato-tv", action="store_true", help="Its total variation too: a minute at 64 to 64²")
parser.add_argument("--pixels", type=int, default=256)
parser.add_argument("--detectors", type=int, default=256)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--job", help=argparse.SUPPRESS)
options = parser.parse_args()
if options.job:
    run_job(options.job)
else:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table()
