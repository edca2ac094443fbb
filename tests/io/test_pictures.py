"""Pictures that other programs saved."""

import numpy as np
import pytest
import tifffile

from napari_patsr.io.pictures import grey, read_image


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize(
    "how", [{"photometric": "minisblack"}, {"imagej": True, "metadata": {"axes": "TYX"}}]
)
def test_a_tiffs_frames_are_not_taken_for_colours(tmp_path, rng, count, how):
    frames = rng.random((count, 7, 9), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", frames, **how)
    assert np.array_equal(read_image(tmp_path / "a.tif", 1e-4).data, frames)


@pytest.mark.parametrize(
    ("axis", "how"),
    [
        (2, {"photometric": "rgb"}),
        (0, {"photometric": "rgb", "planarconfig": "separate"}),
        (0, {"imagej": True, "metadata": {"axes": "CYX"}}),
    ],
)
def test_a_tiffs_colours_become_grey_however_they_are_stored(tmp_path, rng, axis, how):
    colours = rng.integers(256, size=(7, 9, 3), dtype=np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(colours, 2, axis), **how)
    assert np.allclose(read_image(tmp_path / "a.tif", 1e-4).data, grey(colours))
