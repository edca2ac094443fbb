"""Files that earlier releases wrote. Those of version 2 are from napari-patsr 0.3, and of 4 from 0.5."""

from pathlib import Path

import numpy as np
import pytest

import napari_patsr as pat

VERSION_1 = Path(__file__).with_name("version_1")
VERSION_2 = Path(__file__).with_name("version_2")
VERSION_4 = Path(__file__).with_name("version_4")
WAVELENGTHS = (pat.Axis("wavelength", (7e-7, 8.5e-7)),)
GRID = pat.Grid((12, 10), 3e-4, (3e-4, 0))


def test_files_of_version_1_open_whole():
    scan, image = pat.read(VERSION_1 / "scan.hdf5"), pat.read(VERSION_1 / "image.ome.tif")
    assert (scan.detectors, scan.transducer, scan.time_offset) == (
        pat.Ring(9e-3, 8, 5),
        pat.Transducer(1e6),
        1e-6,
    )
    assert [step.function for step in image.settings.steps] == ["phantom", "simulate", "reconstruct"]
    assert np.allclose(pat.reconstruct(scan, grid=image.grid, method="das").data, image.data, atol=1e-7)


def test_files_of_version_2_open_whole():
    scan, image = pat.read(VERSION_2 / "scan.hdf5"), pat.read(VERSION_2 / "image.ome.tif")
    assert (scan.detectors, scan.pulse_energies) == (pat.Ring(9e-3, 8, offsets=(1e-4, -1e-4)), (1, 2))
    assert np.allclose(pat.reconstruct(scan, grid=image.grid, method="das", f_number=1).data, image.data)
    assert pat.read(VERSION_1 / "scan.hdf5", rig=VERSION_2 / "rig.json").detectors == scan.detectors


def test_a_cleaned_scan_is_not_cleaned_again():
    scan = pat.read(VERSION_2 / "cleaned.hdf5")
    assert (scan.cleaned, scan.phase, scan.axes) == (True, 0, WAVELENGTHS)
    steps = pat.reconstruct(scan, grid=GRID).settings.steps
    assert [step.function for step in steps] == ["clean", "read", "reconstruct"]


def test_a_scan_with_dead_channels_and_a_transducer():
    scan = pat.read(VERSION_2 / "dead_channels.hdf5")
    assert not scan.cleaned
    assert scan.signals.shape == (2, 6, 64)
    assert scan.detectors.positions == pytest.approx(pat.Ring(5e-3, 8, dead=(2, 5)).positions)
    assert (scan.transducer, scan.time_offset) == (pat.Transducer(1e6, 0.8, 1e-3), 1e-7)


def test_an_image_in_decibels():
    image = pat.read(VERSION_2 / "decibels.ome.tif")
    assert (image.unit, image.grid, image.axes) == ("dB", GRID, WAVELENGTHS)
    again = pat.reconstruct(pat.read(VERSION_2 / "cleaned.hdf5"), grid=GRID, decibels=40)
    assert image.data == pytest.approx(again.data, abs=0.01)


def test_a_corrected_image_keeps_its_report():
    image = pat.read(VERSION_2 / "corrected.ome.tif")
    assert (image.unit, image.grid) == ("arbitrary", GRID)
    assert (image.report.verdict, image.report.model) == ("consistent", "focused")
    assert (image.report.consistency, image.report.radius) == pytest.approx((0.99933, 43.75e-3), rel=1e-4)


def test_a_rig_file_that_leaves_channels_out(tmp_path, rng):
    np.save(tmp_path / "next.npy", signals := rng.standard_normal((2, 8, 64), np.float32))
    scan = pat.read(tmp_path / "next.npy", rig=VERSION_2 / "leave_out.json")
    assert (scan.detectors, scan.cleaned) == (pat.Ring(5e-3, 8, dead=(2, 5)), False)
    assert (scan.transducer, scan.time_offset) == (pat.Transducer(1e6, 0.8, 1e-3), 1e-7)
    assert np.array_equal(scan.signals, np.delete(signals, (2, 5), axis=1))


def test_files_of_version_4_open_whole():
    scan = pat.read(VERSION_4 / "scan.hdf5")
    assert (scan.detectors, scan.axes, scan.signals.shape) == (pat.Ring(5e-3, 12), WAVELENGTHS, (2, 12, 64))
    assert (scan.cleaned, scan.phase, scan.phase_shift) == (True, 0, 0)

    image = pat.read(VERSION_4 / "corrected.ome.tif")
    assert (image.grid, image.axes, image.regions[0].name) == (GRID, WAVELENGTHS, "vein")
    assert np.unravel_index(image.data.argmax(), image.data.shape) == (0, 3, 6)
    report = image.report
    assert (report.verdict, report.method, report.findings.no_focus) == ("physical", "model-based", True)
    assert report.unexplained == pytest.approx((0.00225, 0.3517), rel=1e-3)
    assert report.transducer.center_frequency == pytest.approx(1.0775e6, rel=1e-3)
    assert (report.span, report.doubts, report.residual) == (None, (), None)

    settings = pat.Settings.from_json((VERSION_4 / "settings.json").read_text())
    assert [step.function for step in settings.steps] == ["clean", "read", "correct"]
    assert (settings.steps[-1].arguments["grid"], settings.findings) == (GRID, report.findings)
