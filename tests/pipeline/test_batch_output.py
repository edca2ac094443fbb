"""Whatever befalls a batch, its summary describes the images beside it."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import dask
import distributed
import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.cli.main import main
from napari_patsr.pipeline.batch import notes

NAMES = ["a.npy", "b.npy", "day/c.npy"]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch, small_scan):
    """Three scans, and settings that image them at 11 mm and at 13 mm."""
    monkeypatch.chdir(tmp_path)
    Path("in/day").mkdir(parents=True)
    for name in NAMES:
        np.save(f"in/{name}", small_scan.signals[::8])
    for radius in (11, 13):
        scan = pat.read("in/a.npy", detectors=pat.Ring(radius * 1e-3), sampling_rate=40e6)
        image = pat.reconstruct(scan, grid=pat.Grid((8, 8), 1e-3), method="das")
        pat.write(f"{radius}.json", image.settings)
        pat.write(f"{radius}.ome.tif", image)


def listed(summary="out/summary.csv"):
    """Return each listed image's radius, having checked every summary against the images' own records."""
    found = {}
    for path in Path("out").rglob("summary*.csv"):
        with path.open(encoding="utf-8-sig") as file:
            rows = [row for row in csv.DictReader(file) if row["image"]]
        for row in rows:
            read = pat.read(path.parent / row["image"]).settings.steps[0]
            assert float(row["radius_mm"]) == pytest.approx(read.arguments["detectors"].radius * 1e3)
        found[path] = {row["scan"]: float(row["radius_mm"]) for row in rows}
    return found[Path(summary)]


def contents():
    return {
        path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file() and path.name != "lock"
    }


@pytest.fixture
def open_in_excel(monkeypatch):
    """The names of files that can be neither replaced nor removed, as on Windows."""
    names = set()

    def guard(function, position):
        def guarded(*paths, **more):
            if Path(paths[position]).name in names:
                raise PermissionError(13, "The file is being used by another process")
            return function(*paths, **more)

        return guarded

    monkeypatch.setattr(os, "replace", guard(os.replace, 1))
    monkeypatch.setattr(os, "unlink", guard(os.unlink, 0))
    return names


@pytest.mark.parametrize("inputs", ["in", "in/b.npy"])
def test_other_settings_are_refused_whole(inputs):
    pat.run_batch("11.json", "in/a.npy", "out")
    before = contents()
    with pytest.raises(pat.PatsrError, match="other settings"):
        pat.run_batch("13.json", inputs, "out")
    assert contents() == before


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_a_second_run_at_the_same_time_is_refused(overwrite):
    others = []

    def intrude(_):
        if not others:
            command = [
                sys.executable,
                "-m",
                "napari_patsr",
                "batch",
                "13.json",
                "in",
                "-o",
                "out",
                *overwrite,
            ]
            others.append(subprocess.run(command, capture_output=True, text=True, check=False))
        with pytest.raises(pat.PatsrError, match="Another batch"):
            pat.run_batch("13.json", "in", "out", overwrite=bool(overwrite))

    pat.run_batch("11.json", "in", "out", progress=intrude)
    assert "Another batch" in others[0].stderr
    assert listed() == dict.fromkeys(NAMES, 11)


def test_the_summary_is_true_at_every_moment_of_an_overwrite(monkeypatch):
    pat.run_batch("11.json", "in", "out")
    replace = os.replace
    moments = []

    def replace_and_copy(source, target):
        replace(source, target)
        moments.append(shutil.copytree("out", f"killed {len(moments)}"))

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_and_copy)
        pat.run_batch("13.json", "in", "out", overwrite=True)
    assert len(moments) > 2 * len(NAMES)
    for moment in moments:
        shutil.rmtree("out")
        shutil.copytree(moment, "out", ignore=shutil.ignore_patterns("*.started"))
        listed()
        pat.run_batch("11.json", "in", "out", overwrite=True)
        assert listed() == dict.fromkeys(NAMES, 11)
        assert not list(Path("out").rglob(".patsr-draft*"))


def test_a_partial_overwrite_tells_its_settings_apart():
    pat.run_batch("11.json", "in", "out")
    (new,) = pat.run_batch("13.json", "in/a.npy", "out", overwrite=True)
    assert listed() == {"a.npy": 13, "b.npy": 11, "day/c.npy": 11}
    assert Path("out/summary.csv").read_text(encoding="utf-8").count(new["settings"]) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_in_a_subfolder_never_replaces_the_others_images(order):
    first, second = [("in", "out"), ("in/day", "out/day")][::order]
    pat.run_batch("11.json", *first)
    assert "belongs to the batch" in pat.run_batch("13.json", *second, overwrite=True)[-1]["error"]
    assert set(listed(f"{first[1]}/summary.csv").values()) == {11}


def test_an_image_that_was_replaced_by_hand_is_not_vouched_for_but_a_copied_folder_is():
    pat.run_batch("11.json", "in", "elsewhere")
    shutil.copytree("elsewhere", "out", copy_function=shutil.copy)
    shutil.copy("13.ome.tif", "out/b.npy.ome.tif")
    assert ["error" in row for row in pat.run_batch("11.json", "in", "out")] == [False, True, False]
    assert listed() == {"a.npy": 11, "day/c.npy": 11}


def test_a_changed_scan_is_redone_only_if_asked():
    pat.run_batch("11.json", "in", "out")
    before = pat.read("out/b.npy.ome.tif").data
    np.save("in/b.npy", -np.load("in/b.npy"))
    assert "overwrite" in pat.run_batch("11.json", "in", "out")[1]["error"]
    pat.run_batch("11.json", "in", "out", overwrite=True)
    assert pat.read("out/b.npy.ome.tif").data == pytest.approx(-before)


def test_inputs_above_the_current_folder_stay_inside_the_output(monkeypatch):
    monkeypatch.chdir("in/day")
    rows = pat.run_batch("../../11.json", ["c.npy", "../a.npy"], "../../out")
    assert [row["image"] for row in rows] == ["a.npy.ome.tif", "day/c.npy.ome.tif"]


def test_a_locked_summary_stops_nothing_and_loses_nothing(open_in_excel, monkeypatch, capsys, caplog):
    monkeypatch.setattr("napari_patsr.pipeline.batch.run._SAVE_EVERY", 0)
    pat.run_batch("11.json", "in/a.npy", "out")
    open_in_excel.add("summary.csv")
    pat.run_batch("11.json", "in/b.npy", "out")
    assert listed("out/summary.while-locked-1.csv") == {"a.npy": 11, "b.npy": 11}
    assert "summary.csv is locked" in caplog.text

    open_in_excel.add("summary.while-locked-1.csv")
    assert main(["batch", "11.json", "in", "-o", "out"]) == 0
    assert "see summary.while-locked-2.csv" in capsys.readouterr().out
    assert listed("out/summary.while-locked-2.csv") == dict.fromkeys(NAMES, 11)

    open_in_excel.clear()
    pat.run_batch("11.json", "in", "out")
    assert listed() == dict.fromkeys(NAMES, 11)
    assert [path.name for path in Path("out").glob("*.csv")] == ["summary.csv"]


def test_images_that_a_locked_summary_describes_are_not_replaced(open_in_excel):
    pat.run_batch("11.json", "in", "out")
    open_in_excel.add("summary.csv")
    with pytest.raises(pat.PatsrError, match="Close it"):
        pat.run_batch("13.json", "in", "out", overwrite=True)
    assert listed() == dict.fromkeys(NAMES, 11)


@pytest.mark.parametrize("settings", ["13.ome.tif", Path("13.ome.tif"), pat.read])
def test_a_stored_image_gives_the_settings(settings):
    pat.run_batch(settings("13.ome.tif") if callable(settings) else settings, "in", "out")
    assert listed() == dict.fromkeys(NAMES, 13)
    assert np.array_equal(pat.read("out/a.npy.ome.tif").data, pat.read("13.ome.tif").data)
    assert main(["batch", "13.json", "in", "-o", "out"]) == 0


# Any process that runs this dies when it opens a.npy, as it would of a crash in a reader.
FATAL = """
import os, sys
sys.addaudithook(lambda event, given: event == "open" and str(given[0]).endswith("a.npy") and os._exit(9))
"""


def test_a_scan_that_killed_the_run_fails_alone_in_the_next(tmp_path):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(FATAL)
    paths = filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")])
    command = [sys.executable, "-m", "napari_patsr", "batch", "11.json", "in", "-o", "out"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    assert subprocess.run(command, env=environment, check=False).returncode == 9
    second = subprocess.run(command, env=environment, check=False, capture_output=True, text=True)
    assert "Failed a.npy: It ended the process" in second.stdout
    assert listed() == {"b.npy": 11, "day/c.npy": 11}
    pat.run_batch("11.json", "in", "out")  # where it does no harm
    assert listed() == dict.fromkeys(NAMES, 11)


@pytest.mark.filterwarnings("ignore")
def test_a_scan_that_kills_its_worker_fails_alone(tmp_path):
    Path("fatal.py").write_text(FATAL)
    options = {"n_workers": 1, "threads_per_worker": 3, "dashboard_address": None, "host": "127.0.0.1"}
    # A pause lets the neighbours still be at work when the worker dies.
    Path("slow.py").write_text(
        "import sys, time\n"
        "sys.addaudithook(lambda event, given: event == 'open' and str(given[0]).endswith('.npy') "
        "and time.sleep(0.2))"
    )
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(
            **options, preload=[str(tmp_path / "fatal.py"), str(tmp_path / "slow.py")]
        ) as cluster,
    ):
        rows = pat.run_batch("11.json", "in", "out", scheduler=cluster.scheduler_address)
    assert "ended the process" in rows[0]["error"]
    assert listed() == {"b.npy": 11, "day/c.npy": 11}


def test_a_model_counts_by_its_weights_and_not_by_its_place():
    def settings(model):
        steps = pat.read_settings("11.json").steps[:1]
        how = {"grid": pat.Grid((8, 8), 1e-3), "refocus": False, "check": False}
        return pat.Settings(steps).then("correct", model=model, **how)

    shutil.copytree(pat.models()["dunet"], "one/mine")
    shutil.copytree(pat.models()["focused"], "other/mine")
    first = pat.run_batch(settings("one/mine"), "in/a.npy", "out")
    assert "error" not in first[0]
    assert pat.run_batch(settings("dunet"), "in/a.npy", "out") == first
    with pytest.raises(pat.PatsrError, match="other settings"):
        pat.run_batch(settings("other/mine"), "in/a.npy", "out")


def test_default_correction_counts_by_the_shipped_weights(monkeypatch):
    settings = pat.Settings().then("correct")
    key = notes.settings_key(settings)
    monkeypatch.setattr(notes, "UNIVERSAL", "focused")
    assert notes.settings_key(settings) != key
