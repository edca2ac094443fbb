import numpy as np
import pytest
from helpers import error
from scipy import special

import napari_patsr as pat

RING = pat.Ring(12e-3, 16)
TIMING = {"sampling_rate": 50e6, "samples": 700}


@pytest.mark.parametrize("name", ["ring_vessels", "line_vessels"])
def test_k_wave_is_matched_unscaled(kwave, name):
    expected, source, _ = kwave(name)
    scan = pat.simulate(source, expected.detectors, sampling_rate=50e6, samples=expected.samples)
    assert error(scan.signals, expected.signals) < 0.005


def gaussian(sigma, pixel_size):
    grid = pat.Grid((round(10 * sigma / pixel_size) + 1,) * 2, pixel_size)
    return pat.Image(np.exp(-(grid.x**2 + grid.y[:, None] ** 2) / (2 * sigma**2)), grid)


@pytest.mark.parametrize("distance", [0.0, 0.7e-3, 9e-3])
@pytest.mark.parametrize("samples", [200, 2000])
def test_2d_waves_of_a_gaussian_follow_the_hankel_integral(distance, samples):
    sigma, start = 0.5e-3, distance / 1500 / 2
    detector = pat.Detectors([[0.6 * distance, -0.8 * distance]])
    scan = pat.simulate(gaussian(sigma, 1.5e-5), detector, samples=samples, time_offset=start)
    nodes, weights = special.roots_legendre(600)
    k, weights = (nodes + 1) * 4 / sigma, weights * 4 / sigma
    spectrum = sigma**2 * np.exp(-((k * sigma) ** 2) / 2) * special.j0(k * distance) * k * weights
    assert error(scan.signals[0], spectrum @ np.cos(np.outer(k, 1500 * scan.times))) < 0.003


def test_3d_waves_of_a_small_sheet_are_a_derivative_that_falls_as_one_over_r():
    sigma, distance, thickness = 0.2e-3, 30e-3, 5e-5
    scan = pat.simulate(
        gaussian(sigma, 1e-5), pat.Detectors([[distance, 0]]), samples=1200, waves=3, thickness=thickness
    )
    late = 1500 * scan.times - distance
    projection = np.sqrt(2 * np.pi) * sigma * np.exp(-(late**2) / (2 * sigma**2))
    assert error(scan.signals[0], thickness / (4 * np.pi * distance) * -late / sigma**2 * projection) < 0.02


@pytest.mark.parametrize("frequency", [2.25e6, 5e6, 12e6])
def test_a_transducer_hears_square_pixels_through_its_own_band_alone(frequency, rng):
    transducer, coarse = pat.Transducer(frequency), rng.random((5, 6))
    timing = {"sampling_rate": 800e6, "samples": 9600}
    scan = pat.simulate(pat.Image(coarse, pat.Grid((5, 6), 0.16e-3)), RING, transducer=transducer, **timing)
    ideal = pat.simulate(
        pat.Image(np.kron(coarse, np.ones((64, 64))), pat.Grid((320, 384), 2.5e-6)), RING, **timing
    )
    gain = np.exp(-4 * np.log(2) * ((np.fft.rfftfreq(2**15, 1 / 800e6) - frequency) / (0.7 * frequency)) ** 2)
    assert error(scan.signals, np.fft.irfft(np.fft.rfft(ideal.signals, 2**15) * gain)[:, :9600]) < 0.015


def test_a_flat_detector_is_the_mean_over_its_face(blobs):
    flat = pat.simulate(blobs, pat.Ring(12e-3, 4), transducer=pat.Transducer(width=6e-3), **TIMING)
    face = np.column_stack([np.linspace(-3e-3, 3e-3, 401)[1::2], np.full(200, 12e-3)])
    assert (
        error(flat.signals[1], pat.simulate(blobs, pat.Detectors(face), **TIMING).signals.mean(axis=0))
        < 0.002
    )


@pytest.mark.parametrize(
    "detectors", [RING, pat.Line(3e-4, 9), pat.Detectors([[0, 0], [0.03, 0.001], [-0.002, 0.004]])]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"waves": 3, "time_offset": -1e-6},
        {"transducer": pat.Transducer(7e6, width=1e-3), "time_offset": 2e-6},
    ],
)
def test_the_adjoint_is_exact(blobs, detectors, options, rng):
    operator = pat.Operator(blobs.grid, detectors, **TIMING, **options)
    image = rng.standard_normal((3, *blobs.grid.shape))
    signals = operator.forward(image)
    probe = signals + signals.std() * rng.standard_normal(signals.shape)
    assert np.vdot(signals, probe) == pytest.approx(np.vdot(image, operator.adjoint(probe)), rel=1e-5)


def test_sources_add_and_stacks_keep_their_axes(blobs, rng):
    other = rng.random(blobs.grid.shape)
    stack = pat.Image(
        [blobs.data, other, 2 * blobs.data - other], blobs.grid, axes=(pat.Axis("wavelength", (1, 2, 3)),)
    )
    scan = pat.simulate(stack, RING, **TIMING)
    assert scan.axes == stack.axes
    assert error(scan.signals[2], 2 * scan.signals[0] - scan.signals[1]) < 1e-5


def test_the_record_is_a_window_on_one_wave(blobs):
    whole = pat.simulate(blobs, RING, **TIMING).signals
    part = pat.simulate(blobs, RING, sampling_rate=5e6, samples=20, time_offset=4e-6).signals
    assert error(part, whole[:, 200:400:10]) < 0.002


def test_noise_has_the_stated_level_and_repeats(blobs):
    noiseless, first, again, other = (
        pat.simulate(blobs, RING, **TIMING, snr=snr, seed=seed, device="cpu").signals
        for snr, seed in ((None, None), (20, 1), (20, 1), (20, 2))
    )
    assert 20 * np.log10(error(first, noiseless)) == pytest.approx(-20, abs=0.2)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_refusals(blobs):
    with pytest.raises(pat.PatsrError, match="reaches no pixel"):
        pat.simulate(blobs, RING, samples=50)
    with pytest.raises(pat.PatsrError, match="NaN"):
        pat.simulate(pat.Image(blobs.data * np.nan, blobs.grid), RING)
    with pytest.raises(pat.PatsrError, match=r"pat\.Image"):
        pat.simulate(blobs.data, RING)
    with pytest.raises(pat.PatsrError, match="too large"):
        pat.simulate(blobs, pat.Ring(12e-3, 10**6), samples=10**5)
