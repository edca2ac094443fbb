import tracemalloc

import numpy as np
import pytest
import rigs

import napari_patsr as pat
from napari_patsr.calibration.first_response import first_amplitude
from napari_patsr.calibration.transducer_estimate import Estimation
from napari_patsr.core.progress import ignore

FREQUENCIES = np.linspace(0, 10e6, 200)


def likeness(first, second):
    """The correlation of two transducers' pulses: −1 for opposite polarities."""
    one, other = (transducer.response(FREQUENCIES) for transducer in (first, second))
    return np.vdot(one, other).real / np.linalg.norm(one) / np.linalg.norm(other)


@pytest.fixture(scope="module")
def ring():
    return rigs.case("ring", "vessels", "ringing", seed=1, pixels=64)


@pytest.fixture(scope="module")
def estimate(ring):
    return pat.estimate_transducer(ring.scan)


@pytest.mark.parametrize(
    ("layout", "kind", "band"),
    [
        ("line", "vessels", "ringing"),
        ("line", "points", "gaussian"),
        ("arc", "tissue", "wide"),
        ("half ring", "discs", "two lobes"),
        ("sparse ring", "tissue", "narrow"),
    ],
)
def test_the_response_of_another_forward_model_is_found(layout, kind, band):
    case = rigs.case(layout, kind, band, seed=1, pixels=80)
    assert likeness(pat.estimate_transducer(case.scan), case.stated().transducer) > 0.9


def test_inverted_signals_give_the_inverted_response_at_any_scale(ring, estimate):
    inverted = pat.Scan(-1e12 * ring.scan.signals, acquisition=ring.scan.acquisition)
    assert likeness(estimate, ring.stated().transducer) > 0.97
    assert likeness(estimate, pat.estimate_transducer(inverted)) < -0.99


def test_a_clean_scan_gives_and_takes_the_response_of_the_raw_signals(ring, estimate):
    cleaned = pat.clean(ring.scan, phase=120)
    assert likeness(pat.estimate_transducer(cleaned), estimate) > 0.97
    raw, late = (
        pat.reconstruct(pat.calibrate(scan, transducer=estimate), grid=ring.truth.grid)
        for scan in (ring.scan, cleaned)
    )
    assert pat.compare(late, raw).correlation > 0.99


def test_a_stored_clean_scan_keeps_its_phase_shift(ring, tmp_path):
    pat.write(tmp_path / "clean.hdf5", pat.clean(ring.scan, phase=120))
    assert pat.read(tmp_path / "clean.hdf5").phase_shift == 120


def test_a_response_is_refused_where_the_shift_of_cleaning_is_unknown(ring, estimate):
    scan = pat.Scan(ring.scan.signals, acquisition=ring.scan.acquisition, cleaned=True, phase_shift=None)
    with pytest.raises(pat.PatsrError, match="give phase=0"):
        pat.calibrate(scan, transducer=estimate)


def test_a_stack_gets_one_estimate_and_keeps_a_stated_width(ring, estimate):
    stack = pat.Scan(
        ring.scan.signals * np.float32([[[1]], [[0]], [[0.3]]]),
        acquisition=ring.scan.acquisition,
        transducer=pat.Transducer(width=ring.width),
    )
    found = pat.estimate_transducer(stack)
    assert found.width == ring.width
    assert likeness(found, estimate) > 0.97


def test_a_lobe_that_a_line_cannot_focus_is_left_out():
    case = rigs.case("line", "points", "gaussian", seed=1, pixels=64)
    signals = case.scan.signals
    aliased = signals + 2 * signals * np.resize(np.float32([1, -1]), signals.shape[1])
    gains = np.abs(
        pat.estimate_transducer(pat.Scan(aliased, acquisition=case.scan.acquisition)).response(
            np.linspace(13e6, 20e6, 50)
        )
    )
    assert gains.max() < 0.02


def test_noise_gives_a_response_and_no_error():
    noise = np.random.default_rng(0).standard_normal((12, 200))
    found = pat.estimate_transducer(pat.Scan(noise, pat.Ring(4e-3), 20e6))
    assert np.isfinite(found.impulse_response.values).all()


def test_an_oscilloscopes_long_record_takes_little_memory():
    times = (np.arange(20_000) - 5000) / 1e9
    signals = np.tile(np.sin(2 * np.pi * 3e6 * times) * np.exp(-((times / 0.3e-6) ** 2)), (4, 1))
    scan = pat.Scan(signals, pat.Ring(10e-3), 1e9)
    tracemalloc.start()
    try:
        frequencies, amplitude = first_amplitude(signals, scan)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert frequencies[amplitude.argmax()] == pytest.approx(3e6, rel=0.15)
    assert peak < 100e6


def test_it_reports_progress_and_can_be_stopped(ring):
    seen = []

    def stop(done):
        seen.append(done)
        if done > 0.3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        pat.estimate_transducer(ring.scan, progress=stop)
    assert seen == sorted(seen)
    assert seen[0] < 0.05 < 0.3 < seen[-1] < 0.35


@pytest.mark.parametrize("is_signed", [False, True])
def test_the_polarity_is_doubtful_only_if_the_object_does_not_tell_it(is_signed):
    source = rigs.source_for("discs", 96, np.random.default_rng(1))
    source = source - is_signed * source[::-1, ::-1]  # turned half round, that is its own negative
    ring = pat.Ring(10e-3, 48)
    response = rigs.response_for("ringing", 3e6, np.random.default_rng(1))
    signals = rigs.signals_of(source, pat.Grid(source.shape, 0.05e-3), ring, 0, response)
    estimation = Estimation(pat.clean(pat.Scan(signals, ring, rigs.RATE), phase=0), "cpu", ignore)
    estimation.blind()
    assert ["polarity is doubtful" in doubt for doubt in estimation.doubts] == [True] * is_signed
