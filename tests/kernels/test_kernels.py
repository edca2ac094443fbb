import ctypes
import importlib.util
from pathlib import Path

import numpy as np
import pytest
import scipy
from helpers import error

import napari_patsr as pat
from napari_patsr.core.progress import ignore
from napari_patsr.kernels import cuda
from napari_patsr.kernels.device import CPU, backend_for
from napari_patsr.kernels.rays import Directivity, ExtraPath, Rays

BINS = 90


@pytest.fixture
def kernels(device):
    """Gather and spread that take and give NumPy arrays."""
    backend = backend_for(device)

    def through_the_device(loop):
        return lambda array, *rest: CPU.take(loop(backend.take(array), *rest))

    return through_the_device(backend.gather), through_the_device(backend.spread)


def random_rays(rng, shape, points_each, extra_path=None):
    """Detectors among the pixels and far off, so that distances fall before, in and after the trace."""
    positions = rng.uniform(-5e-3, 5e-3, (7, points_each, 2))
    segments, gains = rng.normal(0, 2e-4, (7, 2)), rng.random(points_each)
    grid = pat.Grid(shape, 1e-4, (5e-4, 0))
    return Rays.between(
        grid, positions, 1.5e-3, 4.3e-5, gains=gains, segments=segments, extra_path=extra_path
    )


def random_extra_path(rng, coarse, shape):
    """A field on the `coarse` grid, and its values in bins at the pixels of `random_rays`."""
    values = rng.normal(0, 2e-4, (7, *coarse.shape))
    grid = pat.Grid(shape, 1e-4, (5e-4, 0))
    places = np.moveaxis(coarse.index(np.stack(np.meshgrid(grid.x, grid.y), -1)), -1, 0)
    fine = [scipy.ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in values]
    return ExtraPath(coarse, values), np.stack(fine, -1)[..., None] / 4.3e-5


def as_matrix(rays, extra=0):
    """The definition in `Rays`, in double precision: (row, column, detector, bin)."""
    x, y, normal_x, normal_y, gain = np.moveaxis(rays.points.astype(float), -1, 0)
    rows, columns = np.indices(rays.shape)[..., None, None] * rays.step
    dx, dy = columns - x, rows - y
    weights = gain + np.minimum(np.abs(normal_x * dx + normal_y * dy) / (dx**2 + dy**2), np.pi)
    hats = np.maximum(1 - np.abs((np.hypot(dx, dy) + extra - rays.origin)[..., None] - np.arange(BINS)), 0)
    return (weights[..., None] * hats).sum(axis=3)


@pytest.mark.parametrize(
    ("frames", "shape", "points_each"), [(1, (37, 70), 1), (3, (1, 5), 2), (47, (33, 19), 3)]
)
def test_both_loops_follow_the_definition(kernels, frames, shape, points_each, rng):
    gather, spread = kernels
    rays = random_rays(rng, shape, points_each)
    matrix = as_matrix(rays)
    traces = rng.standard_normal((frames, 7, BINS), np.float32)
    images = rng.standard_normal((frames, *shape), np.float32) * (rng.random(shape) < 0.7)
    assert error(gather(traces, rays), np.tensordot(traces, matrix, ((1, 2), (2, 3)))) < 5e-5
    assert error(spread(images, rays, BINS), np.tensordot(images, matrix, 2)) < 5e-5


@pytest.mark.parametrize(
    "coarse",
    [pat.Grid((12, 20), 4e-4, (4e-4, 1e-4)), pat.Grid((30, 50), 0.7e-4), pat.Grid((1, 4), 3e-3)],
    ids=["covering", "finer and smaller", "one row"],
)
def test_both_loops_add_the_extra_path(kernels, coarse, rng):
    gather, spread = kernels
    shape = (37, 70)
    extra_path, extra = random_extra_path(rng, coarse, shape)
    rays = random_rays(rng, shape, 2, extra_path)
    matrix = as_matrix(rays, extra)
    traces = rng.standard_normal((3, 7, BINS), np.float32)
    images = rng.standard_normal((3, *shape), np.float32) * (rng.random(shape) < 0.7)
    gathered = np.tensordot(traces, matrix, ((1, 2), (2, 3)))
    assert error(gather(traces, rays), gathered) < 1e-4
    assert error(spread(images, rays, BINS), np.tensordot(images, matrix, 2)) < 1e-4
    assert (
        error(sum(gather(traces[:, run], some) for run, some in rays.runs(11_000, ignore)), gathered) < 1e-4
    )


@pytest.mark.parametrize("values", [np.zeros((6, 2, 2)), np.zeros((7, 2, 3)), np.full((7, 2, 2), np.nan)])
def test_an_extra_path_that_does_not_fit_is_refused(values, rng):
    with pytest.raises(pat.PatsrError, match="extra paths must"):
        random_rays(rng, (4, 4), 1, ExtraPath(pat.Grid((2, 2), 1e-3), values))


@pytest.mark.parametrize("classes", [1, 2, 4])
def test_both_loops_follow_a_directivity(kernels, classes, rng):
    gather, spread = kernels
    shape = (35, 41)
    extra_path, extra = random_extra_path(rng, pat.Grid((6, 7), 1e-3), shape)
    normals = rng.standard_normal((7, 2))
    normals /= np.hypot(*normals.T)[:, None]
    # The weights are smooth, so that it matters little to which row an angle on a boundary is rounded.
    weights = np.cos(np.outer(np.linspace(0, 2, 500), 1 + np.arange(classes)), dtype=np.float32)
    filters = rng.standard_normal((classes, 4), np.float32)
    rays = random_rays(rng, shape, 2, extra_path).facing(normals, Directivity(weights, filters, 400.0, 9.0))

    x, y, normal_x, normal_y, gain = np.moveaxis(rays.points.astype(float), -1, 0)
    rows, columns = np.indices(shape)[..., None, None] * rays.step
    distances = np.sqrt((columns - x) ** 2 + (rows - y) ** 2 + 9**2 / 12)
    cosines = (normal_x * (columns - x) + normal_y * (rows - y)) / distances
    by_class = gain[..., None] * weights[np.rint((1 - cosines) * 400).astype(int).clip(0, 499)]
    hats = np.maximum(1 - np.abs((distances + extra - rays.origin)[..., None] - np.arange(BINS)), 0)
    toeplitz = np.array([scipy.linalg.toeplitz(np.pad(taps, (0, BINS - 4))) for taps in filters])
    matrix = np.tensordot(by_class.swapaxes(-1, -2) @ hats, toeplitz, 2)

    traces = rng.standard_normal((15, 7, BINS), np.float32)
    images = rng.standard_normal((15, *shape), np.float32) * (rng.random(shape) < 0.7)
    assert error(gather(traces, rays), np.tensordot(traces, matrix, ((1, 2), (2, 3)))) < 5e-4
    assert error(spread(images, rays, BINS), np.tensordot(images, matrix, 2)) < 5e-4


def test_a_pixel_on_a_detector_stays_finite(kernels):
    rays = Rays.between(
        pat.Grid((3, 3), 1e-4), np.zeros((1, 2)), 0, 1e-4, gains=1.0, segments=np.ones((1, 2))
    )
    assert kernels[0](np.ones((1, 1, 8), np.float32), rays)[0, 1, 1] == pytest.approx(1, abs=1e-4)


def test_the_cuda_source_compiles_for_a_gpu():
    found = importlib.util.find_spec("nvidia")
    libraries = [
        path
        for folder in (found.submodule_search_locations if found else [])
        for path in Path(folder).glob("*/lib/libnvrtc.so*")
    ]
    if not libraries:
        pytest.skip("needs NVRTC, which the test extra installs on Linux")
    builtins = ctypes.CDLL(str(next(libraries[0].parent.glob("libnvrtc-builtins.so*"))))
    nvrtc, program, size = ctypes.CDLL(str(libraries[0])), ctypes.c_void_p(), ctypes.c_size_t()
    assert builtins
    assert (
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), cuda.source().encode(), b"kernels.cu", 0, None, None)
        == 0
    )
    for name in cuda.NAMES:
        assert nvrtc.nvrtcAddNameExpression(program, name.encode()) == 0
    status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_90"))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    assert status == 0, log.value.decode()
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    assert size.value > 10_000
