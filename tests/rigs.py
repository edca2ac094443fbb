"""Seeded scans from rigs with faults, by a forward model that shares no code with the product.

A sheet, drawn three times finer than the image, sends spherical waves to flat elements with a ringing
response, uneven gains and noise.
"""

from typing import NamedTuple

import numpy as np
import scipy

import napari_patsr as pat

RATE = 40e6
SPEED = 1500.0
FINER = 3
ZERO = 64  # the sample of an impulse response at which time is 0
LAYOUTS = ("line", "arc", "half ring", "sparse ring", "ring")
IRREGULAR = "irregular"  # a further layout
OBJECTS = ("vessels", "tissue", "discs")
LARGE_DISCS = "large discs"  # a further kind, of which a transducer passes only the edges
POINTS = "points"
BANDS = ("ringing", "wide", "narrow", "gaussian", "two lobes")


class Case(NamedTuple):
    scan: pat.Scan  # bare: it says nothing of its transducer or its waves
    truth: pat.Image
    impulse_response: np.ndarray
    width: float

    def stated(self):
        probe = pat.Transducer.measured(
            self.impulse_response, sampling_rate=RATE, zero=ZERO, width=self.width
        )
        return pat.calibrate(self.scan, transducer=probe)


def detectors_for(layout, side, rng):
    """The detectors round a field `side` wide, their normals, their width and the field's centre."""
    scale = side / 16e-3
    if layout == "line":
        pitch = rng.uniform(0.2e-3, 0.33e-3)
        line = pat.Line(pitch, round(112 * scale))
        return line, 0.85 * pitch, (0, side * rng.uniform(0.55, 0.7))
    if layout == IRREGULAR:
        angles = np.sort(rng.uniform(0, rng.uniform(3, 6), round(72 * scale))) + rng.uniform(0, 6)
        outward = np.column_stack([np.cos(angles), np.sin(angles)])
        positions = outward * side * rng.uniform(1.5, 2.2, (len(angles), 1))
        return pat.Detectors(positions, normals=-outward), rng.uniform(0.2e-3, 0.6e-3), (0, 0)
    count, span = {"arc": (160, 140), "half ring": (64, 180), "sparse ring": (32, 360), "ring": (192, 360)}[
        layout
    ]
    ring = pat.Ring(side * rng.uniform(1.6, 2.6), round(count * scale), rng.uniform(0, 360), span)
    return ring, rng.uniform(0.2e-3, 0.6e-3), (0, 0)


def response_for(band, centre, rng):
    """An impulse response whose envelope peaks at `ZERO`."""
    frequencies = np.fft.rfftfreq(1024, 1 / RATE)

    def butterworth(order, middle, ratio):
        sections = scipy.signal.butter(order, [middle / ratio, middle * ratio], "band", fs=RATE, output="sos")
        return scipy.signal.sosfreqz(sections, frequencies, fs=RATE)[1]

    if band == "gaussian":
        gain = np.exp2(-4 * ((frequencies / centre - 1) / rng.uniform(0.6, 1)) ** 2)
    elif band == "two lobes":
        gain = butterworth(2, 0.6 * centre, 1.35) - butterworth(2, 1.4 * centre, 1.25)
    else:
        order, ratios = {"ringing": (2, (1.35, 1.7)), "wide": (1, (1.6, 2.4)), "narrow": (3, (1.25, 1.4))}[
            band
        ]
        gain = butterworth(order, centre, rng.uniform(*ratios))
    response = np.roll(np.fft.irfft(gain), 256)
    start = np.abs(scipy.signal.hilbert(response)).argmax() - ZERO
    return rng.choice([-1, 1]) * response[start : start + 192]


def source_for(kind, pixels, rng):
    """A lopsided object on `pixels` squared."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, pixels)] * 2)

    def smooth(size):
        noise = scipy.ndimage.gaussian_filter(rng.standard_normal((48, 48)), size * 24, mode="wrap")
        return scipy.ndimage.zoom(noise / noise.std(), pixels / 48, order=3)

    if kind == LARGE_DISCS:
        discs = rng.uniform([-0.3, -0.3, 0.25, 0.3], [0.3, 0.3, 0.65, 1], (rng.integers(1, 3), 4))
        return np.max([level * (np.hypot(x - u, y - v) < r) for u, v, r, level in discs], axis=0)
    if kind == POINTS:
        source = np.zeros((pixels, pixels))
        rows, columns = rng.integers(pixels // 5, pixels * 4 // 5, (2, rng.integers(1, 12)))
        source[rows, columns] = rng.uniform(0.3, 1, len(rows))
        source = scipy.ndimage.gaussian_filter(source, rng.uniform(0.4, 1) * FINER)
        return source / source.max()
    if kind == "discs":
        discs = rng.uniform([-0.55, -0.55, 0.02, 0.3], [0.55, 0.55, 0.25, 1], (rng.integers(1, 7), 4))
        return np.max([level * (np.hypot(x - u, y - v) < r) for u, v, r, level in discs], axis=0)
    grid = pat.Grid((pixels, pixels), 21e-3 / pixels)
    vessels = pat.phantom("vasculature", int(rng.integers(10**6)), grid=grid).data
    vessels = np.maximum(
        0.6 * vessels, (abs(smooth(0.15)) < 0.04) * (smooth(0.3) > 0.2) * (np.hypot(x, y) < 0.85)
    )
    if kind == "vessels":
        return vessels * (1 + 0.2 * smooth(0.3)).clip(0.3)
    depth = 0.75 + 0.05 * smooth(0.4) - np.hypot(x, y * rng.uniform(1, 1.25))
    tissue = 0.15 + 0.12 * (smooth(0.12) > 0.5) + 0.02 * smooth(0.02) + 0.3 * (depth < 0.025) + vessels
    return (depth > 0) * tissue.clip(0) * np.exp(-depth.clip(0) / rng.uniform(0.3, 1))


def signals_of(source, grid, detectors, width, response):
    """p = ∂/∂t Σ δ(t − r / c) / r over the sheet and each element's face, through the `response`."""
    rows, columns = np.nonzero(source)
    x, y, values = grid.x[columns], grid.y[rows], source[rows, columns]
    samples = int(grid.distances(detectors.positions)[1] / SPEED * RATE) + 100
    bins = 4 * samples
    face = (np.arange(5) - 2) / 5 * width
    histograms = np.zeros((len(detectors.positions), bins))
    for histogram, position, (normal_x, normal_y) in zip(
        histograms, detectors.positions, detectors.normals, strict=True
    ):
        for along in face:
            away = np.hypot(x - position[0] - along * normal_y, y - position[1] + along * normal_x)
            histogram += np.bincount(np.rint(away / SPEED * RATE * 4).astype(int), values / away, bins)[:bins]
    frequencies = np.fft.rfftfreq(2 * samples)
    gain = 1j * frequencies * np.fft.rfft(response, 2 * samples) * np.exp(2j * np.pi * frequencies * ZERO)
    return np.fft.irfft(np.fft.rfft(histograms, 2 * bins)[:, : samples + 1] * gain)[:, :samples]


def case(layout, kind, band, seed, pixels=160, snr=None):
    kinds = (*OBJECTS, LARGE_DISCS, POINTS)
    layouts = (*LAYOUTS, IRREGULAR)
    rng = np.random.default_rng([seed, layouts.index(layout), kinds.index(kind), BANDS.index(band)])
    size = 0.1e-3
    detectors, width, centre = detectors_for(layout, pixels * size, rng)
    response = response_for(band, rng.uniform(2e6, 4.5e6), rng)
    source = source_for(kind, pixels * FINER, rng)
    signals = signals_of(source, pat.Grid(source.shape, size / FINER, centre), detectors, width, response)
    signals *= 1 + 0.05 * rng.standard_normal((len(signals), 1))
    snr = rng.uniform(22, 38) if snr is None else snr
    signals += signals.std() * 10 ** (-snr / 20) * rng.standard_normal(signals.shape)
    truth = source.reshape(pixels, FINER, pixels, FINER).mean(axis=(1, 3))
    scan = pat.Scan(signals.astype(np.float32), detectors, RATE, SPEED)
    return Case(scan, pat.Image(truth, pat.Grid(truth.shape, size, centre)), response, width)
