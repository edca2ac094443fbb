import numpy as np

import napari_patsr as pat
from napari_patsr.core.resampling import resample


def spot(grid):
    return np.exp(-(((grid.x - 3e-4) / 3e-4) ** 2) - ((grid.y[:, None] + 2e-4) / 2e-4) ** 2)


def test_a_sharp_interpolation_is_closer_to_the_object_and_never_negative():
    coarse, fine = pat.Grid((21, 26), 1.2e-4), pat.Grid((50, 45), 0.5e-4, (1e-4, 0))
    image = pat.Image(spot(coarse), coarse)
    linear, cubic = (resample(image, fine, sharp=sharp) for sharp in (False, True))
    assert np.linalg.norm(cubic - spot(fine)) < np.linalg.norm(linear - spot(fine)) / 3
    assert cubic.min() >= 0
