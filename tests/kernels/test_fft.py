"""Every backend's inverse real transforms are SciPy's, even for spectra that no real signal has."""

from operator import attrgetter

import numpy as np
import pytest
import scipy.fft
from helpers import error

from napari_patsr.kernels.device import CPU, backend_for


@pytest.fixture
def spectra(rng):
    return rng.standard_normal((5, 6, 18), np.float32).view(np.complex64)


def assert_as_scipy(device, route, spectra, overwrite_x=False, **options):
    backend = backend_for(device)
    given = backend.take(spectra.copy())
    found = CPU.take(attrgetter(route)(backend)(given, **options, overwrite_x=overwrite_x))
    expected = getattr(scipy.fft, route.removeprefix("fft."))(spectra, **options)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert error(found, expected) < 1e-5
    assert overwrite_x or np.array_equal(CPU.take(given), spectra)


@pytest.mark.parametrize("overwrite_x", [False, True])
@pytest.mark.parametrize("route", ["irfft", "fft.irfft"])
def test_one_axis_of_any_length(device, route, spectra, overwrite_x):
    """Nine terms make 16 or 17 samples. Fewer samples cut them, and more pad them."""
    for length in (None, 1, 2, 10, 11, 15, 16, 17, 18, 24, 25):
        assert_as_scipy(device, route, spectra, overwrite_x, n=length)


@pytest.mark.parametrize("overwrite_x", [False, True])
def test_two_axes_of_any_lengths(device, spectra, overwrite_x):
    for shape in (None, (6, 16), (6, 17), (4, 10), (5, 11), (8, 24), (9, 25)):
        assert_as_scipy(device, "fft.irfft2", spectra, overwrite_x, s=shape)


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("irfft", {"axis": 0}),
        ("irfft", {"axis": 1, "n": 7, "norm": "forward"}),
        ("fft.irfft2", {"axes": (2, 0), "norm": "ortho"}),
        ("fft.irfftn", {}),
        ("fft.irfftn", {"s": (7, 12)}),
        ("fft.irfftn", {"axes": (1,)}),
    ],
)
def test_other_axes_and_norms(device, spectra, route, options):
    assert_as_scipy(device, route, spectra, **options)


@pytest.mark.parametrize("overwrite_x", [False, True])
def test_real_and_double_precision_spectra(device, spectra, overwrite_x):
    for values in (spectra.real, spectra.astype(complex)):
        assert_as_scipy(device, "irfft", values, overwrite_x)
