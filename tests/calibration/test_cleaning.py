import h5py
import numpy as np
import pytest
import scipy.signal
from helpers import assert_three_discs, bare, error, peak

import napari_patsr as pat


@pytest.fixture(scope="module")
def banded(blobs):
    return pat.simulate(blobs, pat.Ring(12e-3, 128), samples=900, transducer=pat.Transducer(1.5e6, 0.6))


def test_offset_and_spike_go_and_the_input_is_untouched(banded, rng):
    dirty = banded.signals + rng.uniform(1, 2, (128, 1)).astype(np.float32)
    dirty[:, 40:46] += [5, -5, 5, -4, 2, -1]
    before = dirty.copy()
    assert error(pat.clean(bare(banded, dirty)).signals, banded.signals) < 0.01
    assert np.array_equal(dirty, before)


def test_skin_under_a_line_is_no_spike():
    grid = pat.Grid((40, 128), 1e-4, (0, 2.05e-3))
    skin = pat.Image(np.outer(np.arange(40) == 9, np.ones(128)), grid)
    scan = pat.simulate(skin, pat.Line(1e-4, 128), samples=600)
    assert peak(pat.reconstruct(bare(scan), grid=grid))[1] == pytest.approx(1e-3, abs=1e-4)


def test_a_clean_scan_is_left_as_it_is(banded):
    assert np.array_equal(pat.clean(banded).signals, banded.signals)


def test_phase_polarity_and_envelope(banded):
    analytic = scipy.signal.hilbert(banded.signals, 4096)[:, :900]
    assert error(pat.clean(banded, phase=90).signals, analytic.imag) < 0.01
    assert error(pat.clean(banded, invert=True).signals, -banded.signals) < 1e-5
    assert error(pat.clean(banded, envelope=True).signals, np.abs(analytic)) < 0.01


@pytest.mark.parametrize("degrees", [-60, 25, 120, 180])
def test_any_rig_phase_is_undone_even_at_a_wrong_radius(banded, blobs, degrees):
    turned = pat.calibrate(bare(pat.clean(banded, phase=degrees)), radius=13e-3)
    image = pat.reconstruct(pat.calibrate(pat.clean(turned), radius=12e-3), grid=blobs.grid)
    assert pat.compare(image, pat.reconstruct(banded, grid=blobs.grid)).correlation > 0.97


def test_band_gate_and_time_offset():
    times = np.arange(4000) / 50e6
    tones = np.sin(2 * np.pi * np.array([[0.1e6], [1e6], [2e6], [4e6], [10e6]]) * times)
    scan = pat.Scan(tones, pat.Line(1e-4), 50e6, phase=0)
    gains = pat.clean(scan, band=(1e6, 4e6), offset=False).signals[:, 1000:3000].std(axis=1) * 2**0.5
    assert gains == pytest.approx([0, 0.5, 16 / 17, 0.5, 0], abs=0.01)
    gated = pat.clean(scan, gate=(20e-6, 40e-6), time_offset=10e-6, band=(None, None), offset=False)
    assert gated.time_offset == 10e-6
    assert not gated.signals[:, np.r_[:500, 1501:4000]].any()
    assert np.allclose(gated.signals[:, 515:1485], tones[:, 515:1485], atol=1e-6)


def test_averaged_shots_stay_in_place(blobs):
    scan = pat.clean(pat.simulate(blobs, pat.Ring(12e-3, 720, 10, -360), samples=900), average=6)
    assert scan.signals.shape == (120, 900)
    assert pat.compare(pat.reconstruct(scan, grid=blobs.grid), blobs).correlation > 0.995


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"average": 7}, "nearest that works is 8"),
        ({"band": (3e6, 1e6)}, "band is empty"),
        ({"band": (1, 5)}, "unit"),
        ({"band": 5e6}, "pair"),
        ({"gate": (1e-3, 2e-3)}, "keeps none"),
    ],
)
def test_refusals(banded, options, words):
    with pytest.raises(pat.PatsrError, match=words):
        pat.clean(banded, **options)


def test_the_measured_discs_with_defaults(data):
    path = data / "measured" / "circular_three_discs.mat"
    assert_three_discs(pat.reconstruct(pat.read(path, detectors=pat.Ring(43.8e-3), sampling_rate=50e6)))


def test_the_measured_mouse_with_defaults_matches_its_stored_image(data):
    with h5py.File(data / "measured" / "arc_mouse_patato.hdf5") as file:
        scan = pat.Scan(file["raw_data"][0, 0], pat.Detectors(file["GEOMETRY"][:, :2]), 40e6, 1469)
        stored = pat.Image(file["recons/Reference Backprojection/0"][0, 0, 0], pat.Grid((333, 333), 75e-6))
    assert pat.compare(pat.reconstruct(scan, grid=stored.grid), stored).correlation > 0.9


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("waves", [2, 3])
def test_a_large_disc_of_which_only_the_edge_is_heard_comes_out_bright(sign, waves):
    grid = pat.Grid((128, 128), 0.16e-3)
    disc = pat.Image((np.hypot(grid.x - 1e-3, grid.y[:, None]) < 6e-3) * (0.6 + 50 * grid.x), grid)
    scan = pat.simulate(disc, pat.Ring(40e-3, 128), transducer=pat.Transducer(4e6, 0.6), waves=waves)
    found, known = (pat.reconstruct(one, grid=grid) for one in (bare(scan, sign * scan.signals), scan))
    assert pat.compare(found, known).correlation > 0.8
