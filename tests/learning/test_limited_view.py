import dataclasses

import numpy as np
import pytest
import skimage
from helpers import bare, error

import napari_patsr as pat
from napari_patsr.learning.data.examples import Source
from napari_patsr.learning.data.masks import pictures_in, vessel_patch
from napari_patsr.learning.rigs import LINE
from napari_patsr.learning.store.cards import load_medium
from napari_patsr.learning.training.fitting import keras
from napari_patsr.learning.training.fitting.fitter import information_loss
from napari_patsr.learning.training.fitting.keras_layers import Fourier, build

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
    first, second, blank = pat.correct(bare(scan, [scan.signals * g + 7 for g in (3e3, 1e3, 0)])).data
    assert error(first / 3e3, TRUTH.data) < 0.2
    assert error(second, first / 3) < 0.05
    assert not blank.any()


@pytest.mark.parametrize("speed", [1485, 1530])
def test_a_wrong_sound_speed_is_refined(speed):
    image = pat.correct(scanned(sound_speed=speed))
    assert image.report.sound_speed == pytest.approx(speed, abs=4)
    assert pat.compare(image, TRUTH).correlation > 0.96


def test_k_waves_own_scan(kwave):
    scan, truth, _ = kwave("line_vessels")
    default, tv = pat.correct(scan, grid=truth.grid), pat.reconstruct(scan, grid=truth.grid, method="tv")
    assert default.report.verdict == "consistent"
    assert error(default.data, truth.data) < error(tv.data, truth.data)


def test_sources_beyond_the_field_do_not_spoil_it():
    truth = pat.phantom("vasculature", 82, grid=pat.Grid((160, 170), 1e-4, (0, 8.05e-3)))
    assert pat.compare(truth, pat.correct(scanned(truth))).correlation > 0.85


def test_another_probe_gets_tv_until_it_is_trained_for(blobs, monkeypatch):
    line = pat.Line(0.2e-3, 40, (0, -4e-3))
    scan = pat.simulate(blobs, line, sampling_rate=12e6, transducer=pat.Transducer(1.5e6, 1), snr=40, seed=0)
    image = pat.correct(scan, grid=blobs.grid)
    assert image.report.verdict == "physical"
    assert np.array_equal(image.data, pat.reconstruct(scan, grid=blobs.grid, method="tv").data)
    short = dataclasses.replace(pat.RECIPES["fine-tune-line"][""], examples=4, batch=2, passes=2, rounds=1)
    monkeypatch.setitem(pat.RECIPES, "fine-tune-line", {"": short})
    pat.train("probe", scan=scan)
    assert pat.model_card("probe").recipe.start_from == "recurrent"
    assert pat.correct(scan, model="probe", grid=blobs.grid).report.verdict == "consistent"


def test_a_long_stack_is_corrected_lazily():
    scan = scanned()
    stack = pat.Scan(scan.signals * np.arange(1, 31)[:, None, None], scan.detectors, 25e6)
    image = pat.correct(stack, model="dudounet", lazy=True)
    assert error(image.data[29].compute(), 30 * image.data[0].compute()) < 1e-3


def test_fourier_is_the_centred_unitary_transform(rng):
    x = rng.standard_normal((2, 8, 12, 2), np.float32)
    spectrum = Fourier()(x)
    expected = np.fft.fftshift(np.fft.fft2(x[..., 0] + 1j * x[..., 1], norm="ortho"), (1, 2))
    assert np.allclose(np.array(spectrum) @ (1, 1j), expected, atol=1e-5)
    assert np.allclose(Fourier(inverse=True)(spectrum), x, atol=1e-5)


def test_the_information_loss_is_equations_6_and_7(rng):
    wanted, latent, mean = rng.standard_normal((3, 2, 4, 4, 5), np.float32)
    sigma = 1 / (1 + np.exp(latent.mean(axis=(1, 2), keepdims=True))) + 1
    expected = np.mean((wanted - mean) ** 2 / (2 * sigma**2) + np.log(sigma))
    assert float(information_loss(wanted, latent, mean)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("network", ["plain-unet", "ynet", "deunet", "dudounet"])
def test_each_network_uses_both_inputs(network, rng):
    model, x = (
        build(pat.Architecture(network, (8, 8, 8), view="dual")).model,
        rng.random((2, 16, 24, 2), np.float32),
    )
    model.set_weights([w + 0.5 * (w.shape == (1,)) for w in model.get_weights()])  # clear of the clipping
    answers = [keras.tree.flatten(model([x * keep]))[0] for keep in np.float32([(1, 1), (0, 1), (1, 0)])]
    assert not np.allclose(answers[0], answers[1])
    assert not np.allclose(answers[0], answers[2])


def test_dudounet_trains_with_its_autoencoder_on_a_folder_of_gifs(tmp_path, monkeypatch, rng):
    for seed in range(3):
        mask = pat.phantom("vasculature", seed, grid=pat.Grid((300, 290), 7e-5)).data > 0.5
        skimage.io.imsave(tmp_path / f"{seed}_manual1.gif", np.uint8(255) * mask, check_contrast=False)
    patch = vessel_patch(pictures_in(tmp_path, 584), rng)
    assert patch.shape == (128, 128)
    assert 0.04 <= patch.mean() <= 0.25
    small = {
        part: dataclasses.replace(
            r, architecture=dataclasses.replace(r.architecture, widths=(8, 8)), examples=8, batch=4, rounds=1
        )
        for part, r in pat.RECIPES["table-dudounet-mi"].items()
    }
    monkeypatch.setitem(pat.RECIPES, "small", small)
    updates = []
    pat.train("mine", "small", masks=tmp_path, credit="Drawn by a test.", progress=updates.append)
    training, validation = updates[-1].losses[0]
    assert training > validation + 0.2  # the information term's log σ is in the first alone
    assert pat.model_card("mine").data.endswith("Drawn by a test.")


def test_a_model_learns_in_a_medium_and_is_checked_through_it(tiny, blobs):
    grid = pat.Grid((100, 100), 0.3e-3)
    medium = pat.Medium(grid, np.where(np.hypot(grid.x, grid.y[:, None]) < 8e-3, 1650, 1500))
    rig = pat.Rig(pat.Ring(12e-3, 32), sampling_rate=8e6, samples=130, transducer=pat.Transducer(0.7e6))
    recipe = dataclasses.replace(tiny, rig=rig, examples=2, batch=2, passes=1, rounds=1)
    plain, aberrated = (Source(recipe, medium=m).training(0) for m in (None, medium))
    assert np.array_equal(plain.truths, aberrated.truths)
    assert error(aberrated.inputs, plain.inputs) > 0.3
    folder = pat.train("lab", recipe, medium=medium)
    assert np.array_equal(load_medium(folder).sound_speed, medium.sound_speed)
    scan = pat.simulate(blobs, acquisition=rig.acquisition, samples=rig.samples, medium=medium)
    assert pat.correct(scan, model="lab", check=False).data.any()
