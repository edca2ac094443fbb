import numpy as np
import pytest
import rigs
from helpers import error

import napari_patsr as pat
from napari_patsr.learning.inference.registry import load_model

MODEL = "dudounet-probe"


def test_bare_signals_of_an_independent_simulator_give_their_vessels_in_every_frame():
    case = rigs.case("line", "vessels", "ringing", 0, pixels=180)
    stack = pat.Scan(case.scan.signals * np.array([[[3]], [[1]]]), acquisition=case.scan.acquisition)
    image = pat.correct(stack, model=MODEL, grid=case.truth.grid)
    assert image.report.verdict == "consistent"
    assert np.corrcoef(image.data[0].ravel(), case.truth.data.ravel())[0, 1] > 0.8
    assert error(image.data[0], 3 * image.data[1]) < 0.01


def test_it_finds_both_targets_of_a_measured_scan(data):
    path = data / "measured" / "linear_point_target.mat"
    scan = pat.read(path, detectors=pat.Line(0.3e-3, 128), sampling_rate=40e6, sound_speed=1400)
    image = pat.correct(scan, model=MODEL)
    back_projection = pat.reconstruct(scan, grid=image.grid)
    for half in (image.grid.x < 0, image.grid.x > 0):
        peaks = [
            np.unravel_index((one.data * half).argmax(), image.grid.shape) for one in (image, back_projection)
        ]
        assert np.hypot(*np.subtract(*peaks)) * image.grid.pixel_size < 1.5e-3


@pytest.mark.parametrize(
    ("line", "frequency", "words"),
    [
        (pat.Line(0.3e-3, 128), 4e6, None),
        (pat.Line(0.1e-3, 128), 12e6, None),
        (pat.Line(0.3e-3, 128), 12e6, "band's centre"),
        (pat.Line(0.3e-3, 64), 4e6, "number of detectors"),
        (pat.Ring(20e-3, 128), 4e6, "a ring"),
    ],
)
def test_the_bands_that_it_suits_scale_with_the_pitch(line, frequency, words):
    pulse = np.fft.irfft(pat.Transducer(frequency, 0.5).response(np.fft.rfftfreq(256, 1 / 50e6)))
    scan = pat.Scan(np.tile(pulse, (len(line.positions), 1)), line, 50e6)
    reason = load_model(MODEL).incompatibility(scan)
    assert words in reason if words else reason is None
