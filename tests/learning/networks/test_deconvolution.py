import numpy as np
import pytest
import rigs
from helpers import error

import napari_patsr as pat
from napari_patsr.kernels.device import CPU
from napari_patsr.learning.networks.deconvolution import deconvolved

TRUTH = pat.phantom("vasculature", 3, grid=pat.Grid((48, 48), 0.1e-3, (1e-3, 10e-3)))


def ideal_signals(response, waves):
    probe = pat.Transducer.measured(response, rigs.RATE, rigs.ZERO)
    scan = pat.simulate(TRUTH, pat.Line(0.3e-3, 8), sampling_rate=rigs.RATE, transducer=probe, waves=waves)
    return deconvolved(scan.signals, scan, TRUTH.grid.pixel_size, CPU)


@pytest.mark.parametrize(("sign", "delay", "waves"), [(1, 0, 3), (-1, 5, 2), (-1, -3, 3)])
def test_neither_polarity_delay_nor_the_kind_of_waves_is_left(sign, delay, waves, rng):
    response = rigs.response_for("ringing", 3e6, rng)
    found = ideal_signals(sign * np.roll(response, delay), waves)
    assert error(found, ideal_signals(response, 2)) < 0.05
