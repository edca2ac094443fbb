import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.learning.data.patch_rigs import patch_rig


@pytest.mark.parametrize(
    ("detectors", "center", "count"),
    [(pat.Ring(40e-3, 512), (0, 0), 160), (pat.Line(3e-4, 256), (0, 20e-3), 256)],
)
def test_a_patch_lies_in_the_field_and_its_record_spans_it(detectors, center, count, rng):
    rig = pat.Rig(detectors, pat.Grid((400, 400), 1e-4, center), 40e6, 4000)
    for patch in (patch_rig(rig, rng) for _ in range(20)):
        assert (patch.grid.shape, len(patch.detectors.positions)) == ((128, 128), count)
        assert np.abs(np.subtract(patch.grid.center, center)).max() <= (400 - 128) / 2 * 1e-4
        start, end = patch.acquisition.reach(patch.samples)
        nearest, farthest = patch.grid.distances(patch.detectors.positions)
        assert nearest - 4e-3 < start <= nearest
        assert farthest <= end < farthest + 4e-3


def test_every_patch_is_recorded_in_a_field_that_is_far_deeper_than_the_record(rng):
    rig = pat.Rig(pat.Line(0.3e-3, 32), pat.Grid((1000, 128), 0.1e-3, (0, 0.05)), 20e6, samples=200)
    assert all(patch_rig(rig, rng).samples > 100 for _ in range(50))
