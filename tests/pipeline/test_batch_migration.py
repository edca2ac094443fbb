"""Batches that 0.3 began, in notes_version_1: it imaged a.npy in three ways, and stopped before b.npy."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import error

import napari_patsr as pat

WRITTEN = 10**18  # ns; the scans' time when 0.3 read them


@pytest.fixture(autouse=True)
def begun(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "notes_version_1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for scan in Path("in").iterdir():
        os.utime(scan, ns=(WRITTEN, WRITTEN))
    date_notes(WRITTEN)  # so long ago that only the key can vouch for the scan


def date_notes(time):
    for note in Path().glob("*/.patsr/*.json"):
        os.utime(note, ns=(time, time))


def assert_resumes(settings, output):
    old = Path(output, "a.npy.ome.tif").read_bytes()
    for _ in range(2):
        rows = pat.run_batch(settings, "in", output)
        assert [(row.get("error"), row["radius_mm"]) for row in rows] == [(None, 4.0)] * 2
        assert rows[0]["settings"] == rows[1]["settings"]
        assert Path(output, "a.npy.ome.tif").read_bytes() == old


def scan_with_dead_channels():
    return pat.read("in/a.npy", detectors=pat.Ring(4e-3), sampling_rate=10e6, leave_out=[3, 7])


@pytest.mark.parametrize("name", ["steps", "rig"])
def test_a_batch_goes_on_and_marks_the_earlier_images_until_they_are_made_again(name, caplog):
    assert_resumes(f"{name}.json", name)
    assert "1 of the images" in caplog.text
    rows = pat.run_batch(f"{name}.json", "in", name)
    assert [row.get("made_by") for row in rows] == ["0.3 or earlier", None]
    rows = pat.run_batch(f"{name}.json", "in", name, overwrite=True)
    assert [row.get("made_by") for row in rows] == [None, None]
    pat.run_batch(f"{name}.json", "in", "afresh")
    assert error(*(pat.read(f"{folder}/a.npy.ome.tif").data for folder in (name, "afresh"))) < 1e-4


def test_a_script_that_makes_its_rig_again_goes_on():
    assert_resumes(pat.rig_of(scan_with_dead_channels()), "rig")


def test_a_shipped_model_is_the_same_after_an_upgrade_but_a_changed_scan_is_not():
    with pytest.raises(pat.PatsrError, match="overwrite"):
        pat.run_batch("model.json", "in", "model")  # the scan was touched after its note
    date_notes(Path("in/a.npy").stat().st_ctime_ns + 10**9)
    assert_resumes("model.json", "model")


@pytest.mark.parametrize("inputs", ["in", "in/b.npy"])
def test_other_settings_are_not_mixed_in(inputs):
    date_notes(Path("in/a.npy").stat().st_ctime_ns + 10**9)
    Path("other.json").write_text(Path("steps.json").read_text().replace('"das"', '"ubp"'))
    with pytest.raises(pat.PatsrError, match="other settings"):
        pat.run_batch("other.json", inputs, "steps")
    assert not Path("steps/b.npy.ome.tif").exists()


def test_other_scans_may_be_added_and_the_summary_keeps_the_old_rows():
    (row,) = pat.run_batch("rig.json", "in/b.npy", "rig")
    assert "error" not in row
    assert np.loadtxt("rig/summary.csv", delimiter=",", skiprows=1, usecols=2).tolist() == [4, 4]


def test_an_image_whose_row_was_never_noted_is_made_again():
    (note,) = Path("steps/.patsr").glob("*.json")
    note.write_text(json.dumps(json.loads(note.read_text()) | {"row": None}))
    assert [row["radius_mm"] for row in pat.run_batch("steps.json", "in", "steps")] == [4, 4]
