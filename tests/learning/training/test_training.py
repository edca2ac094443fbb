from dataclasses import replace

import numpy as np
import psutil
import pytest
import skimage.io
from helpers import error

import napari_patsr as pat
from napari_patsr.io.formats.npy import load_arrays
from napari_patsr.learning.data.examples import ExampleSource
from napari_patsr.learning.data.masks import pictures_in, vessel_patch
from napari_patsr.learning.store.arrays import load_medium
from napari_patsr.learning.training.checkpoints import load_checkpoint
from napari_patsr.learning.training.fitting.fitter import Fitter
from napari_patsr.learning.training.fitting.losses import information_loss


def weights(folder):
    return np.concatenate([array.ravel() for array in load_arrays(folder / "weights.npz").values()])


def stop_after(rounds):
    def progress(update):
        if len(update.losses) == rounds:
            raise KeyboardInterrupt

    return progress


def test_training_learns_and_a_stopped_run_resumes_to_the_same_model(tiny):
    recipe, updates = replace(tiny, rounds=8, learning_rate=0.01, fixed=True), []
    whole = pat.train("whole", recipe, progress=updates.append)
    assert updates[-1].losses[-1][1] < updates[-1].losses[0][1]
    assert (updates[-1].done, updates[-1].preview.shape) == (1, (3, 128, 128))
    with pytest.raises(KeyboardInterrupt):
        pat.train("broken", recipe, progress=stop_after(3))
    assert "broken" not in pat.models()
    with pytest.raises(pat.PatsrError, match="Resume it"):
        pat.train("broken", recipe)
    assert np.allclose(weights(pat.train("broken", resume=True)), weights(whole), atol=1e-3)
    for name, words in (("whole", "already a model"), ("focused", "shipped"), (" ", "name")):
        with pytest.raises(pat.PatsrError, match=words):
            pat.train(name, recipe)


def test_neither_a_full_disk_nor_nans_cost_the_checkpoint(tiny, tmp_path, monkeypatch):
    folder = tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        pat.train(folder, tiny, progress=stop_after(1))
    good = (folder / "checkpoint.npz").read_bytes()

    def fill_the_disk(draft, **_):
        draft.write_text("half")
        raise OSError("No space left on device")

    for target, name, spoiler, words in (
        (np, "savez", fill_the_disk, "No space"),
        (Fitter, "train_step", lambda *_: (np.nan, []), "NaN"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(target, name, spoiler)
            with pytest.raises(pat.PatsrError, match=words):
                pat.train(folder, resume=True)
        assert [file.read_bytes() for file in folder.iterdir()] == [good]
    assert len(load_checkpoint(folder).run.losses) == 1


def test_a_model_for_a_scan_and_masks_suits_that_scan(tiny, tmp_path, blobs):
    (masks := tmp_path / "masks").mkdir()
    for seed in range(3):
        skimage.io.imsave(
            masks / f"{seed}.png", (255 * pat.phantom("vasculature", seed).data).astype(np.uint8)
        )
    scan = pat.simulate(
        blobs, pat.Line(3e-4, 32, (0, -4e-3)), sampling_rate=20e6, transducer=pat.Transducer(1e6)
    )
    pat.train("probe", replace(tiny, rounds=1), scan=scan, masks=masks)
    card = pat.model_card("probe")
    assert (card.recipe.rig.detectors, card.recipe.families) == (scan.detectors, ("masks",))
    assert card.recipe.rig.incompatibility(scan) is None
    assert str(tmp_path) not in (pat.models()["probe"] / "card.json").read_text()
    assert pat.correct(scan, model="probe", grid=blobs.grid, check=False).grid == blobs.grid


def test_pairs(tiny, blobs):
    stack = pat.Image([blobs.data] * 3, blobs.grid)
    with pytest.raises(pat.PatsrError, match="two or more"):
        pat.train("pairs", tiny, pairs=[(blobs, blobs)])
    pat.train("pairs", replace(tiny, rounds=1), pairs=[(stack, blobs)])
    assert pat.model_card("pairs").pixel_size == blobs.grid.pixel_size
    assert pat.correct(blobs, model="pairs").report.verdict == "unchecked"


def test_fine_tuning_starts_from_the_shipped_weights():
    def stop_once_scored(update):
        if update.preview is not None:
            raise KeyboardInterrupt

    recipe = replace(pat.RECIPES["fine-tune"][""], examples=2, batch=2)
    with pytest.raises(KeyboardInterrupt):
        pat.train("tuned", recipe, progress=stop_once_scored)
    assert dict(pat.model_card("tuned").scores)["correlation, scenes"] > 0.7


def test_the_papers_recipe_is_section_3_3_3():
    recipe = pat.RECIPES["paper-dunet"][""]
    assert (recipe.batch, recipe.rounds, recipe.patience, recipe.loss, recipe.architecture.dropout) == (
        8,
        100,
        5,
        "mae",
        0.2,
    )
    assert (recipe.examples, recipe.rig.radius_error, pat.RECIPES["paper"][""].rounds) == (1080, 0.05, 20)


def test_a_separate_process_that_dies_or_refuses_says_so(tiny, tmp_path):
    def kill(update):
        for child in psutil.Process().children():
            if "napari_patsr.learning.training.worker" in child.cmdline():
                child.kill()

    with pytest.raises(pat.PatsrError, match="broke off"):
        pat.train(tmp_path / "run", tiny, separate=True, progress=kill)
    assert load_checkpoint(tmp_path / "run").run.recipe == tiny
    (tmp_path / "run" / "checkpoint.npz").write_text("damaged")
    with pytest.raises(pat.PatsrError, match=r"checkpoint\.npz"):
        pat.train(tmp_path / "run", resume=True, separate=True)


def test_the_information_loss_is_equations_6_and_7(rng):
    wanted, latent, mean = rng.standard_normal((3, 2, 4, 4, 5), np.float32)
    sigma = 1 / (1 + np.exp(latent.mean(axis=(1, 2), keepdims=True))) + 1
    expected = np.mean((wanted - mean) ** 2 / (2 * sigma**2) + np.log(sigma))
    assert float(information_loss(wanted, latent, mean)) == pytest.approx(expected, rel=1e-5)


def test_dudounet_trains_with_its_autoencoder_on_a_folder_of_gifs(tmp_path, monkeypatch, rng):
    for seed in range(3):
        mask = pat.phantom("vasculature", seed, grid=pat.Grid((300, 290), 7e-5)).data > 0.5
        skimage.io.imsave(tmp_path / f"{seed}_manual1.gif", np.uint8(255) * mask, check_contrast=False)
    patch = vessel_patch(pictures_in(tmp_path, 584), rng)
    assert patch.shape == (128, 128)
    assert 0.04 <= patch.mean() <= 0.25
    small = {
        part: replace(r, architecture=replace(r.architecture, widths=(8, 8)), examples=8, batch=4, rounds=1)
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
    recipe = replace(tiny, rig=rig, examples=2, batch=2, passes=1, rounds=1)
    plain, aberrated = (ExampleSource(recipe, medium=m).training(0) for m in (None, medium))
    assert np.array_equal(plain.truths, aberrated.truths)
    assert error(aberrated.inputs, plain.inputs) > 0.3
    folder = pat.train("lab", recipe, medium=medium)
    assert np.array_equal(load_medium(folder).sound_speed, medium.sound_speed)
    scan = pat.simulate(blobs, acquisition=rig.acquisition, samples=rig.samples, medium=medium)
    assert pat.correct(scan, model="lab", check=False).data.any()


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"rounds": 0}, "number of rounds"),
        ({"minutes": "ten"}, "number of minutes"),
        ({"seed": -1}, "seed"),
        ({"recipe": 3}, "recipe cannot be 3"),
        ({"masks": 3}, "masks cannot be 3"),
        ({"credit": ["me"]}, "credit cannot be"),
        ({"recipe": "dunet", "part": "two-point"}, "no part"),
        ({"recipe": "fine-tune-line", "pairs": [(pat.phantom("two-point"),) * 2] * 2}, "needs scans"),
    ],
)
def test_bad_keywords_are_refused_before_anything_is_written(keywords, words, tmp_path):
    with pytest.raises(pat.PatsrError, match=words):
        pat.train(tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def test_a_classifier_trains_on_its_classes(tiny):
    updates = []
    recipe = replace(tiny, architecture=replace(tiny.architecture, network="unetc"), rounds=1)
    card = pat.model_card(pat.train("classifier", recipe, progress=updates.append))
    assert [name for name, _ in card.scores] == ["validation loss", "accuracy"]
    assert updates[-1].losses[0][1] == pytest.approx(np.log(3), rel=0.2)
    assert updates[-1].preview is None
