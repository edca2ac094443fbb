"""What `patsr correct` and `patsr batch` make of a report's residual and doubts."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.plugin.state.batch import outcome_of

DOUBTFUL = pat.Report("doubtful", "mine", span=350.0, doubts=("=One.", "Two."))


@pytest.fixture
def correct_with(monkeypatch, blobs):
    def use(report):
        monkeypatch.setattr(pat, "correct", lambda source, grid=None: replace(blobs, report=report))

    return use


def test_the_residual_is_stored_with_its_sign(patsr, files, correct_with, blobs):
    correct_with(replace(DOUBTFUL, residual=pat.Image(-blobs.data, blobs.grid)))
    assert "doubtful. =One. Two." in patsr("correct scan.hdf5 -o a.ome.tif --residual left.ome.tif")
    residual = pat.read("left.ome.tif")
    assert residual.grid == blobs.grid
    np.testing.assert_allclose(residual.data, -blobs.data, atol=1e-7)


def test_a_residual_that_cannot_be_stored_is_refused(patsr, files, correct_with):
    correct_with(DOUBTFUL)
    assert "two outputs" in patsr("correct scan.hdf5 -o a.ome.tif --residual a.ome.tif", status=1)
    assert "no signals" in patsr("correct truth.ome.tif -o a.ome.tif --residual b.ome.tif", status=1)
    assert not Path("a.ome.tif").exists()
    assert "The image is stored" in patsr("correct scan.hdf5 -o a.ome.tif --residual b.ome.tif", status=1)
    assert pat.read("a.ome.tif").report == DOUBTFUL


def test_a_batch_tells_the_doubts(patsr, files, correct_with):
    correct_with(DOUBTFUL)
    Path("steps.json").write_text(pat.Settings().then("read").then("correct").to_json())
    assert "Doubtful scan.hdf5: =One. Two." in patsr("batch steps.json scan.hdf5 -o images")
    (row,) = csv.DictReader(Path("images/summary.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["verdict"], float(row["span_deg"]), row["doubts"]) == ("doubtful", 350, "'=One. Two.")
    (row,) = pat.run_batch("steps.json", ["scan.hdf5"], "images")  # from its notes
    assert outcome_of(row).startswith("⚠")
    assert "Span 350°. Verdict: doubtful. =One. Two." in outcome_of(row)
