import dataclasses

import numpy as np
import pytest
from helpers import bare, error

import napari_patsr as pat
from napari_patsr.calibration.sound_speed import speed_error
from napari_patsr.learning.rigs import LINE

TRUTH = pat.phantom("vasculature", 81, grid=LINE.grid)


def scanned(truth=TRUTH, **changes):
    scan = pat.simulate(
        truth,
        acquisition=dataclasses.replace(LINE.acquisition, transducer=None, **changes),
        samples=LINE.samples,
        snr=40,
        seed=0,
    )
    return pat.calibrate(scan, sound_speed=1500)


def test_the_default_and_dudounet_recover_what_delay_and_sum_loses():
    scan = scanned()
    default, dudounet = (pat.correct(scan, model=model) for model in (None, "dudounet"))
    assert (default.report.model, default.report.verdict, default.grid) == (
        "recurrent",
        "consistent",
        LINE.grid,
    )
    assert (default.arbitrary_units, dudounet.arbitrary_units, default.report.sound_speed) == (
        False,
        False,
        None,
    )
    scores = [pat.compare(image, TRUTH).psnr for image in (pat.reconstruct(scan), dudounet, default)]
    assert scores[0] + 5 < scores[1] < scores[2] - 2


def test_bare_signals_of_any_scale_and_a_stack_keep_their_amplitude():
    scan = scanned()
    stack = bare(scan, [scan.signals * g + 7 for g in (3e3, 1e3, 0)])
    first, second, blank = pat.correct(stack, model="recurrent").data
    assert error(first / 3e3, TRUTH.data) < 0.2
    assert error(second, first / 3) < 0.05
    assert not blank.any()


def test_the_default_is_universal_where_recurrent_leaves_more_than_the_noise():
    fine = pat.phantom("vasculature", 81, grid=LINE.grid.finer(3))
    scan = scanned(fine)
    default, recurrent = (pat.correct(scan, model=model, grid=LINE.grid) for model in (None, "recurrent"))
    assert default.report.model == "universal"
    assert pat.compare(default, fine).correlation > pat.compare(recurrent, fine).correlation + 0.05


@pytest.mark.parametrize("speed", [1485, 1530])
def test_a_wrong_sound_speed_is_refined(speed):
    image = pat.correct(scanned(sound_speed=speed))
    assert image.report.sound_speed == pytest.approx(speed, abs=4)
    assert pat.compare(image, TRUTH).correlation > 0.96


def test_a_speed_that_explains_the_data_stands_though_the_search_would_move_it():
    scan = scanned(pat.phantom("vasculature", 2, grid=LINE.grid))
    assert speed_error(scan, LINE.grid, "cpu") != 0
    assert pat.correct(scan).report.sound_speed is None


def test_k_waves_own_scan(kwave):
    scan, truth, _ = kwave("line_vessels")
    default, tv = pat.correct(scan, grid=truth.grid), pat.reconstruct(scan, grid=truth.grid, method="tv")
    assert default.report.verdict == "consistent"
    assert error(default.data, truth.data) < error(tv.data, truth.data)


def test_sources_beyond_the_field_do_not_spoil_it():
    truth = pat.phantom("vasculature", 82, grid=pat.Grid((160, 170), 1e-4, (0, 8.05e-3)))
    assert pat.compare(truth, pat.correct(scanned(truth))).correlation > 0.85


def test_recurrent_suits_another_probe_once_it_is_trained_for_it(blobs):
    line = pat.Line(0.2e-3, 40, (0, -4e-3))
    scan = pat.simulate(blobs, line, sampling_rate=12e6, transducer=pat.Transducer(1.5e6, 1), snr=40, seed=0)
    with pytest.raises(pat.PatsrError, match="does not suit"):
        pat.correct(scan, model="recurrent", grid=blobs.grid)
    short = dataclasses.replace(pat.RECIPES["fine-tune-line"][""], examples=4, batch=2, passes=2, rounds=1)
    pat.train("probe", short, scan=scan, progress=lambda _: None)
    assert pat.model_card("probe").recipe.start_from == "recurrent"
    assert pat.correct(scan, model="probe", grid=blobs.grid).report.verdict == "consistent"


def test_a_long_stack_is_corrected_lazily():
    scan = scanned()
    stack = pat.Scan(scan.signals * np.arange(1, 31)[:, None, None], scan.detectors, 25e6)
    image = pat.correct(stack, model="dudounet", lazy=True)
    assert error(image.data[29].compute(), 30 * image.data[0].compute()) < 1e-3


@pytest.mark.parametrize("model", ["recurrent", "dudounet"])
def test_a_line_listed_from_the_other_end_gives_the_same_image(model):
    scan = scanned()
    detectors = pat.Detectors(scan.detectors.positions[::-1])
    reversed_ = dataclasses.replace(scan, signals=scan.signals[::-1], detectors=detectors)
    images = [pat.correct(one, model=model, refocus=False) for one in (scan, reversed_)]
    assert images[1].grid == LINE.grid
    assert error(images[1].data, images[0].data) < 0.01


@pytest.mark.parametrize(("model", "least"), [("recurrent", 0.99), ("dudounet", 0.9)])
def test_a_line_with_dead_channels_stays_a_line(model, least):
    image = pat.correct(pat.leave_out(scanned(), [0, 40, 41]), model=model, refocus=False)
    assert (image.report.verdict, image.grid) == ("consistent", LINE.grid)
    assert pat.compare(image, TRUTH).correlation > least


def test_noise_does_not_move_the_sound_speed():
    truth = pat.phantom("vasculature", 3, grid=LINE.grid)
    scan = pat.simulate(truth, acquisition=LINE.acquisition, samples=LINE.samples, snr=15, seed=0)
    assert speed_error(scan, LINE.grid, "cpu") == 0
