import numpy as np
import pytest
from helpers import peak
from scanner_files import MATLAB_VERSIONS, save_matlab, verasonics

import napari_patsr as pat
from napari_patsr.io import stored

SHOTS = np.random.default_rng(0).integers(-999, 999, (3, 2, 8, 40))


@pytest.fixture(params=MATLAB_VERSIONS[1:])
def read(request, tmp_path):
    return lambda variables, **more: pat.read(
        save_matlab(tmp_path / "a.mat", variables, request.param), **more
    )


def test_acquisitions_are_sliced_rewired_and_put_in_order(read):
    scan = read(verasonics(SHOTS, last_frame=1, decimSampleRate=40.0, quadDecim=2.0))
    assert np.array_equal(scan.signals, SHOTS)
    assert [axis.name for axis in scan.axes] == ["frame", "acquisition"]
    assert (scan.detectors, scan.sampling_rate, scan.sound_speed) == (pat.Line(0.3e-3, 8), 20e6, 1480)
    assert scan.time_offset == pytest.approx(2e-6)


def test_a_spot_appears_in_place_with_wavelengths_as_the_unit_and_a_lens(read):
    grid = pat.Grid((48, 48), 1e-4, (1e-3, 8e-3))
    source = np.hypot(grid.x - 2e-3, grid.y[:, None] - 9e-3) < 2e-4
    rig = {"sampling_rate": 20e6, "sound_speed": 1480, "samples": 300, "waves": 3}
    late = pat.simulate(
        pat.Image(source, grid), pat.Line(0.3e-3, 32), time_offset=2e-6 - 3 / 5e6, **rig
    ).signals
    saved = verasonics((late / late.max() * 9000).round()[None, None])
    saved["Trans"]["ElementPos"] /= 1480 / 5e3
    saved["Trans"] |= {"units": "wavelengths", "lensCorrection": 3.0}
    assert peak(pat.reconstruct(read(saved), grid=grid)) == pytest.approx((2e-3, 9e-3), abs=2.5e-4)


def test_pulse_echo_acquisitions_are_left_out_with_a_warning(read, caplog):
    saved = verasonics(SHOTS, echoes=3)
    assert np.array_equal(read(saved).signals, SHOTS)
    assert "pulse-echo acquisitions are left out: Receive(1:3)" in caplog.text
    assert read(saved, variable="Receive(1:3)").signals.shape == (3, 3, 8, 40)
    saved["TX"]["Apod"][0, 1] = np.ones(8)
    with pytest.raises(pat.PatsrError, match="All its acquisitions transmit"):
        read(saved)


def test_without_events_unlike_acquisitions_are_a_question(read):
    saved = verasonics(SHOTS, echoes=1, startDepth=lambda i: 5.0 * (i == 0))
    del saved["Event"], saved["TX"], saved["Resource"]
    with pytest.raises(pat.PatsrError, match=r"Receive\(1\).*Receive\(2:3\)"):
        read(saved)
    scan = read(saved, variable="Receive(2:3)")
    assert np.array_equal(scan.signals, SHOTS)
    assert (scan.time_offset, scan.sound_speed) == (0, 1540)


def test_halves_of_the_probe_are_joined_and_unused_elements_are_dead(read):
    halves = np.array([[1.0, 1, 0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1, 1, 1]])
    scan = read(verasonics(SHOTS, Apod=halves.__getitem__))
    assert scan.detectors == pat.Line(0.3e-3, 8, dead=[2])
    assert np.array_equal(scan.signals, np.hstack([SHOTS[:, 0, [0, 1, 3]], SHOTS[:, 1, 4:]]))


def test_a_multiplexed_probe(read):
    saved = verasonics(SHOTS, aperture=lambda i: i + 1.0)
    wiring = saved["Trans"]["ConnectorES"]
    saved["Trans"]["HVMux"] = {"ApertureES": np.kron(np.eye(2), wiring)}
    saved["Trans"]["ElementPos"] = np.outer(np.arange(16) - 7.5, [0.3, 0, 0, 0])
    scan = read(saved)
    assert scan.detectors == pat.Line(0.3e-3, 16)
    assert np.array_equal(scan.signals, SHOTS.reshape(3, 16, 40))


def test_a_convex_probe_looks_outward(read):
    saved = verasonics(SHOTS)
    angles = np.linspace(-0.5, 0.5, 8)
    saved["Trans"]["ElementPos"] = np.column_stack(
        [50 * np.sin(angles), 0 * angles, 50 * np.cos(angles) - 50, angles]
    )
    scan = read(saved)
    assert scan.detectors.normals == pytest.approx(np.column_stack([np.sin(angles), np.cos(angles)]))
    assert pat.default_grid(scan).center[1] > 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sampleMode": "BS100BW"}, "IQ"),
        ({"endSample": lambda i: 900.0 + 40 * i}, "outside its buffer"),
        ({"startSample": np.empty((0, 0))}, "after VSX has run"),
    ],
)
def test_what_cannot_be_read_is_still_a_bare_matrix(read, changes, words):
    saved = verasonics(SHOTS, **changes)
    with pytest.raises(pat.PatsrError, match=words):
        read(saved)
    assert read(
        saved, variable="RcvData{1}", detectors=pat.Line(3e-4, 8), sampling_rate=2e7
    ).signals.shape == (
        3,
        8,
        130,
    )


def test_a_large_buffer_stays_in_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "_EAGER", 1000)
    scan = pat.read(save_matlab(tmp_path / "a.mat", verasonics(SHOTS, last_frame=2), "7.3"))
    assert scan.signals.numblocks == (3, 2, 1, 1)
    assert np.array_equal(scan.signals[2, 1].compute(), SHOTS[2, 1])
