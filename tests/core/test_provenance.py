import json

import numpy as np
import pytest
from helpers import run_script

import napari_patsr as pat


@pytest.fixture(scope="module")
def image():
    positions = pat.Ring(15e-3, 96).positions + np.array([1e-3, 0])
    scan = pat.simulate(
        pat.phantom("two-point", 3), pat.Detectors(positions), transducer=pat.Transducer(2e6), snr=30
    )
    scan = pat.add_noise(pat.clean(pat.calibrate(scan, radius=16e-3), band=(None, 4e6)), np.float32(25))
    return pat.reconstruct(pat.autofocus(scan).scan, grid=pat.Grid((40, 50), 4e-4, (1e-3, 0)), method="fbp")


def test_the_script_repeats_a_result_even_with_unseeded_noise(image):
    assert np.allclose(run_script(image.settings.to_python())["image"].data, image.data, atol=1e-4)


def test_the_record_of_gains_does_not_follow_the_callers_array():
    gains = np.array([1.0, 0.9, 1.1])
    scan = pat.calibrate(pat.Scan(np.zeros((3, 50)), pat.Ring(10e-3), 20e6), gains=gains)
    gains *= 2
    assert "gains=(1.0, 0.9, 1.1)" in scan.settings.to_python()
    assert pat.Settings.from_json(scan.settings.to_json()) == scan.settings


def test_json_round_trip(image):
    assert pat.Settings.from_json(image.settings.to_json()) == image.settings


def test_text_stays_text_in_a_script():
    path = "a'); raise SystemExit('\n.mat"
    call = pat.Settings().then("read", path=path).to_python().splitlines()[-1]
    stand_in = type("pat", (), {"read": staticmethod(lambda path: path)})
    assert run_script(call, pat=stand_in)["scan"] == path


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ({"version": 99, "steps": []}, "Upgrade"),
        ({"version": 1, "steps": [{"function": "exec", "arguments": {}}]}, "does not know"),
        ({"version": 1, "steps": [{"function": "clean", "arguments": {"a=print(1),b": 1}}]}, "does not know"),
        (
            {"version": 1, "steps": [{"function": "clean", "arguments": {"a": {"type": "Path"}}}]},
            "not napari",
        ),
        ([], "not napari"),
    ],
)
def test_foreign_settings_are_refused(stored, words):
    with pytest.raises(pat.PatsrError, match=words):
        pat.Settings.from_json(json.dumps(stored))
