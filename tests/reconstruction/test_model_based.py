import numpy as np
import pytest
import rigs
from helpers import error

import napari_patsr as pat


@pytest.fixture(scope="module")
def half_ring():
    return rigs.case("half ring", "vessels", "ringing", seed=1, pixels=64)


def correlation(image, truth):
    return pat.compare(image, truth).correlation


@pytest.mark.parametrize(
    ("layout", "kind", "band", "least"),
    [
        ("line", "tissue", "wide", 0.85),
        ("arc", "discs", "two lobes", 0.95),
        ("ring", "tissue", "ringing", 0.95),
    ],
)
def test_a_stated_response_gives_the_source_of_another_forward_model(layout, kind, band, least):
    case = rigs.case(layout, kind, band, seed=1, pixels=64)
    image = pat.reconstruct(case.stated(), grid=case.truth.grid, method="model-based")
    assert correlation(image, case.truth) > least
    assert image.data.min() >= 0


def test_tikhonov_gives_the_source_too(half_ring):
    image = pat.reconstruct(
        half_ring.stated(), grid=half_ring.truth.grid, method="model-based", regulariser="tikhonov"
    )
    assert correlation(image, half_ring.truth) > 0.9


def test_sources_outside_the_field_do_not_spoil_it(half_ring):
    quarter = pat.Image(half_ring.truth.data[:32, 32:], pat.Grid((32, 32), 0.1e-3, (1.6e-3, -1.6e-3)))
    assert (
        correlation(pat.reconstruct(half_ring.stated(), grid=quarter.grid, method="model-based"), quarter)
        > 0.93
    )


@pytest.mark.parametrize(("first", "last"), [(330, None), (0, 500)])
def test_a_record_that_cuts_the_grid_short_still_gives_the_source(first, last):
    case = rigs.case("sparse ring", "vessels", "ringing", seed=0, pixels=64)
    scan = case.stated()
    cut = pat.Scan(scan.signals[:, first:last], acquisition=scan.acquisition, time_offset=first / rigs.RATE)
    assert correlation(pat.reconstruct(cut, grid=case.truth.grid, method="model-based"), case.truth) > 0.75


def test_a_grid_behind_a_line_is_refused_and_not_left_blank():
    scan = rigs.case("line", "points", "ringing", seed=1, pixels=32).stated()
    with pytest.raises(pat.PatsrError, match="behind the linear array"):
        pat.reconstruct(scan, grid=pat.Grid((16, 16), 0.1e-3, (0, -2e-3)), method="model-based")


def test_pixels_too_coarse_for_the_band_get_the_mean_of_finer_ones(half_ring):
    coarse = pat.Image(half_ring.truth.data.reshape(8, 8, 8, 8).mean(axis=(1, 3)), pat.Grid((8, 8), 0.8e-3))
    assert correlation(pat.reconstruct(half_ring.stated(), grid=coarse.grid, method="tv"), coarse) > 0.97


def test_ideal_2d_waves_give_the_source_on_each_device(small_scan, blobs, device):
    image = pat.reconstruct(small_scan, grid=blobs.grid, method="model-based", steps=30, device=device)
    assert correlation(image, blobs) > 0.99


@pytest.mark.parametrize("lazy", [False, True])
def test_frames_keep_their_ratio(half_ring, lazy):
    scan = half_ring.stated()
    stack = pat.Scan(scan.signals * np.float32([[[1]], [[0.01]]]), acquisition=scan.acquisition)
    image = pat.reconstruct(stack, grid=half_ring.truth.grid, method="model-based", steps=20, lazy=lazy)
    bright, faint = np.asarray(image.data)
    assert error(100 * faint, bright) < 0.01


def test_a_lazy_stack_solves_each_frames_wavelengths_together(half_ring):
    scan = half_ring.stated()
    other = scan.signals[::-1]
    signals = np.array([[scan.signals, other], [scan.signals + other, 0 * other], [other, 3 * scan.signals]])
    stack = pat.Scan(signals, acquisition=scan.acquisition, axes=[pat.Axis("wavelength"), "time"])
    whole, lazy = (
        pat.reconstruct(stack, grid=half_ring.truth.grid, method="tv", steps=10, lazy=lazy).data
        for lazy in (False, True)
    )
    assert error(np.asarray(lazy), whole) < 1e-3
    assert not whole[1, 1].any()
    assert error(whole[2, 1] / 3, whole[0, 0]) < 0.2


def test_a_data_sheets_band_does_not_stand_in_for_a_ringing_response(half_ring):
    true = half_ring.stated().transducer
    scan = pat.calibrate(half_ring.scan, transducer=pat.Transducer(true.center_frequency, true.bandwidth))
    image = pat.reconstruct(scan, grid=half_ring.truth.grid, method="model-based")
    assert correlation(image, half_ring.truth) > 0.85


def test_tv_is_a_setting_of_the_same_solver(half_ring):
    one, other = (
        pat.reconstruct(half_ring.stated(), grid=half_ring.truth.grid, method=method, steps=10).data
        for method in ("tv", "model-based")
    )
    assert np.array_equal(one, other)


def test_held_out_detectors_choose_a_stronger_penalty_for_more_noise():
    def roughness(snr):
        case = rigs.case("ring", "discs", "wide", seed=1, pixels=48, snr=snr)
        image = pat.reconstruct(case.stated(), grid=case.truth.grid, method="model-based")
        weaker = pat.reconstruct(case.stated(), grid=case.truth.grid, method="model-based", strength=0.03)
        return correlation(image, case.truth), correlation(weaker, case.truth)

    (quiet, _), (noisy, too_weak) = roughness(35), roughness(0)
    assert quiet > 0.99
    assert noisy > max(0.97, too_weak + 0.01)


@pytest.mark.parametrize("method", ["tv", "model-based"])
def test_a_band_above_the_nyquist_limit_is_refused(small_scan, method):
    scan = pat.calibrate(small_scan, transducer=pat.Transducer(9 * small_scan.sampling_rate))
    with pytest.raises(pat.PatsrError, match="the samples can hold"):
        pat.reconstruct(scan, method=method)
