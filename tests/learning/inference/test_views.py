import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.learning.inference.refining import with_spectra
from napari_patsr.learning.inference.views import Views
from napari_patsr.reconstruction.iterative.least_squares import LeastSquares


def views_of(start):
    arc = pat.Ring(8e-3, 24, start, 100)
    acquisition = pat.Acquisition(arc, 20e6, transducer=pat.Transducer(2e6), waves=3)
    frame = np.random.default_rng(0).standard_normal((24, 200), np.float32)
    return Views.of(LeastSquares.of(frame, acquisition, pat.Grid((20, 20), 0.2e-3), "cpu"), acquisition)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rig_looks_the_same_to_the_network_after_any_quarter_turn(turns, rng):
    first, turned = views_of(20), views_of(20 + 90 * turns)
    assert turned.turns != first.turns
    assert np.allclose(turned.moments, first.moments, atol=1e-3)
    images = rng.random((1, 20, 20))
    assert np.array_equal(turned.turned_back(turned.upright(images)), images)


def test_a_shape_takes_each_objects_own_spectrum():
    shape = np.zeros((1, 40, 40), np.float32)
    shape[0, 5:10, 5:10] = 1
    shape[0, 28:33, 28:33] = 0.05
    ratios = np.where(
        np.arange(40) < 20, np.array([1.5, 0.5])[:, None, None], np.array([0.2, 1.8])[:, None, None]
    )
    assert np.allclose(with_spectra(shape, (shape * ratios).astype(np.float32)), shape * ratios, rtol=0.02)
