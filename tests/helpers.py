import numpy as np
import scipy
from scipy import ndimage

import napari_patsr as pat
from napari_patsr.kernels.device import CPU
from napari_patsr.kernels.rays import Rays
from napari_patsr.physics.travel_times import extra_path


def error(found, expected):
    """Relative L2 error."""
    return np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected)


def peak(image):
    """The (x, y) of the brightest pixel."""
    row, column = np.unravel_index(image.data.argmax(), image.data.shape)
    return image.grid.x[column], image.grid.y[row]


def bare(scan, signals=None):
    """The scan as a file would give it: with no word of its waves, transducer or phase."""
    signals = scan.signals if signals is None else signals
    return pat.Scan(
        signals, scan.detectors, scan.sampling_rate, scan.sound_speed, time_offset=scan.time_offset
    )


def run_script(script, **names):
    exec(script, names)
    return names


DISCS = [(1.7e-3, -1.8e-3), (5.6e-3, 0.3e-3), (1.9e-3, 2.9e-3)]


def assert_three_discs(image, level=0.35):
    """Each disc of the measured scan is bright, in place and about 2.6 mm wide at a `level` of the peak.

    A back-projection's discs are hollow, and come apart at half of it.
    """
    away = np.array([np.hypot(image.grid.x - x, image.grid.y[:, None] - y) for x, y in DISCS])
    background = (away.min(axis=0) > 1.9e-3) & (away.min(axis=0) < 6e-3)
    for disc in away:
        assert pat.contrast_to_noise(image, disc < 1.1e-3, background) > 3
    smooth = ndimage.gaussian_filter(image.data, 0.15e-3 / image.grid.pixel_size)
    bright, _ = ndimage.label(ndimage.binary_fill_holes(smooth > level * smooth.max()))
    found = [bright.flat[disc.argmin()] for disc in away]
    assert len(set(found) - {0}) == 3
    for label in found:
        assert abs(2 * np.sqrt((bright == label).sum() / np.pi) * image.grid.pixel_size - 2.6e-3) < 0.6e-3


def rays_through(medium, source, ring):
    """A quick scan of a `source` on the medium's grid: a pulse along each first arrival, and nothing else."""
    extra = extra_path(medium, 1500, ring.positions, medium.grid)
    rays = Rays.between(medium.grid, ring.positions, 0, 1500 / 30e6, gains=1.0, extra_path=extra)
    arrivals = CPU.spread(source[None].astype(np.float32), rays, round(3e4 * ring.radius))[0]
    return pat.Scan(-scipy.ndimage.gaussian_filter1d(arrivals, 2, order=2), ring, 30e6)
