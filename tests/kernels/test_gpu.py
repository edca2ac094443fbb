"""The public functions give the same on a GPU as on the CPU."""

import dataclasses

import numpy as np
import pytest
from helpers import bare, error

import napari_patsr as pat

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("detectors", [pat.Ring(43.75e-3, 400), pat.Line(1e-4, 128, (0, -11e-3))])
@pytest.mark.parametrize(
    "options", [{}, {"waves": 3, "transducer": pat.Transducer(5e6, width=1e-3), "snr": 30, "seed": 1}]
)
def test_simulation(detectors, options):
    truths = [pat.phantom("vasculature", seed) for seed in range(3)]
    stack = pat.Image(np.stack([truth.data for truth in truths]), truths[0].grid)
    on_cpu, on_gpu = (
        pat.simulate(stack, detectors, device=name, **options).signals for name in ("cpu", "cuda")
    )
    assert isinstance(on_gpu, np.ndarray)
    assert on_gpu.dtype == np.float32
    assert error(on_gpu, on_cpu) < 1e-4


@pytest.mark.parametrize("method", ["auto", "das", "ubp", "fbp"])
@pytest.mark.parametrize("frames", [1, 43])
def test_reconstruction(small_scan, blobs, method, frames, rng):
    scan = bare(small_scan, small_scan.signals * rng.uniform(0.5, 2, (frames, 1, 1)))
    on_cpu, on_gpu = (
        pat.reconstruct(scan, grid=blobs.grid, method=method, device=name) for name in ("cpu", "cuda")
    )
    assert isinstance(on_gpu.data, np.ndarray)
    assert error(on_gpu.data, on_cpu.data) < 1e-4


def test_cleaning(small_scan):
    options = {"band": (1e5, 4e6), "gate": (1e-6, None), "envelope": True, "average": 2}
    on_cpu, on_gpu = (
        pat.clean(bare(small_scan, small_scan.signals + 1), device=name, **options)
        for name in ("cpu", "cuda")
    )
    assert error(on_gpu.signals, on_cpu.signals) < 1e-4


def test_the_adjoint(blobs, rng):
    operator = pat.Operator(blobs.grid, pat.Ring(12e-3, 32), sampling_rate=40e6, samples=500, device="cuda")
    signals = rng.standard_normal((32, 500))
    assert np.vdot(operator.forward(blobs.data), signals) == pytest.approx(
        np.vdot(blobs.data, operator.adjoint(signals)), rel=1e-3
    )


@pytest.mark.parametrize("name", ["auto", "cpu"])
def test_cupy_arrays_stay_on_the_gpu(cupy, blobs, name, tmp_path):
    truth = pat.Image(cupy.asarray(blobs.data), blobs.grid)
    scan = pat.simulate(truth, pat.Ring(12e-3, 128), samples=900, snr=40, device=name)
    focus = pat.autofocus(pat.calibrate(bare(scan), radius=13e-3), device=name)
    image = pat.reconstruct(focus.scan, grid=blobs.grid, device=name)
    assert all(isinstance(array, cupy.ndarray) for array in (scan.signals, focus.scan.signals, image.data))
    assert pat.compare(image, truth).correlation > 0.99
    pat.write(tmp_path / "scan.hdf5", scan)
    assert np.array_equal(pat.read(tmp_path / "scan.hdf5").signals, scan.signals.get())


def test_bad_signals_are_refused_on_the_gpu(cupy, small_scan):
    for value, words in ((cupy.nan, "NaN"), (0, "flat")):
        with pytest.raises(pat.PatsrError, match=words):
            pat.reconstruct(
                dataclasses.replace(small_scan, signals=cupy.asarray(small_scan.signals) * value),
                method="das",
            )


@pytest.mark.parametrize(
    "options",
    [
        {"method": "kspace", "envelope": True},
        {"method": "dmas", "f_number": 1, "apodisation": "hann", "coherence": True, "decibels": 40},
        {"method": "tv", "steps": 30},
        {"method": "time-reversal"},
    ],
)
def test_the_methods_for_a_line(blobs, options):
    scan = pat.simulate(blobs, pat.Line(0.15e-3, 64, (0.3e-3, -4e-3)), sampling_rate=20e6, snr=40, seed=0)
    on_cpu, on_gpu = (
        pat.reconstruct(scan, grid=blobs.grid, **options, device=name) for name in ("cpu", "cuda")
    )
    assert error(on_gpu.data, on_cpu.data) < 1e-2


def test_the_tissue_solver(blobs):
    grid = pat.Grid((128, 128), 0.15e-3)
    medium = pat.Medium.from_labels(
        pat.Image(np.hypot(grid.x, grid.y[:, None]) // 2e-3, grid), dict(enumerate(pat.TISSUES)) | {2: "bone"}
    )
    on_cpu, on_gpu = (
        pat.simulate(blobs, pat.Ring(8e-3, 32), medium=medium, device=name) for name in ("cpu", "cuda")
    )
    assert error(on_gpu.signals, on_cpu.signals) < 1e-4


@pytest.mark.parametrize("model", ["focused", "unetc+dunet", "recurrent", "dudounet"])
def test_the_networks(model):
    rig = pat.model_card(model).recipe.rig
    scan = pat.simulate(pat.phantom("vasculature", 5, grid=rig.grid), **rig.arguments(), snr=40, seed=0)
    on_cpu, on_gpu = (pat.correct(scan, model=model, grid=rig.grid, device=name) for name in ("cpu", "cuda"))
    assert error(on_gpu.data, on_cpu.data) < 2e-2
