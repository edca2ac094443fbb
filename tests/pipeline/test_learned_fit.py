"""Default correction of bare signals from the independent forward model."""

from dataclasses import replace

import numpy as np
import pytest
import rigs
from helpers import error

import napari_patsr as pat
from napari_patsr.calibration.autofocus import best_focus
from napari_patsr.learning.inference import refining
from napari_patsr.learning.inference.runtime import run_network


@pytest.fixture(scope="module")
def half_ring():
    return rigs.case("half ring", "vessels", "ringing", seed=1, pixels=64)


@pytest.fixture(scope="module")
def corrected(half_ring):
    return pat.correct(half_ring.scan, grid=half_ring.truth.grid)


def correlation(image, truth):
    return pat.compare(image, truth).correlation


def test_bare_signals_calibrate_their_own_operator(half_ring, corrected):
    report = corrected.report
    assert (report.model, report.method, report.verdict) == ("universal", "learned", "consistent")
    assert report.unexplained[0] < report.unexplained[1] / 2
    assert "estimated from the scan" in str(report)
    again = pat.calibrate(half_ring.scan, transducer=report.transducer)
    assert correlation(pat.reconstruct(again, grid=corrected.grid, method="tv"), corrected) > 0.95


@pytest.mark.parametrize(
    ("layout", "kind"), [("line", "vessels"), ("sparse ring", "tissue"), (rigs.IRREGULAR, "discs")]
)
def test_it_beats_the_model_based_image_on_any_rig(layout, kind):
    case = rigs.case(layout, kind, "ringing", seed=1, pixels=64)
    scan = pat.leave_out(case.scan, [3])
    physical = pat.reconstruct(scan, grid=case.truth.grid, method="model-based")
    image = pat.correct(scan, grid=case.truth.grid)
    assert correlation(image, case.truth) > correlation(physical, case.truth)


def test_held_out_detectors_overrule_a_focus_that_draws_a_disc_into_a_point():
    case = rigs.case("line", rigs.LARGE_DISCS, "two lobes", seed=10068, pixels=112)
    assert best_focus(case.scan).sound_speed < 1400
    image = pat.correct(case.scan, grid=case.truth.grid)
    assert image.report.sound_speed is None
    assert correlation(image, case.truth) > 0.9


def with_uneven_gains(scan, seed):
    rng = np.random.default_rng([seed, 1])
    gains = rng.lognormal(0, rng.uniform(0.15, 0.4), (len(scan.signals), 1))
    return replace(scan, signals=(scan.signals * gains).astype(np.float32))


def test_they_overrule_a_small_change_of_speed_that_fails():
    case = rigs.case("half ring", "discs", "two lobes", seed=2012, pixels=112)
    scan = with_uneven_gains(case.scan, 2012)
    assert 0.95 < best_focus(scan).sound_speed / scan.sound_speed < 0.98
    image = pat.correct(scan, grid=case.truth.grid)
    assert image.report.sound_speed is None
    assert correlation(image, case.truth) > 0.95


def test_but_not_one_that_sharpens_points():
    case = rigs.case("line", rigs.POINTS, "wide", seed=2124, pixels=112)
    report = pat.correct(pat.calibrate(case.scan, sound_speed=1530), grid=case.truth.grid).report
    assert report.sound_speed == pytest.approx(rigs.SPEED, abs=10)
    assert report.verdict == "consistent"


def test_a_large_change_of_speed_that_they_do_not_confirm_is_named():
    case = rigs.case("line", rigs.LARGE_DISCS, "narrow", seed=2178, pixels=112)
    wrong_pitch = pat.Detectors(case.scan.detectors.positions * (1.018, 1))
    report = pat.correct(pat.calibrate(case.scan, detectors=wrong_pitch), grid=case.truth.grid).report
    assert report.verdict == "doubtful"
    assert "do not confirm that speed" in str(report)


def test_a_rig_that_is_ten_times_smaller_and_faster_gives_the_same_image(half_ring, corrected):
    scan = half_ring.scan
    small = pat.Scan(scan.signals, pat.Detectors(scan.detectors.positions / 10), 10 * scan.sampling_rate)
    image = pat.correct(small, grid=pat.Grid((64, 64), 0.01e-3))
    assert np.corrcoef(image.data.ravel(), corrected.data.ravel())[0, 1] > 0.995


def test_the_verdict_does_not_depend_on_the_field_of_view(half_ring, corrected):
    corner = pat.correct(half_ring.scan, grid=pat.Grid((17, 23), 0.1e-3, (1.5e-3, -1e-3)))
    assert corner.report.verdict == "consistent"
    assert corner.report.consistency == pytest.approx(corrected.report.consistency, abs=0.03)


def test_nor_does_that_of_a_close_call(data):
    """Slow waves fill this record, and a deeper field explains more of them."""
    traces = np.load(data / "measured/linear_wires.npz")["signals"][1, 40:88, :800]
    scan = pat.Scan(traces, pat.Line(0.4e-3), 30e6, 1480)
    whole, part = (
        pat.correct(scan, grid=grid).report for grid in (None, pat.Grid((40, 40), 0.1e-3, (0, 0.01)))
    )
    assert (part.verdict, part.method) == (whole.verdict, whole.method)
    assert part.unexplained == pytest.approx(whole.unexplained)


def test_each_device_gives_the_source(half_ring, device):
    image = pat.correct(half_ring.stated(), grid=half_ring.truth.grid, refocus=False, device=device)
    assert correlation(image, half_ring.truth) > 0.95


@pytest.mark.parametrize("lazy", [False, True])
def test_frames_keep_their_ratio_and_a_blank_one_stays_blank(half_ring, lazy):
    scan = half_ring.stated()
    stack = pat.Scan(scan.signals * np.float32([[[1]], [[0.01]], [[0]]]), acquisition=scan.acquisition)
    image = pat.correct(stack, grid=half_ring.truth.grid, refocus=False, lazy=lazy)
    bright, faint, blank = np.asarray(image.data)
    assert error(100 * faint, bright) < 0.02
    assert not blank.any()


def test_a_faint_object_that_the_network_erases_is_put_back(monkeypatch):
    def erasing(*arguments):
        (image,) = run_network(*arguments)
        return [image * (image > 0.1 * image.max())]

    case = rigs.case("ring", "discs", "wide", seed=1, pixels=64)
    fine = pat.Grid((192, 192), 0.1e-3 / 3)
    places = (-1.5e-3, -1e-3), (1.5e-3, 1e-3)

    def discs(grid, radius):
        return [np.hypot(grid.x - x, grid.y[:, None] - y) < radius for x, y in places]

    strong, faint = discs(fine, 0.4e-3)
    signals = rigs.signals_of(strong + 0.02 * faint, fine, case.scan.detectors, 0, case.impulse_response)
    signals += 0.005 * signals.std() * np.random.default_rng(0).standard_normal(signals.shape)
    probe = pat.Transducer.measured(case.impulse_response, rigs.RATE, rigs.ZERO)
    scan = pat.calibrate(pat.Scan(signals, case.scan.detectors, rigs.RATE), transducer=probe)
    monkeypatch.setattr(refining, "run_network", erasing)
    image = pat.correct(scan, grid=case.truth.grid, refocus=False, check=False)
    strong, faint = (image.data[disc].sum() for disc in discs(image.grid, 0.5e-3))
    assert faint / strong == pytest.approx(0.02, rel=0.2)


def test_a_network_that_invents_gives_way_to_the_model_based_image(half_ring, monkeypatch):
    monkeypatch.setattr(refining, "run_network", lambda _, __, inputs: [3 * inputs[0][:, ::-1, :, :1]])
    image = pat.correct(half_ring.stated(), grid=half_ring.truth.grid, refocus=False)
    assert (image.report.verdict, image.report.method) == ("physical", "model-based")
    assert correlation(image, half_ring.truth) > 0.9


def test_the_residual_shows_where_the_image_cannot_explain_the_data():
    case = rigs.case("ring", "points", "wide", seed=1, pixels=64)
    source = np.kron(case.truth.data, np.ones((3, 3)))
    source[30:33, 150:153] = -source.max()  # no image is negative
    fine = pat.Grid(source.shape, 0.1e-3 / 3)
    signals = rigs.signals_of(source, fine, case.scan.detectors, case.width, case.impulse_response)
    scan = case._replace(scan=pat.Scan(signals, case.scan.detectors, rigs.RATE)).stated()
    residual = pat.correct(scan, grid=case.truth.grid, refocus=False).report.residual
    assert np.unravel_index(residual.data.argmin(), (64, 64)) == (10, 50)


def test_a_wrongly_stated_polarity_is_not_passed():
    case = rigs.case("ring", "points", "gaussian", seed=1, pixels=48)
    inverted = pat.Transducer.measured(-case.impulse_response, rigs.RATE, rigs.ZERO)
    image = pat.correct(pat.calibrate(case.scan, transducer=inverted), grid=case.truth.grid)
    fitted, back_projected = image.report.unexplained
    assert fitted > back_projected
    assert (image.report.method, image.report.verdict) == ("auto", "physical")


def test_too_few_detectors_leave_it_unchecked(half_ring):
    scan = pat.leave_out(half_ring.stated(), np.flatnonzero(np.arange(26) % 4))
    report = pat.correct(scan, grid=half_ring.truth.grid, refocus=False).report
    assert (report.verdict, report.unexplained) == ("unchecked", None)


@pytest.mark.parametrize(("wavelength", "first_element"), [(0, 40), (1, 40), (0, 16)])
def test_measured_wires_hold_nearly_all_of_the_image(data, wavelength, first_element):
    """The field has two rows of four wires, where the file's ultrasound image shows them."""
    traces = np.load(data / "measured/linear_wires.npz")["signals"][wavelength, first_element:][:48, :600]
    grid = pat.Grid((192, 192), 0.1e-3, (0, 9.6e-3))
    energy = pat.correct(pat.Scan(traces, pat.Line(0.4e-3), 30e6, 1480), grid=grid).data ** 2
    across = np.abs(grid.x[:, None] - np.array([-7.5e-3, -2.7e-3, 2.1e-3, 6.9e-3])).min(axis=1)
    upper, lower = (
        energy[np.hypot(across, grid.y[:, None] - depth) < 0.8e-3].sum() / energy.sum()
        for depth in (10.1e-3, 16.9e-3)
    )
    assert upper > lower > 0.05
    assert upper + lower > 0.9
