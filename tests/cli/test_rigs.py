import numpy as np
import pytest
from helpers import error

import napari_patsr as pat

STATED = "--frequency 3 --bandwidth 120 --detector-width 0.5 --waves 2 --phase 180"
FIELDS = {"transducer": pat.Transducer(3e6, 1.2, 0.5e-3), "waves": 2, "phase": 180}
BARE = "bare.npy --radius 12 --sampling-rate 40"


def fields_of(scan):
    return {name: getattr(scan, name) for name in FIELDS}


def recorded(result):
    merged = {name: value for _, arguments in result.settings.steps for name, value in arguments.items()}
    return {name: merged.get(name) for name in FIELDS}


@pytest.mark.parametrize("source", [BARE, "scan.hdf5"])
def test_convert_states_the_transducer_the_waves_and_the_phase(patsr, files, source):
    patsr(f"convert {source} {STATED} -o a.hdf5 --save-rig rig.json")
    assert fields_of(pat.read("a.hdf5")) == recorded(pat.read("a.hdf5")) == FIELDS
    assert fields_of(pat.read("bare.npy", rig="rig.json")) == FIELDS


def test_reconstruct_and_correct_state_them(patsr, files, blobs):
    patsr(f"reconstruct {BARE} {STATED} --autofocus --truth truth.ome.tif --save-rig rig.json -o a.ome.tif")
    assert recorded(pat.read("a.ome.tif")) == fields_of(pat.read("bare.npy", rig="rig.json")) == FIELDS
    assert np.corrcoef(pat.read("a.ome.tif").data.ravel(), blobs.data.ravel())[0, 1] < -0.9
    patsr(f"correct {BARE} {STATED} --no-check --no-refocus --model dunet --pixels 32 -o b.ome.tif")
    assert recorded(pat.read("b.ome.tif")) == FIELDS


def test_one_flag_changes_one_field_of_a_known_transducer(patsr, files):
    patsr(f"convert {BARE} {STATED} --save-rig rig.json")
    patsr("convert bare.npy --rig rig.json --bandwidth 60 -o a.hdf5")
    assert pat.read("a.hdf5").transducer == pat.Transducer(3e6, 0.6, 0.5e-3)
    patsr("convert a.hdf5 --ideal -o b.hdf5")
    assert pat.read("b.hdf5").transducer.is_ideal


def test_a_simulated_phase_is_in_the_signals_and_cleaning_undoes_it(patsr, files):
    command = "simulate truth.ome.tif --radius 12 --count 16 --no-noise --frequency 3 --detector-width 0.5"
    patsr(f"{command} -o plain.hdf5")
    patsr(f"{command} --phase 90 -o shifted.hdf5")
    plain, shifted = pat.read("plain.hdf5"), pat.read("shifted.hdf5")
    expected = {"transducer": pat.Transducer(3e6, width=0.5e-3), "waves": 2, "phase": 90}
    assert fields_of(shifted) == recorded(shifted) == expected
    assert error(shifted.signals, plain.signals) > 1
    assert error(pat.clean(shifted).signals, plain.signals) < 0.02


def test_a_radius_scales_listed_positions_and_a_count_is_held_against_a_line(patsr, files):
    angles = np.sort(np.random.default_rng(0).uniform(0, 6, 128))
    np.save("positions.npy", 12e3 * np.column_stack([np.cos(angles), np.sin(angles)]))
    patsr("convert bare.npy --positions positions.npy --positions-unit um --sampling-rate 40 -o a.hdf5")
    patsr("convert a.hdf5 --radius 15 -o b.hdf5")
    assert pat.read("b.hdf5").detectors.positions == pytest.approx(np.load("positions.npy") * 1.25e-6)
    patsr("convert bare.npy --pitch 0.1 --sampling-rate 40 -o line.hdf5")
    assert "64 detectors" in patsr("convert line.hdf5 --count 64", status=1)


@pytest.fixture
def trained_for(patsr, monkeypatch):
    """Return the keywords that a command gives `train`."""

    def run(words):
        calls = []
        monkeypatch.setattr(f"{pat.train.__module__}.train", lambda name, **given: calls.append(given))
        said = patsr(f"train mine {words}")
        return calls[0], said

    return run


def test_train_takes_a_rig_from_flags_a_rig_file_or_a_scan(patsr, files, trained_for):
    given, said = trained_for("--pitch 0.3 --count 64 --sampling-rate 20 --ideal --leave-out 5 --samples 400")
    assert given["scan"].detectors == pat.Line(0.3e-3, 64, dead=[5])
    assert "400 samples at 20 MHz" in said
    patsr(f"convert {BARE} {STATED} --leave-out 7 --save-rig rig.json")
    scan = trained_for("--rig rig.json --radius 14 --water-temperature 20")[0]["scan"]
    assert scan.detectors == pat.Ring(14e-3, 128, dead=[7])
    assert scan.transducer == FIELDS["transducer"]
    assert scan.sound_speed == pytest.approx(1482.4, abs=0.1)
    assert scan.reach[1] == pytest.approx(28e-3, rel=0.01)
    assert fields_of(trained_for(f"--scan {BARE} {STATED}")[0]["scan"]) == FIELDS


def test_a_resumed_run_says_what_it_does_not_read_again(trained_for):
    given, said = trained_for("--scan gone.hdf5 --minutes 5 --resume")
    assert given["resume"]
    assert "--minutes and --scan had no effect" in said
