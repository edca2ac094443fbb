"""iThera's folders, and PATATO's copies of them."""

from datetime import UTC, datetime

import numpy as np
import pytest
from helpers import error
from scanner_files import ARC, TICKS, save_ithera, save_patato

import napari_patsr as pat
from napari_patsr.io import stored

START = datetime(2020, 10, 1, 12, 32, 36, 82343, UTC).timestamp()
SIGNALS = np.random.default_rng(0).integers(0, 4000, (2, 2, 8, 30)).astype("u2")


def read(folder, wavelengths, positions=50, energies=1000, offsets=None, **layout):
    offsets = range(len(wavelengths)) if offsets is None else offsets
    columns = np.broadcast_arrays(wavelengths, positions, energies, offsets)
    return pat.read(save_ithera(folder, list(zip(*columns, strict=True)), **layout))


@pytest.mark.parametrize(
    ("wavelengths", "order"),
    [
        ([700, 850, 700, 850], [[0, 1], [2, 3]]),
        ([700, 700, 850, 850], [[0, 2], [1, 3]]),
        ([850, 700, 700, 850], [[0, 1], [3, 2]]),
        ([700, 700, 850, 850] * 2, [[0, 2], [1, 3], [4, 6], [5, 7]]),
        ([700, 700, 700], [0, 1, 2]),
        ([700, 800, 850, 800] * 2, [[0, 1, 2, 3], [4, 5, 6, 7]]),
        ([700, 700, 700, 850], [0, 1, 2, 3]),
    ],
)
def test_each_shot_keeps_its_own_wavelength_time_and_energy(tmp_path, wavelengths, order):
    scan = read(
        tmp_path, wavelengths, energies=1000 + np.arange(len(wavelengths)), cycle=(700, 800, 850, 800)
    )
    assert scan.signals[..., 0, 0].tolist() == order
    assert scan.shots.wavelengths * 1e9 == pytest.approx(np.take(wavelengths, order))
    assert scan.shots.times == pytest.approx(np.divide(order, 10), abs=2e-5)
    assert np.array_equal(scan.shots.energies, np.add(order, 1000))
    assert scan.shots.start == pytest.approx(START, abs=1e-4)
    assert scan.axes[0].name == "time"


def test_a_lost_shot_does_not_pair_two_slices(tmp_path):
    scan = read(tmp_path, [700, 850, 850, 700, 850, 700, 850], [1, 1, 2, 3, 3, 4, 4])
    assert scan.signals[:, 0, 0].tolist() == list(range(7))
    assert scan.shots.positions * 1e3 == pytest.approx([1, 1, 2, 3, 3, 4, 4])


def test_slices_make_an_axis_of_positions(tmp_path):
    scan = read(tmp_path, [700, 850] * 3, [50, 50, 50.5, 50.5, 51, 51])
    assert scan.axes == (
        pat.Axis("position", (0.05, 0.0505, 51 * 1e-3)),
        pat.Axis("wavelength", (7e-7, 8.5e-7)),
    )


@pytest.mark.parametrize("eager", [2**26, 100])
def test_shots_are_found_by_their_offsets(tmp_path, monkeypatch, eager):
    monkeypatch.setattr(stored, "_EAGER", eager)
    scan = read(tmp_path, [700, 850] * 2, offsets=[2, 0, 3, 1])
    assert isinstance(scan.signals, np.ndarray) == (eager > 100)
    assert np.asarray(scan.signals[..., 0, 0]).tolist() == [[2, 0], [3, 1]]


def test_what_is_left_out_or_filled_in_is_reported(tmp_path, caplog):
    assert read(tmp_path, [700, 850, 700, 850, 700]).signals.shape == (2, 2, 8, 30)
    assert "last 1 shots are left out" in caplog.text
    assert read(tmp_path, [700] * 3, energies=[10, 0, 20]).pulse_energies == (10, 15, 20)
    assert "1 of 3 shots have no pulse energy" in caplog.text
    with (tmp_path / "scan.bin").open("ab") as file:
        file.write(bytes(480))
    pat.read(tmp_path)
    assert "holds 4 shots" in caplog.text


@pytest.mark.parametrize(
    ("offsets", "words"), [([0, 0], "IDOffset of their own"), ([0, 2], r"scan\.bin holds 2")]
)
def test_offsets_that_cannot_be_right(tmp_path, offsets, words):
    with pytest.raises(pat.PatsrError, match=words):
        read(tmp_path, [700, 850], offsets=offsets)


def test_equal_steps_of_angle_and_the_overall_correction_factor(tmp_path):
    start, step = np.radians([-45, 35])
    equal = (
        f"<EQUAL><START>{start}</START><STEP>{step:.4f}</STEP><END>{start + 7 * step}</END>"
        '<CONSTANT axis-ref="3">0</CONSTANT><CONSTANT axis-ref="2">0.04</CONSTANT></EQUAL>'
    )
    scan = read(tmp_path, [700], energies=12.5, geometry=equal, energy="OverallCorrectionFactor")
    assert (scan.detectors, scan.pulse_energies, scan.shots.wavelengths) == (ARC, (12.5,), 7e-7)


@pytest.mark.parametrize("scale", [1, 1e-7])
def test_patato_keeps_each_shot(tmp_path, scale, caplog):
    energies = np.array([[1.0, 2], [3, 4]])
    datasets = {
        "wavelengths": [700, 850],
        "timestamp": (TICKS + np.arange(4).reshape(2, 2) * 10**6) * scale,
        "Z-POS": [[50, 50], [51, 51]],
        "OverallCorrectionFactor": energies * np.nan,
        "POWER": energies,
    }
    scan = pat.read(save_patato(tmp_path / "a.hdf5", SIGNALS, **datasets))
    assert [axis.name for axis in scan.axes] == ["position", "wavelength"]
    assert scan.shots.times.ravel() == pytest.approx([0, 0.1, 0.2, 0.3], abs=3e-5)
    assert (scan.shots.start, scan.pulse_energies) == (pytest.approx(START, abs=1e-4), (1, 2, 3, 4))
    pat.read(save_patato(tmp_path / "a.hdf5", SIGNALS, POWER=np.ones(3)))
    assert "POWER is not used" in caplog.text


@pytest.mark.parametrize("shots", [np.s_[:], np.s_[:1, :1]])
def test_the_scans_of_a_study_compare(tmp_path, shots):
    weak, strong = (
        pat.read(
            save_patato(
                tmp_path / "a.hdf5",
                SIGNALS[shots] * gain,
                OverallCorrectionFactor=np.full((2, 2), gain)[shots],
            )
        )
        for gain in (2, 6)
    )
    assert error(pat.clean(weak).signals, pat.clean(strong).signals) < 1e-5


def test_the_mouse_is_the_same_from_both_of_its_files(data):
    both, first = (pat.read(data / "measured" / name) for name in ("arc_mouse_patato.hdf5", "Scan_9"))
    for name in ("wavelengths", "times", "positions", "energies"):
        assert getattr(both.shots, name)[0] == getattr(first.shots, name)
    assert both.shots.start == pytest.approx(first.shots.start, abs=1e-4)
    # The default drift removal takes its weights from the whole stack, and one file has a frame more.
    stack, frame = (pat.clean(scan, band=(50e3, None)).signals for scan in (both, first))
    assert error(stack[0], frame) < 1e-5
