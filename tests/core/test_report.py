"""A report's span, doubts and residual, in files and in the frames of a stack."""

from dataclasses import replace

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.core.arrays import is_lazy
from napari_patsr.core.stacks import frames_of, lazy_image, runs_of

GRID = pat.Grid((3, 4), 1e-4)
VALUES = np.arange(2 * 3 * 12, dtype=np.float32).reshape(2, 3, 3, 4)


def reported(values, axes=()):
    residual = pat.Image(-values, GRID, axes=axes)
    report = pat.Report("doubtful", "mine", span=350.5, doubts=("One.", "Two."), residual=residual)
    return pat.Image(values, GRID, axes=axes, report=report)


def test_the_span_and_the_doubts_are_stored_and_the_residual_is_not(tmp_path):
    image = reported(VALUES[0, 0])
    pat.write(tmp_path / "image.ome.tif", image)
    report = pat.read(tmp_path / "image.ome.tif").report
    assert (report.span, report.doubts, report.residual) == (350.5, ("One.", "Two."), None)
    assert "on a span of 350.5°; doubtful. One. Two." in str(report)


def test_frames_and_runs_have_their_own_part_of_the_residual():
    image = reported(VALUES, ["time", "frame"])
    np.testing.assert_array_equal(frames_of(image)((1, 2)).report.residual.data, -VALUES[1, 2])
    run = runs_of(image, 0)((0, 1))
    np.testing.assert_array_equal(run.report.residual.data, -VALUES[:, 1])
    assert run.report.residual.axes == run.axes


def test_a_residual_of_other_frames_is_dropped():
    image = replace(reported(VALUES[0], ["time"]), data=VALUES[0, 1:], axes=["time"], shots=None)
    assert frames_of(image)((0,)).report.residual is None


@pytest.mark.parametrize("index", [(0, 0), (1, 2)])
def test_a_lazy_image_has_a_lazy_residual_and_computes_a_frame_once(index):
    computed = []

    def compute(index):
        computed.append(index)
        return reported(VALUES[index])

    image = lazy_image(pat.Scan(np.ones((2, 3, 8, 16)), pat.Ring(5e-3), 10e6), compute)
    assert is_lazy(image.report.residual.data)
    assert image.report.residual.axes == image.axes
    frame = frames_of(image)(index)
    np.testing.assert_array_equal([frame.data, -frame.report.residual.data], [VALUES[index]] * 2)
    assert computed == sorted({(0, 0), index})
