import dataclasses

import numpy as np
import pytest
from helpers import bare, error, peak

import napari_patsr as pat
from napari_patsr.kernels.device import CPU
from napari_patsr.reconstruction.direct.abel import abel_filter

BRIGHTEST = (2.1e-3, -1.2e-3)


def test_fbp_of_k_wave_gives_the_source_with_its_amplitude(kwave):
    scan, _, smoothed = kwave("ring_vessels")
    assert error(pat.reconstruct(scan, grid=smoothed.grid, method="fbp").data, smoothed.data) < 0.03
    assert pat.compare(pat.reconstruct(scan, grid=smoothed.grid), smoothed).correlation > 0.999


@pytest.mark.parametrize("method", ["das", "ubp"])
def test_the_sum_is_the_stated_one_with_sub_sample_delays(method, rng):
    ring, grid = pat.Ring(10e-3, 12, 20, -300), pat.Grid((9, 14), 0.7e-3, (1e-3, 0))
    scan = pat.Scan(rng.standard_normal((12, 200)), ring, 25e6, 1480, time_offset=1.03e-6)
    traces = scan.signals - (method == "ubp") * scan.times * np.gradient(scan.signals, scan.times, axis=1)
    times, expected = 1.03e-6 + np.arange(-1, 201) / 25e6, 0
    for (x, y), trace in zip(ring.positions, traces, strict=True):
        dx, dy = x - grid.x, y - grid.y[:, None]
        share = (x * dx + y * dy) / (dx**2 + dy**2) / 12
        expected = expected + 2 * share * np.interp(np.hypot(dx, dy) / 1480, times, np.pad(trace, 1))
    assert error(pat.reconstruct(scan, grid=grid, method=method).data, expected) < 1e-4


@pytest.mark.parametrize("first", [0, -20.3, 500.5])
def test_the_fast_abel_filter_is_the_dense_one(first, rng):
    signals, travel = rng.standard_normal((3, 900), np.float32), first + np.arange(900)
    radii = travel[travel > 0.5]
    weights = np.diff(np.arccosh(np.maximum(radii[:, None] / radii, 1)), axis=0)
    expected = -(radii**2) * (np.diff(signals[:, travel > 0.5] / radii) @ weights)
    rig = pat.Acquisition(pat.Ring(10e-3, 3), 20e6, time_offset=first / 20e6)
    assert error(abel_filter(signals, rig, CPU)[:, travel > 0.5], expected) < 1e-4


@pytest.mark.parametrize("waves", [2, 3])
@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    "detectors", [pat.Ring(12e-3, 128), pat.Ring(12e-3, 128, 70, -250), pat.Line(0.2e-3, 128, (0, -5e-3))]
)
def test_with_defaults_absorbers_are_bright_and_in_place(blobs, detectors, waves, known):
    scan = pat.simulate(blobs, detectors, samples=900, waves=waves, snr=30, seed=0)
    image = pat.reconstruct(scan if known else bare(scan), grid=blobs.grid)
    assert peak(image) == pytest.approx(BRIGHTEST, abs=0.16e-3)
    assert image.data.max() > -2 * image.data.min()
    assert peak(pat.reconstruct(scan)) == pytest.approx(BRIGHTEST, abs=0.16e-3)


def test_amplitude_depends_on_neither_the_grid_nor_the_detectors_order_or_spacing(blobs, rng):
    spot = pat.Grid((1, 1), 1e-4, BRIGHTEST)
    angles = rng.permutation(np.linspace(0, 1, 200, endpoint=False) ** 1.4 * 2 * np.pi)
    uneven = pat.Detectors(np.column_stack([12e-3 * np.cos(angles), 10e-3 * np.sin(angles)]))
    for detectors in (pat.Ring(12e-3, 128), uneven):
        scan = pat.simulate(blobs, detectors, samples=1500)
        for grid in (spot, pat.Grid((65, 33), 3e-5, BRIGHTEST)):
            assert pat.reconstruct(scan, grid=grid, method="fbp").data.max() == pytest.approx(0.86, abs=0.02)


@pytest.mark.parametrize("method", ["auto", "das", "ubp", "fbp"])
def test_a_stack_keeps_its_axes_and_relative_amplitudes(small_scan, blobs, method):
    gains = np.arange(12.0).reshape(4, 3, 1, 1)
    stack = dataclasses.replace(
        bare(small_scan), signals=gains * small_scan.signals, axes=("frame", "wavelength")
    )
    image = pat.reconstruct(stack, grid=blobs.grid, method=method)
    assert image.axes == stack.axes
    assert error(image.data, gains * image.data[0, 1]) < 1e-4


def test_a_backprojector_gives_what_reconstruct_does(small_scan, blobs):
    moved = pat.reconstruct(pat.calibrate(small_scan, radius=12.4e-3), grid=blobs.grid)
    assert np.array_equal(pat.Backprojector(small_scan, grid=blobs.grid).image(12.4e-3).data, moved.data)


def test_long_work_reports_progress_and_gives_the_same(small_scan, blobs, monkeypatch):
    from napari_patsr.kernels import device

    expected = pat.reconstruct(small_scan, grid=blobs.grid, device="cpu")
    monkeypatch.setattr(device, "CPU", dataclasses.replace(CPU, batch_pairs=10**5))
    seen = []
    assert (
        error(
            pat.reconstruct(small_scan, grid=blobs.grid, device="cpu", progress=seen.append).data,
            expected.data,
        )
        < 1e-5
    )
    assert seen == sorted(seen)
    assert len(seen) > 2
    assert seen[-1] == 1


@pytest.mark.parametrize("method", ["auto", "das"])
def test_refusals(small_scan, method):
    def refused(words, scan=small_scan, **options):
        with pytest.raises(pat.PatsrError, match=words):
            pat.reconstruct(scan, method=method, **options)

    spoilt = small_scan.signals.copy()
    spoilt[5, 7] = np.nan
    refused("1 NaN.*row 5, column 7", bare(small_scan, spoilt))
    refused("flat", bare(small_scan, np.arange(128.0)[:, None] * np.ones(640)))
    refused("reaches no pixel", pat.calibrate(small_scan, radius=0.1))
    refused("reaches no pixel", pat.calibrate(small_scan, time_offset=1e-4))
    refused("too large", grid=pat.Grid((10**6, 10**6), 1e-6))
    refused(
        "too large",
        bare(small_scan, np.broadcast_to(small_scan.signals, (10**5, 128, 640))),
        grid=pat.Grid((4096, 4096), 1e-6),
    )
    refused("no device", device="gpu")


@pytest.mark.parametrize("shape", [(20, 20), (21, 21), (9, 14)])
@pytest.mark.parametrize(
    "ring",
    [
        (16, 0, 360),
        (12, 15, -360),
        (12, 7, 360),
        (6, 0, 360),
        (7, 90, 360),
        (9, -30, 270),
        (8, 0, 720),
        (1, 0, 360),
    ],
)
def test_using_a_rings_symmetry_changes_nothing(ring, shape, rng):
    ring, grid = pat.Ring(10e-3, *ring), pat.Grid(shape, 5e-4)
    signals = rng.standard_normal((ring.count, 300))
    alone, stacked = (
        pat.reconstruct(pat.Scan(s, ring, 25e6), grid=grid, method="das").data
        for s in (signals, [signals] * 2)
    )
    assert error(alone, stacked[0]) < 1e-4
