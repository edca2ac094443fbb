import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.learning.store.arrays import load_weights, save_model
from napari_patsr.learning.training import trainer
from napari_patsr.learning.training.checkpoints import Run, load_checkpoint
from napari_patsr.learning.training.fitting.fitter import Fitter
from napari_patsr.learning.training.fitting.keras_network import KerasNetwork
from napari_patsr.learning.training.given_scans import scans_to_keep
from napari_patsr.learning.training.results import is_best
from napari_patsr.learning.training.task import LOSS, UNEXPLAINED

BAND = pat.Transducer(1.5e6, 1)


def have_same_weights(*models):
    first, second = map(load_weights, models)
    return all(np.array_equal(first[name], second[name]) for name in first)


def stop_when(condition):
    def progress(update):
        if condition(update):
            raise KeyboardInterrupt

    return progress


@pytest.fixture(scope="module")
def scan(blobs):
    return pat.simulate(blobs, pat.Ring(16e-3, 16), sampling_rate=10e6, transducer=BAND, snr=30, seed=0)


def test_a_stopped_run_has_learnt_from_a_scan_with_no_truth(scan, blobs, tmp_path):
    recipe = pat.RECIPES["fine-tune"][""]
    architecture = replace(recipe.architecture, widths=(4, 4), fold=4)
    recipe = replace(recipe, architecture=architecture, start_from=None)
    (start := tmp_path / "untrained").mkdir()
    save_model(
        start, replace(pat.model_card("universal"), recipe=recipe), KerasNetwork(architecture).weights()
    )
    recipe = replace(recipe, start_from=str(start), examples=2, batch=2, passes=16, rounds=2)
    recipe = replace(recipe, optimizer="adam", learning_rate=0.01, decay=False)
    with pytest.raises(KeyboardInterrupt):
        pat.train("mine", recipe, scans=[scan], grid=blobs.grid, progress=stop_when(lambda u: u.losses))
    card = pat.model_card("mine")
    scores = dict(card.scores)
    assert scores[LOSS] < scores[f"{LOSS} of the start"]
    assert scores[UNEXPLAINED] < scores[f"{UNEXPLAINED} of the start"]
    assert (card.images_seen, "One frame of the user's own scans" in card.data) == (32, True)
    assert not have_same_weights(pat.models()["mine"], start)
    assert (
        pat.compare(pat.correct(scan, model="mine", grid=blobs.grid, refocus=False), blobs).correlation > 0.9
    )


def test_a_run_that_is_stopped_at_once_has_the_default_and_can_be_resumed(scan, blobs):
    with pytest.raises(KeyboardInterrupt):
        pat.train(
            "mine", scans=[scan], grid=blobs.grid, minutes=0.01, progress=stop_when(lambda u: u.message)
        )
    folder = pat.models()["mine"]
    assert have_same_weights(folder, pat.models()["universal"])
    with pytest.warns(UserWarning, match="No round .* weights of 'universal'"):
        pat.train("mine", resume=True)
    assert {file.name for file in folder.iterdir()} == {"card.json", "weights.npz"}


def test_a_rig_with_no_scan_yet_keeps_its_impulse_response():
    probe = pat.Transducer.measured([0, -0.5, 1, -0.3, 0], sampling_rate=10e6)
    rig = pat.Acquisition(pat.Line(0.5e-3, 16), 10e6, transducer=probe, waves=3)
    blank = pat.Scan(np.zeros((16, 100), np.float32), acquisition=rig, cleaned=True)
    with pytest.raises(KeyboardInterrupt):
        pat.train("mine", scan=blank, progress=stop_when(lambda update: "Keras" in update.message))
    trained = load_checkpoint(pat.models()["mine"]).run.recipe.rig
    assert (trained.detectors, trained.transducer.impulse_response) == (rig.detectors, probe.impulse_response)


@pytest.mark.parametrize("recipe", ["fine-tune", "fine-tune-ring"])
def test_a_channel_that_cleaning_masked_is_no_part_of_the_rig(scan, blobs, recipe):
    signals = scan.signals.copy()
    signals[3] = 0
    clean = pat.clean(pat.Scan(signals, acquisition=scan.acquisition, arbitrary_units=False))
    assert clean.findings.masked == (3,)
    with pytest.raises(KeyboardInterrupt):
        pat.train(
            "mine", recipe, scan=clean, grid=blobs.grid, progress=stop_when(lambda u: "Keras" in u.message)
        )
    assert not load_checkpoint(pat.models()["mine"]).run.recipe.rig.detectors.dead


def test_many_stacks_that_begin_with_a_blank_frame_can_teach(scan):
    stack = replace(scan, signals=scan.signals * np.float32([[[0]], [[1]]]))
    assert all(np.array_equal(kept.signals, scan.signals[None]) for kept in scans_to_keep([stack] * 20))


def test_the_time_limit_cuts_a_round_short_and_no_gain_is_not_kept(tiny, monkeypatch):
    steps = []

    def learn_nothing_in_25_seconds(*_):
        steps.append(25)
        return 1.0, []

    monkeypatch.setattr(Fitter, "train_step", learn_nothing_in_25_seconds)
    monkeypatch.setattr(trainer, "time", SimpleNamespace(time=time.time, monotonic=lambda: sum(steps)))
    start = Path(__file__).parents[1] / "version_3" / "unet"
    recipe = replace(tiny, architecture=pat.model_card(start).recipe.architecture, start_from=str(start))
    with pytest.warns(UserWarning, match="did not beat"):
        folder = pat.train("mine", recipe, minutes=1)
    assert len(steps) == 3 < recipe.steps_a_round
    assert (pat.model_card(folder).images_seen, have_same_weights(folder, start)) == (0, True)


@pytest.mark.parametrize(
    ("loss", "unexplained", "is_kept"),
    [(1.7, 0.17, True), (1.9, 0.16, True), (1.9, 0.19, False), (1.0, 0.21, False), (2.1, 0.1, False)],
)
def test_a_round_must_beat_the_start_in_both_errors_and_the_best_on_the_whole(
    tiny, loss, unexplained, is_kept
):
    start, kept, new = (
        ((LOSS, a), (UNEXPLAINED, b)) for a, b in ((2, 0.2), (1.8, 0.18), (loss, unexplained))
    )
    assert is_best(Run(tiny, 1e-4, "", start_scores=start, kept_scores=kept), new) == is_kept


@pytest.mark.parametrize(("line", "start"), [(False, "focused"), (True, "recurrent")])
def test_a_medium_is_taught_to_a_model_that_is_checked_through_it(blobs, scan, line, start):
    if line:
        scan = pat.simulate(blobs, pat.Line(0.5e-3, 16, (0, -4e-3)), sampling_rate=10e6, transducer=BAND)
    medium = pat.Medium(pat.Grid((100, 100), 0.5e-3), np.full((100, 100), 1500))
    with pytest.raises(KeyboardInterrupt):
        pat.train("mine", scan=scan, grid=blobs.grid, medium=medium, progress=stop_when(bool))
    assert pat.model_card("mine").recipe.start_from == start


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda scan: {"scans": scan}, "must be a list"),
        (lambda scan: {"scans": ["scan.hdf5"]}, "Scan"),
        (lambda scan: {"scans": [scan], "recipe": "dunet"}, "Only a refiner"),
        (lambda scan: {"scans": [pat.leave_out(scan, range(10))]}, "6 detectors are too few"),
        (lambda scan: {"scans": [replace(scan, signals=0 * scan.signals)]}, "flat"),
        (lambda scan: {"scans": [scan], "grid": pat.Grid((40, 40), 1e-4, (0.3, 0))}, "record"),
    ],
)
def test_scans_that_cannot_teach_are_refused_before_anything_is_written(scan, spoil, words, tmp_path):
    with pytest.raises(pat.PatsrError, match=words):
        pat.train(tmp_path / "run", **spoil(scan))
    assert not (tmp_path / "run").exists()
