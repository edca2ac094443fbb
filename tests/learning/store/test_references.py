"""A record leads to the model that made it, or to a refusal, and never to a namesake."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import error, run_script

import napari_patsr as pat
from napari_patsr.learning.store.catalogue import find_model, reference_to, user_folder

FAST = {"refocus": False, "check": False}
GRID = pat.Grid((64, 64), 0.16e-3)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch, small_scan):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    pat.write("scan.hdf5", small_scan)


def copy_of(shipped, folder):
    shutil.rmtree(folder, ignore_errors=True)
    return shutil.copytree(pat.models()[shipped], folder)


def corrected(model):
    """Return an image, and the record that its file has."""
    image = pat.correct(pat.read("scan.hdf5"), model=model, grid=GRID, **FAST)
    pat.write("image.ome.tif", image, overwrite=True)
    return image, pat.read("image.ome.tif").settings


def replayed(settings):
    (row,) = pat.run_batch(settings, "scan.hdf5", "out", overwrite=True)
    if "error" in row:
        raise pat.PatsrError(row["error"])
    return pat.read(Path("out", row["image"]))


def of_release_0_3(model):
    steps = [{"function": "correct", "arguments": {"model": model} | FAST}]
    return pat.Settings.from_json(json.dumps({"version": 2, "steps": steps}))


@pytest.mark.parametrize("given", ["./focused", "focused/", Path("focused"), "../study/focused"])
def test_a_folder_is_not_taken_for_its_shipped_namesake(given, tmp_path):
    copy_of("dunet", "focused")
    image, record = corrected(given)
    assert "study" not in record.to_json()
    assert error(replayed(record).data, image.data) < 1e-5
    assert error(run_script(record.to_python())["image"].data, image.data) < 1e-5
    shutil.move("focused", tmp_path)
    with pytest.raises(pat.PatsrError, match="other weights"):
        replayed(record)


def test_a_shipped_model_is_recorded_by_its_name_and_kept_apart_from_a_folder():
    assert corrected("focused")[1].steps[-1].arguments["model"] == "focused"
    copy_of("dunet", "focused")
    image, record = corrected("focused")
    assert error(image.data, corrected("./focused")[0].data) > 0.1
    assert error(replayed(record).data, image.data) < 1e-5


def test_a_stored_model_is_found_from_its_folders_record_even_under_a_shipped_name():
    image, record = corrected(copy_of("dunet", user_folder() / "focused"))
    assert error(replayed(record).data, image.data) < 1e-5


def test_a_stored_model_does_not_shadow_a_folder_that_was_given_by_name():
    copy_of("dunet", "mine")
    image, record = corrected("mine")
    copy_of("focused", user_folder() / "mine")
    assert error(replayed(record).data, image.data) < 1e-5


def test_a_retrained_model_is_refused_until_its_digest_is_taken_off():
    copy_of("dunet", user_folder() / "mine")
    _, record = corrected("mine")
    copy_of("focused", user_folder() / "mine")
    with pytest.raises(pat.PatsrError, match=r"other weights.*take '@[0-9a-f]{12}' off"):
        replayed(record)
    assert error(corrected("mine")[0].data, corrected("focused")[0].data) < 1e-5


def test_a_specialist_is_part_of_its_classifiers_identity():
    reference = reference_to(copy_of("unetc+dunet", Path("mine")))
    assert reference_to(reference) == reference
    shutil.copy("mine/two-point/weights.npz", "mine/multi-ellipse")
    with pytest.raises(pat.PatsrError, match="other weights"):
        find_model(reference)


def test_a_bare_name_from_release_0_3_is_replayed_only_if_it_has_one_meaning():
    assert replayed(of_release_0_3("focused")).report.model == "focused"
    copy_of("dunet", "focused")
    with pytest.raises(pat.PatsrError, match="do not tell which model 'focused' is"):
        replayed(of_release_0_3("focused"))


@pytest.mark.parametrize("folder", ["/home/me/focused", r"C:\Users\me\focused", "./focused"])
def test_a_folder_from_release_0_3_stays_a_folder_when_it_is_stripped(folder):
    with pytest.raises(pat.PatsrError, match=r"no model '\./focused'"):
        replayed(of_release_0_3(folder).without_folders())


def test_a_card_does_not_name_a_namesake_as_its_start(tiny):
    fixture = Path(__file__).parents[1] / "version_3" / "unet"
    shutil.copytree(fixture, "focused")
    recipe = replace(tiny, architecture=pat.model_card(fixture).recipe.architecture, rounds=1)
    folder = pat.train("tuned", replace(recipe, start_from="./focused"), progress=lambda _: None)
    start = pat.model_card(folder).recipe.start_from
    assert "study" not in start
    assert find_model(start) == Path("focused").absolute()
