import dataclasses
import json
import shutil

import numpy as np
import pytest
from helpers import DISCS, assert_three_discs, bare, error, run_script

import napari_patsr as pat


def off_by(scan, share):
    return pat.calibrate(scan, radius=43.75e-3 * (1 + share))


def test_the_default_refocuses_corrects_and_checks(vessels, tmp_path):
    truth, scan = vessels
    image = pat.correct(off_by(scan, 0.2))
    assert pat.compare(image, truth).correlation > 0.97
    assert image.report.verdict == "consistent"
    assert error(run_script(image.settings.to_python(), scan=scan)["image"].data, image.data) < 1e-4
    pat.write(tmp_path / "image.ome.tif", image)
    assert pat.read(tmp_path / "image.ome.tif").report == image.report


@pytest.mark.parametrize("family", ["two-point", "multi-ellipse", "vasculature"])
def test_the_papers_method_alone_on_an_unseen_object(family):
    truth = pat.phantom(family, 78)
    scan = off_by(pat.simulate(truth, samples=2000, transducer=pat.Transducer(2.25e6), snr=40, seed=0), -0.08)
    image = pat.correct(scan, model="unetc+dunet", grid=truth.grid, refocus=False)
    assert (image.report.family, image.report.verdict) == (family, "consistent")
    assert pat.compare(image, truth).correlation > 0.9
    alone = pat.correct(pat.reconstruct(scan, grid=truth.grid, method="das"))
    assert alone.report.verdict == "unchecked"
    assert pat.compare(alone, truth).correlation > 0.9


@pytest.mark.parametrize("grid", [pat.Grid((75, 90), 0.16e-3, (1e-3, -2e-3)), pat.Grid((300, 260), 0.08e-3)])
def test_other_grids_come_back_in_place(vessels, grid):
    image = pat.correct(vessels[1], grid=grid)
    assert image.grid == grid
    assert pat.compare(vessels[0], image).correlation > 0.95


def test_a_stack_keeps_its_relative_amplitudes():
    truths = [
        pat.phantom("multi-ellipse", 79).data,
        0.4 * pat.phantom("vasculature", 79).data,
        np.zeros((128, 128)),
    ]
    truth = pat.Image(truths, pat.phantom("two-point").grid)
    image = pat.correct(
        pat.simulate(truth, samples=2000, transducer=pat.Transducer(2.25e6), snr=50, seed=0), grid=truth.grid
    )
    assert image.report.verdict == "consistent"
    first, second = (
        np.vdot(found, true) / np.vdot(true, true)
        for found, true in zip(image.data, truths[:2], strict=False)
    )
    assert second / first == pytest.approx(1, abs=0.1)
    assert image.data[2].max() < 0.02 * image.data[0].max()


def test_an_invention_is_withheld_unless_asked_for(vessels):
    truth, scan = vessels
    how = {"model": pat.models()["unetc+dunet"] / "two-point", "grid": truth.grid, "refocus": False}
    with pytest.raises(pat.PatsrError, match="contradicts"):
        pat.correct(off_by(scan, 0.08), **how)
    shown = pat.correct(off_by(scan, 0.08), **how, check=False)
    assert shown.report.verdict == "unchecked"
    assert pat.compare(shown, truth).correlation < 0.6
    fallback = pat.correct(off_by(scan, 0.3), grid=truth.grid, refocus=False)
    assert fallback.report.model == "universal"
    assert fallback.report.radius == pytest.approx(43.75e-3, abs=2e-5)
    assert pat.compare(fallback, truth).correlation > 0.97


def test_a_right_radius_needs_no_network_to_mend_it(vessels):
    truth, scan = vessels
    report = pat.correct(scan, grid=truth.grid, refocus=False).report
    assert (report.model, report.radius, report.verdict) == ("universal", None, "consistent")


@pytest.mark.parametrize(
    ("detectors", "words"),
    [
        (pat.Line(4e-4, 24, (0, -5e-3)), "trained for"),
        (pat.Ring(40e-3, 128, span=200), "span"),
        (pat.Ring(40e-3, 24), "number"),
    ],
)
def test_a_named_model_refuses_a_scan_that_it_does_not_suit(blobs, detectors, words):
    scan = pat.simulate(blobs, detectors)
    with pytest.raises(pat.PatsrError, match=words):
        pat.correct(scan, model="focused")


def test_noise_and_bad_input(vessels, rng):
    truth, scan = vessels
    noise = pat.correct(bare(scan, rng.standard_normal((400, 2000))), grid=truth.grid)
    assert noise.report.verdict in ("physical", "doubtful")
    for source, how, words in (
        (dataclasses.replace(scan, signals=scan.signals * np.nan), {}, "NaN"),
        (dataclasses.replace(scan, signals=scan.signals * 0), {}, "flat"),
        (scan, {"model": "nonesuch"}, "no model"),
        (scan, {"grid": pat.Grid((4000, 4000), 2e-4)}, "too large"),
        (truth, {"model": "focused"}, "needs the scan"),
        (pat.Image(truth.data * 0, truth.grid), {}, "flat"),
    ):
        with pytest.raises(pat.PatsrError, match=words):
            pat.correct(source, **how)


def test_the_measured_discs_stay_three_discs_in_place_and_stand_out_more(data):
    scan = pat.read(
        data / "measured" / "circular_three_discs.mat", detectors=pat.Ring(50e-3), sampling_rate=50e6
    )
    image = pat.correct(scan)
    physical = pat.reconstruct(pat.autofocus(scan).scan, grid=image.grid)
    assert_three_discs(image, level=0.5)
    discs = np.any([np.hypot(image.grid.x - x, image.grid.y[:, None] - y) < 1.3e-3 for x, y in DISCS], axis=0)
    truth = pat.Image(discs, image.grid)
    assert pat.compare(image, truth).correlation > pat.compare(physical, truth).correlation


def test_the_shipped_models_are_small_and_carded():
    assert sum(file.stat().st_size for folder in pat.models().values() for file in folder.rglob("*")) < 40e6
    assert all(pat.model_card(name).command.startswith("patsr train") for name in pat.models())


def test_a_model_cannot_bring_code_or_a_later_format(vessels, tmp_path):
    folder = shutil.copytree(pat.models()["focused"], tmp_path / "model")
    card = json.loads((folder / "card.json").read_text())
    np.savez(folder / "weights.npz", np.array([print], object))
    with pytest.raises(pat.PatsrError, match=r"weights\.npz"):
        pat.correct(vessels[1], model=folder)
    for change, words in (({"version": 99}, "Upgrade"), ({"type": "Popen"}, "cannot be read")):
        (folder / "card.json").write_text(json.dumps(card | change))
        with pytest.raises(pat.PatsrError, match=words):
            pat.model_card(folder)


def test_a_blank_prediction_contradicts_the_data(vessels, monkeypatch):
    monkeypatch.setattr(
        "napari_patsr.learning.inference.post_processing.run_network", lambda _, __, inputs: [0 * inputs[0]]
    )
    with pytest.raises(pat.PatsrError, match="contradicts"):
        pat.correct(vessels[1], model="focused")
    assert not pat.correct(vessels[1], model="focused", check=False).data.any()


@pytest.mark.parametrize(
    ("keywords", "words"), [({"model": 3}, "model cannot be 3"), ({"check": "perhaps"}, "check cannot be")]
)
def test_the_keywords_are_checked(vessels, keywords, words):
    with pytest.raises(pat.PatsrError, match=words):
        pat.correct(vessels[1], **keywords)


def test_an_auxiliary_network_corrects_nothing(vessels):
    with pytest.raises(pat.PatsrError, match="corrects nothing"):
        pat.correct(vessels[1], model=pat.models()["dudounet"] / "auxiliary")


def test_an_image_in_decibels_is_corrected_as_its_amplitudes(vessels):
    truth, scan = vessels
    image = pat.reconstruct(scan, grid=truth.grid, method="das", decibels=60)
    assert np.array_equal(pat.correct(image).data, pat.correct(image.linear()).data)


def test_a_lazy_stack_that_is_not_refocused_is_the_eager_one(vessels):
    truth, scan = vessels
    stack = off_by(bare(scan, [scan.signals, scan.signals / 2]), 0.05)
    eager, lazy = (pat.correct(stack, grid=truth.grid, refocus=False, lazy=lazy) for lazy in (False, True))
    assert (lazy.report.verdict, lazy.report.family) == ("consistent", "vasculature")
    assert error(lazy.data.compute(), eager.data) < 0.01  # a lazy frame's gain is fitted alone
