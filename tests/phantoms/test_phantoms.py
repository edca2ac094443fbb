import numpy as np
import pytest
from scipy import ndimage

import napari_patsr as pat


@pytest.mark.parametrize("family", ["two-point", "multi-ellipse", "vasculature"])
def test_a_seed_picks_one_member_whatever_the_grid(family):
    first = pat.phantom(family, 1)
    assert first.grid == pat.Grid((128, 128), 0.16e-3)
    assert np.array_equal(first.data, pat.phantom(family, 1).data)
    assert not np.array_equal(first.data, pat.phantom(family, 2).data)
    assert pat.compare(pat.phantom(family, 1, grid=pat.Grid((400, 420), 5e-5)), first).correlation > 0.98


def test_the_papers_points():
    image = pat.phantom("two-point", grid=pat.Grid((301, 301), 5e-5))
    labels, _ = ndimage.label(image.data)
    assert np.allclose(
        ndimage.center_of_mass(image.data, labels, [1, 2]), [(150, 150), (150, 270)], atol=0.05
    )
    assert ndimage.sum_labels(image.data, labels, [1, 2]) == pytest.approx(np.pi * 4**2, rel=0.04)


@pytest.mark.parametrize("seed", range(6))
def test_members_look_like_their_family(seed):
    points, ellipses, vessels = (
        pat.phantom(family, seed).data for family in ("two-point", "multi-ellipse", "vasculature")
    )
    corners = np.ones((3, 3))
    assert ndimage.label(points, corners)[1] == 2
    assert 3 <= ndimage.label(ellipses, corners)[1] <= 7
    assert ndimage.label(vessels, corners)[1] <= 3
    assert 0.02 < vessels.mean() < 0.2
    assert ndimage.distance_transform_edt(vessels > 0.5).max() < 6
    assert vessels.max() == 1
    assert not vessels[[0, -1]].any()
