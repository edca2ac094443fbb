"""How often default correction's focus mends or names a wrong span, and leaves a right one alone."""

import sys
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from timing import median_time, row, spell

import napari_patsr as pat
from napari_patsr.calibration.autofocus import best_focus
from napari_patsr.calibration.span_search import propose_span

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import rigs

SEED = 2  # the constants were set on 0
OUTCOMES = ("Mended", "Named", "Refused", "Passed")


def in_noise(signals, snr):
    """Return traces with more noise, each its own."""
    noise = np.random.default_rng(SEED).standard_normal(signals.shape)
    return signals + signals.std() * 10 ** (-snr / 20) * noise


def variants(signals):
    """Yield a name, some of a whole turn's traces, their stated span, and their true one."""
    count = len(signals)
    step = 360 / count
    short = round(350 / step)
    arc = round(270 / step)
    yield "Right", signals, 360, 360
    yield "Right, 270°", signals[:arc], arc * step, arc * step
    yield "Right, half the angles at 0 dB", in_noise(signals[::2], 0), 360, 360
    yield "Right, a quarter of the angles", signals[::4], 360, 360
    yield "370° for 360°", signals, 370, 360
    yield "360° for 350°", signals[:short], 360, short * step
    yield (
        "The last angle repeats the first",
        in_noise(signals[np.arange(count + 1) % count], 20),
        360,
        360 + step,
    )
    yield "262° for 270°", signals[:arc], 262, arc * step


def outcome(scan):
    """Return what became of a scan's span, and the span that it then has."""
    try:
        focus = best_focus(scan)
    except pat.PatsrError:
        return "Refused", None
    if focus and focus.span:
        return "Mended", focus.span
    return "Named" if focus and focus.doubts else "Passed", None


counts, errors = {}, {}
for kind, band in product((*rigs.OBJECTS, rigs.LARGE_DISCS, rigs.POINTS), ("ringing", "wide")):
    whole = rigs.case("ring", kind, band, SEED, pixels=120).scan  # 144 angles
    for name, signals, stated, true in variants(whole.signals):
        ring = pat.Ring(1.1 * whole.detectors.radius, span=stated)
        result, span = outcome(pat.Scan(signals, ring, rigs.RATE))
        counts.setdefault(name, Counter())[result] += 1
        errors.setdefault(name, []).extend([abs(span - true)] if span else [])

row("Span, of 10 scans", *OUTCOMES, "Worst mended")
row(*["---"] * 6)
for name, count in counts.items():
    row(name, *(count[one] for one in OUTCOMES), f"{max(errors[name]):.1f}° off" if errors[name] else "")

scan = pat.simulate(
    pat.phantom("vasculature"), pat.Ring(40e-3, 256), samples=2000, transducer=pat.Transducer(2.25e6), snr=30
)
seconds = median_time(lambda _: propose_span(scan.signals, scan))
print(f"\nChecking a right span takes {spell(seconds)} for 256 detectors and 2,000 samples.")
