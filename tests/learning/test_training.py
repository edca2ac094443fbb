from dataclasses import replace

import numpy as np
import psutil
import pytest
import skimage.io

import napari_patsr as pat
from napari_patsr.io.formats.npy import load_arrays
from napari_patsr.learning.data.examples import Source
from napari_patsr.learning.training.checkpoints import load_checkpoint
from napari_patsr.learning.training.fitting.fitter import Fitter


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
        (Fitter, "learn", lambda *_: (np.nan, []), "NaN"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(target, name, spoiler)
            with pytest.raises(pat.PatsrError, match=words):
                pat.train(folder, resume=True)
        assert [file.read_bytes() for file in folder.iterdir()] == [good]
    assert len(load_checkpoint(folder)[0].losses) == 1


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
    recipe = replace(pat.RECIPES["fine-tune"][""], examples=4, batch=2, passes=1, rounds=1)
    scores = dict(pat.model_card(pat.train("tuned", recipe)).scores)
    assert scores["correlation, multi-ellipse"] > 0.9


def test_examples_are_seeded_and_moves_keep_pairs_together(tiny):
    recipe = replace(
        tiny,
        rig=replace(tiny.rig, detectors=pat.Ring(20e-3, 128), transducer=pat.Transducer()),
        families=("multi-ellipse",),
        passes=8,
    )
    source = Source(recipe)
    first = source.training(0)
    assert np.array_equal(first.truths, Source(recipe).training(0).truths)
    assert not any(
        np.array_equal(first.truths[0], other.truths[0])
        for other in (source.training(1), source.validation())
    )
    alike = []
    source.teach(
        first, 0, lambda inputs, truths: alike.append(np.corrcoef(inputs[0].ravel(), truths.ravel())[0, 1])
    )
    assert min(alike) > 0.6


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
    assert load_checkpoint(tmp_path / "run")[0].recipe == tiny
    (tmp_path / "run" / "checkpoint.npz").write_text("damaged")
    with pytest.raises(pat.PatsrError, match=r"checkpoint\.npz"):
        pat.train(tmp_path / "run", resume=True, separate=True)
