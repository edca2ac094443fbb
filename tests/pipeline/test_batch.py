import csv
import os
import subprocess
import sys
import time

import distributed
import numpy as np
import pytest
import scipy.io
from helpers import error

import napari_patsr as pat
from napari_patsr.cli.main import main
from napari_patsr.learning.data.examples import ExampleSource

RADII = {"a.npy": 11.5e-3, "day 2/a.npy": 12e-3, "day 2/b.npy": 12.5e-3, "z.npy": 13e-3}


@pytest.fixture
def study(tmp_path, blobs, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "day 2").mkdir(parents=True)
    for name, radius in RADII.items():
        np.save(
            f"in/{name}", pat.simulate(blobs, pat.Ring(radius, 128), sampling_rate=40e6, samples=640).signals
        )
    (tmp_path / "in" / "=bad.npy").write_text("not an array")
    scan = pat.read("in/a.npy", detectors=pat.Ring(12e-3), sampling_rate=40e6)
    image = pat.reconstruct(pat.autofocus(scan).scan, grid=blobs.grid)
    pat.write("steps.json", image.settings)
    return image


def assert_whole(rows):
    found = {row["scan"]: float(row["radius_mm"]) / 1e3 for row in rows if not row.get("error")}
    assert found == pytest.approx(RADII, abs=3e-5)
    assert "cannot be read" in rows[0]["error"]


def test_a_study_goes_on_past_a_bad_file(study, blobs, capsys):
    pat.write("truth.ome.tif", blobs)
    assert main(["batch", "steps.json", "in", "-o", "out", "--truth", "truth.ome.tif"]) == 1
    assert "4 of 5" in capsys.readouterr().out
    with open("out/summary.csv", encoding="utf-8-sig") as file:  # noqa: PTH123
        assert_whole(rows := list(csv.DictReader(file)))
    assert rows[0]["scan"] == "'=bad.npy"
    assert min(float(row["correlation"]) for row in rows[1:]) > 0.98
    assert np.array_equal(pat.read("out/a.npy.ome.tif").data, study.data)


def test_a_killed_study_goes_on_and_keeps_what_it_made(study, tmp_path):
    script = "import os, napari_patsr as pat\n"
    script += "pat.run_batch('steps.json', 'in', 'out', progress=lambda done: done < 0.5 or os._exit(9))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    made = {path: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*.tif")}
    assert len(made) == 2
    assert_whole(pat.run_batch("steps.json", "in", "out"))
    assert made == {path: path.stat().st_mtime_ns for path in made}
    other = pat.reconstruct(
        pat.read(
            "in/a.npy", rig=pat.rig_of(pat.read("in/a.npy", detectors=pat.Ring(9e-3), sampling_rate=4e7))
        )
    )
    assert all("overwrite" in row["error"] for row in pat.run_batch(other.settings, "in/day 2", "out/day 2"))
    assert made == {path: path.stat().st_mtime_ns for path in made}


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_survives_a_killed_worker_and_makes_the_same_examples(study, tiny):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        doomed = [next(iter(client.run(os.getpid).values()))]

        def kill(_):
            if doomed:
                os.kill(doomed.pop(), 9)
                time.sleep(0.1)

        assert_whole(
            pat.run_batch("steps.json", "in", "out", scheduler=cluster.scheduler_address, progress=kill)
        )
        assert (
            error(
                ExampleSource(tiny, client=client).training(1).inputs, ExampleSource(tiny).training(1).inputs
            )
            < 1e-4
        )


def test_settings_that_cannot_run_are_refused_first(study, tmp_path):
    (tmp_path / "steps.json").write_text((tmp_path / "steps.json").read_text().replace('"method"', '"metod"'))
    with pytest.raises(pat.PatsrError, match="takes no metod"):
        pat.run_batch("steps.json", "in", "out")
    assert not (tmp_path / "out").exists()


def test_added_autofocus_leaves_the_cleaning_as_it_was(study):
    scan = pat.read("in/a.npy", detectors=pat.Ring(11.5e-3), sampling_rate=40e6, time_offset=1e-6)
    image = pat.reconstruct(pat.clean(scan, phase=90, time_offset=0), grid=study.grid)
    (row,) = pat.run_batch(image.settings, "in/a.npy", "out", autofocus=True)
    assert pat.compare(pat.read(f"out/{row['image']}"), image).correlation > 0.99


@pytest.mark.parametrize("suffix", [".hdf5", ".mat", ".npz"])
def test_numbered_files_that_each_hold_a_sinogram_are_not_one_scan(tmp_path, small_scan, rng, suffix):
    scan = pat.Scan(small_scan.signals[::8], pat.Ring(12e-3), 40e6)
    arrays = {"signals": scan.signals, "energies": rng.random(16)}
    (tmp_path / "in").mkdir()
    for i in range(10):
        path = tmp_path / "in" / f"{i}{suffix}"
        if suffix == ".hdf5":
            pat.write(path, scan)
        elif suffix == ".mat":
            scipy.io.savemat(path, arrays)
        else:
            np.savez(path, **arrays)
    rows = pat.run_batch(pat.rig_of(scan), tmp_path / "in", tmp_path / "out")
    assert [row.get("radius_mm") for row in rows] == [12] * 10


def test_folders_of_angles_are_scans_and_the_summary_keeps_earlier_rows(tmp_path, small_scan):
    for name in ("m1.5mm", "m2"):
        (tmp_path / name).mkdir()
        for i, trace in enumerate(small_scan.signals[::8]):
            np.save(tmp_path / name / f"{i}.npy", trace)
    rig = pat.rig_of(pat.read(tmp_path / "m2", detectors=pat.Ring(12e-3), sampling_rate=40e6))
    for name in ("m1.5mm", "m2"):
        (row,) = pat.run_batch(rig, tmp_path / name, tmp_path / "out")
        assert row["image"] == f"{name}.ome.tif"
    assert len((tmp_path / "out" / "summary.csv").read_text(encoding="utf-8").splitlines()) == 3
