"""Accuracy against k-Wave, known radii and measured scans."""

import itertools

import numpy as np
from timing import DATA, row

import napari_patsr as pat


def percent(found, expected):
    """Return the relative L2 error."""
    return f"{100 * np.linalg.norm(found - expected) / np.linalg.norm(expected):.2f} %"


row("Check", "Result")
row("---", "---")
for name in ("line_vessels", "ring_vessels"):
    stored = np.load(DATA / "kwave" / f"{name}.npz")
    grid, signals = pat.Grid(stored["p0"].shape, 1e-4), stored["signals"]
    scan = pat.simulate(
        pat.Image(stored["p0"], grid), pat.Detectors(stored["positions"]), samples=signals.shape[1]
    )
    row(f"`{name}` simulated, against k-Wave", percent(scan.signals, signals))
image = pat.reconstruct(pat.Scan(signals, scan.detectors, 50e6), grid=grid, method="fbp")
row('"fbp" of `ring_vessels`, against its source', percent(image.data, stored["p0_smoothed"]))

rng = np.random.default_rng(1)
for count, span in ((400, 360), (128, 360), (256, 270)):
    misses, refused = [], 0
    for family, waves, band, seed in itertools.product(
        ("two-point", "multi-ellipse", "vasculature"), (2, 3), (None, 2.25e6), range(100, 105)
    ):
        ring = pat.Ring(rng.uniform(40e-3, 46e-3), count, span=span)
        made = pat.simulate(
            pat.phantom(family, seed),
            ring,
            samples=2000,
            waves=waves,
            transducer=pat.Transducer(band),
            snr=10,
            seed=seed,
        )
        try:
            focus = pat.autofocus(
                pat.Scan(made.signals, ring.with_radius(ring.radius * rng.choice((0.8, 1.2))), 50e6)
            )
            misses.append(abs(focus.radius - ring.radius) * 1e6)
        except pat.PatsrError:
            refused += 1
    row(
        f"Autofocus, 60 scans at 10 dB, {count} detectors on {span}°",
        f"median {np.median(misses):.1f} µm, worst {max(misses):.1f} µm, {refused} refused",
    )

for name, radius, span, every in (
    ("three_discs", 43.8, 360, 1),
    ("three_discs", 43.8, 360, 4),
    ("three_discs", 43.8, 360, 8),
    ("letter_t", 49.8, 350, 1),
):
    ring = pat.Ring(radius * 1e-3, span=span)
    signals = pat.read(
        DATA / "measured" / f"circular_{name}.mat", detectors=ring, sampling_rate=50e6
    ).signals[::every]
    found = [
        pat.autofocus(pat.Scan(signals, ring.with_radius(ring.radius * guess), 50e6)).radius * 1e3
        for guess in np.linspace(0.8, 1.2, 9)
    ]
    row(
        f"Autofocus, `circular_{name}` ({radius} mm), {len(signals)} angles",
        f"{min(found):.2f} to {max(found):.2f} mm",
    )
