"""The verdicts of default correction, on scans whose rigs are faulty or wrongly described."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

import napari_patsr as pat

from .common import table
from .scans import drawn

SCANS = 209  # with 11 faults, 19 of each
GOOD = 0.9
BAD = 0.8


def with_signals(scan, signals):
    """Return the same rig with other `signals`."""
    return replace(scan, signals=signals.astype(np.float32))


def moved(scan, positions):
    """Return the same signals, said to be from other `positions`."""
    normals = None if scan.detectors.circle or scan.detectors.line else scan.detectors.normals
    return pat.Scan(scan.signals, pat.Detectors(positions, normals=normals), scan.sampling_rate)


def either_way(rng, low, high):
    """Return a number of either sign."""
    return rng.choice((-1, 1)) * rng.uniform(low, high)


def wrong_span(scan, rng):
    """State a span, or a line's pitch, that is 1 to 6 % off."""
    share = 1 + either_way(rng, 0.01, 0.06)
    places = scan.detectors.positions @ (1, 1j)
    if scan.detectors.line:
        return moved(scan, scan.detectors.positions * (share, 1))
    angles = np.unwrap(np.angle(places))
    places = np.abs(places) * np.exp(1j * (angles[0] + (angles - angles[0]) * share))
    return moved(scan, np.column_stack([places.real, places.imag]))


def wrong_speed(scan, rng):
    """State a sound speed that is 0.5 to 4 % off."""
    return pat.calibrate(scan, sound_speed=scan.sound_speed * (1 + either_way(rng, 0.005, 0.04)))


def delay(scan, rng):
    """State a trigger that is 3 to 30 samples off."""
    return pat.calibrate(scan, time_offset=either_way(rng, 3, 30) / scan.sampling_rate)


def jitter(scan, rng):
    """Delay each trace, with a deviation of 0.5 to 4 samples."""
    shifts = rng.normal(0, rng.uniform(0.5, 4), (len(scan.signals), 1))
    turns = np.exp(2j * np.pi * shifts * np.fft.rfftfreq(scan.samples))
    return with_signals(scan, np.fft.irfft(np.fft.rfft(scan.signals) * turns, scan.samples))


def swapped_channels(scan, rng):
    """Exchange two runs of channels."""
    run = max(int(len(scan.signals) * rng.uniform(0.05, 0.25)), 1)
    order = np.arange(len(scan.signals))
    first = rng.integers(len(order) - 2 * run)
    order[first : first + 2 * run] = np.roll(order[first : first + 2 * run], run)
    return with_signals(scan, scan.signals[order])


def inverted_channels(scan, rng):
    """Invert up to a fifth of the channels."""
    is_inverted = rng.random((len(scan.signals), 1)) < rng.uniform(0.03, 0.2)
    return with_signals(scan, np.where(is_inverted, -scan.signals, scan.signals))


def saturation(scan, rng):
    """Clip at 10 to 50 % of the peak."""
    limit = rng.uniform(0.1, 0.5) * np.abs(scan.signals).max()
    return with_signals(scan, scan.signals.clip(-limit, limit))


def echo(scan, rng):
    """Add a later copy of each trace, 20 to 60 % as strong."""
    late = np.roll(scan.signals, rng.integers(30, 150), axis=1)
    return with_signals(scan, scan.signals + either_way(rng, 0.2, 0.6) * late)


def noise(scan, rng):
    """Add noise, for an SNR of −5 to 10 dB."""
    level = scan.signals.std() * 10 ** (-rng.uniform(-5, 10) / 20)
    return with_signals(scan, scan.signals + level * rng.standard_normal(scan.signals.shape))


def pickup(scan, rng):
    """Add a burst to every channel at once, and an offset to each."""
    times = np.arange(scan.samples) - rng.integers(scan.samples)
    burst = np.cos(times * rng.uniform(0.3, 1)) * np.exp(-((times / 12) ** 2))
    return with_signals(
        scan, scan.signals + np.abs(scan.signals).max() * (burst + rng.normal(0, 0.2, (len(scan.signals), 1)))
    )


def uneven_gains(scan, rng):
    """Vary the gains, with a deviation of 15 to 40 %."""
    return with_signals(
        scan, scan.signals * np.exp(rng.normal(0, rng.uniform(0.15, 0.4), (len(scan.signals), 1)))
    )


FAULTS = (
    *(wrong_span, wrong_speed, delay, jitter, swapped_channels, inverted_channels),
    *(saturation, echo, noise, pickup, uneven_gains),
)


def faulty(seed):
    """Return a fault, a scan with it, and the truth."""
    fault = FAULTS[seed % len(FAULTS)]
    scan, truth, *_ = drawn(seed)
    return fault, fault(scan, np.random.default_rng([seed, 1])), truth


def page(options):
    """Return the page."""
    counts = defaultdict(lambda: np.zeros(6, int))
    for seed in range(options.first_seed + 1000, options.first_seed + 1000 + SCANS):
        fault, scan, truth = faulty(seed)
        image = pat.correct(scan, grid=truth.grid)
        score = pat.compare(image, truth).correlation
        passed = image.report.verdict == "consistent"
        is_wrong = is_worse = passed and score < BAD
        if is_wrong:
            physical = pat.reconstruct(scan, grid=truth.grid, method="model-based")
            is_worse = pat.compare(physical, truth).correlation > score
        is_good = score > GOOD and image.report.verdict != "physical"
        for name in (fault.__doc__.removesuffix("."), "All"):
            counts[name] += 1, passed, is_wrong, is_worse, is_good, is_good and passed
    header = ["Fault", "Scans", "Consistent", f"Of those, under {BAD}", "And model-based is better"]
    rows = [[name, *counts[name]] for name in sorted(counts, key="All".__eq__)]
    return [
        "# Faulty rigs",
        "Scans like those of [the unseen rigs](unseen_rigs.md), each with a fault that `correct` is not told "
        f"of. A good answer is the network's, and correlates over {GOOD}. A wrong speed or delay can "
        "move an image without blurring it, which lowers its correlation and which no check can see.",
        table([*header, "Good", "Of those, consistent"], rows),
    ]
