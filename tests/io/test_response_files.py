"""Impulse responses in the files that labs save them in."""

import h5py
import numpy as np
import pytest
import rigs
from scanner_files import save_ithera, save_matlab, save_patato

import napari_patsr as pat

RATE = rigs.RATE
RESPONSE = rigs.response_for("ringing", 3e6, np.random.default_rng(0))
TIMES = (np.arange(len(RESPONSE)) - rigs.ZERO) / RATE
TRUE = pat.Transducer.measured(RESPONSE, RATE, rigs.ZERO)
FREQUENCIES = np.linspace(0, 12e6, 200)


def miss(transducer, expected=TRUE):
    return np.abs(transducer.response(FREQUENCIES) - expected.response(FREQUENCIES)).max()


def text(*columns, **how):
    return lambda path: np.savetxt(path, np.column_stack(columns), comments="", **how)


def save_hdf5_with_rate(path):
    with h5py.File(path, "w") as file:
        file.update(irf=RESPONSE, fs=RATE)


@pytest.mark.parametrize(
    ("name", "save", "given"),
    [
        ("a.h5", save_hdf5_with_rate, {}),
        ("a.txt", text(RESPONSE), {"sampling_rate": RATE}),
        ("a.txt", text(*RESPONSE), {"sampling_rate": RATE}),
        ("a.txt", text(TIMES, RESPONSE), {}),
        ("a.txt", text(TIMES * 1e6, RESPONSE), {"sampling_rate": RATE}),
        ("a.csv", text(np.arange(192), RESPONSE, delimiter=","), {"sampling_rate": RATE}),
        ("a.csv", text(TIMES * 1e9 + 30e3, RESPONSE, delimiter=";", header="Time (ns);Amplitude (mV)"), {}),
        ("a.csv", text(TIMES, TIMES > 0, RESPONSE, delimiter=",", header="time,trigger,CH2"), {}),
        ("a.csv", text(TIMES, -RESPONSE, RESPONSE, delimiter=",", header="t,CH1,CH2"), {"variable": "CH2"}),
        ("a.npy", lambda path: np.save(path, RESPONSE), {"sampling_rate": RATE}),
        ("a.npy", lambda path: np.save(path, [TIMES, RESPONSE]), {}),
        ("a.npz", lambda path: np.savez(path, irf=RESPONSE, window=np.hanning(9), fs=RATE), {}),
        ("a.mat", lambda path: save_matlab(path, {"t": TIMES, "v": RESPONSE}, "7"), {}),
        ("a.mat", lambda path: save_matlab(path, {"v": RESPONSE, "Fs": RATE}, "7.3"), {}),
        ("a.mat", lambda path: save_matlab(path, {"data": np.c_[TIMES, RESPONSE]}, "5"), {}),
        ("a.csv", lambda path: pat.write(path, TRUE), {}),
    ],
)
def test_a_trace_as_users_save_it(tmp_path, name, save, given):
    save(tmp_path / name)
    assert miss(pat.read_transducer(tmp_path / name, **given)) < 0.005


def test_an_oscilloscopes_long_noisy_record_is_cut_to_its_pulse(tmp_path, rng):
    times = np.arange(60_000) / 2.5e9
    late = np.maximum(times - 15e-6, 0)
    pulse = np.sin(2 * np.pi * 3e6 * late) * np.exp(-late / 0.4e-6)
    spike = 5 * np.exp(-times / 30e-9) * np.cos(2e8 * times)
    volts = 0.7 + pulse + spike + 0.005 * rng.normal(size=len(times))
    header = "Model,MSO54\nSample Interval,4e-10\nRecord Length,60000\n\nTIME,CH1"
    text(times, volts, delimiter=",", header=header, fmt="%.7g")(tmp_path / "scope.csv")
    found = pat.read_transducer(tmp_path / "scope.csv", zero=37_500, width=0.3e-3)
    assert miss(found, pat.Transducer.measured(pulse[37_000:47_000], 2.5e9, zero=500)) < 0.02
    assert len(found.impulse_response.values) < 2000
    assert found.width == 0.3e-3


def test_time_zero_is_the_files_own_only_within_the_pulse(tmp_path):
    text(TIMES + 3 / RATE, RESPONSE)(tmp_path / "a.txt")
    assert miss(pat.read_transducer(tmp_path / "a.txt"), pat.Transducer.measured(RESPONSE, RATE, 61)) < 0.005
    text(TIMES - TIMES[0], RESPONSE)(tmp_path / "a.txt")
    assert miss(pat.read_transducer(tmp_path / "a.txt")) < 0.005


def test_scanners_and_rigs_give_theirs(tmp_path):
    centred = np.pad(RESPONSE, (256 - rigs.ZERO, 128))
    folder = save_ithera(tmp_path / "scan", [(700, 0, 1, 0)])
    (centred + 1000 * (np.arange(512) == 0)).tofile(folder / "scan.irf")
    patato = save_patato(tmp_path / "a.hdf5", np.zeros((1, 1, 8, 512)), irf=centred)
    pat.write(tmp_path / "rig.json", pat.rig_of(pat.read(patato)))
    for path in (folder / "scan.irf", patato, tmp_path / "rig.json"):
        assert miss(pat.read_transducer(path)) < 0.005
    pat.write(tmp_path / "bare.json", pat.rig_of(pat.read(patato, file_response=False)))
    with pytest.raises(pat.PatsrError, match="states no impulse response"):
        pat.read_transducer(tmp_path / "bare.json")


@pytest.mark.parametrize(
    ("columns", "rate", "words"),
    [
        ([np.full(100, 0.2)], RATE, "flat"),
        ([np.r_[RESPONSE, np.nan]], RATE, "NaN"),
        ([np.random.default_rng(0).normal(size=5000)], RATE, "no pulse"),
        ([np.sin(np.arange(500))], RATE, "no pulse"),
        ([np.sin(np.arange(90_000)) * np.exp(-np.arange(90_000) / 9000)], RATE, "16,384 samples"),
        ([RESPONSE], 40, "Check the unit"),
        ([RESPONSE], None, "does not give its sampling rate"),
        ([TIMES * 1e6, RESPONSE], None, "name its unit"),
        ([RESPONSE, RESPONSE, RESPONSE], RATE, "Name one"),
    ],
)
def test_what_is_no_response_is_refused(tmp_path, columns, rate, words):
    text(*columns, fmt="%.6g")(tmp_path / "a.txt")
    with pytest.raises(pat.PatsrError, match=words):
        pat.read_transducer(tmp_path / "a.txt", sampling_rate=rate)


@pytest.mark.parametrize(("rate", "words"), [(4e5, "longer than the record"), (4e10, "lies above")])
def test_a_mistyped_rate_is_refused_before_any_image(small_scan, rate, words):
    times = np.linspace(-5, 5, 101)
    probe = pat.Transducer.measured(np.exp(-(times**2)) * np.sin(8 * times), rate)
    with pytest.raises(pat.PatsrError, match=words):
        pat.reconstruct(pat.calibrate(small_scan, transducer=probe, phase=0))
