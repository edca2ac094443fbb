import numpy as np
import pytest
from scipy import signal

from napari_patsr.core.traces import analytic_signal, detrended, matched, tukey

LENGTHS = pytest.mark.parametrize("length", [1, 2, 3, 64, 101])


@LENGTHS
@pytest.mark.parametrize("share", [0.05, 0.5, 1])
@pytest.mark.parametrize("periodic", [False, True])
def test_the_window_is_scipys(length, share, periodic):
    expected = signal.windows.tukey(length, share, sym=not periodic)
    assert tukey(length, share, periodic=periodic) == pytest.approx(expected, abs=1e-12)


@LENGTHS
def test_the_trend_and_the_analytic_signal_are_scipys(length):
    traces = np.random.default_rng(length).normal(size=(3, length))
    analytic = signal.hilbert(traces)
    assert analytic_signal(traces) == pytest.approx(analytic, abs=1e-12)
    assert detrended(analytic) == pytest.approx(signal.detrend(analytic), abs=1e-12)


@LENGTHS
def test_a_matched_filter_is_the_product_from_each_sample_on(length):
    rng = np.random.default_rng(length)
    traces, probe = rng.normal(size=(3, length)), rng.normal(size=7) + 1j * rng.normal(size=7)
    padded = np.pad(traces, ((0, 0), (0, 7)))
    expected = np.transpose([padded[:, i : i + 7] @ probe for i in range(length)])
    assert matched(traces, probe) == pytest.approx(expected, abs=1e-12)
