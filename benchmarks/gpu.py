"""Speed on a GPU, through the public functions, with the data already on the device."""

import cupy
import numpy as np
from timing import median_time, row, spell

import napari_patsr as pat


def timed(work):
    """Return the median time of `work`, waiting for the device each time."""
    return median_time(lambda i: (work(i), cupy.cuda.Device().synchronize()), repeats=50, warm_up=5)


print(pat.device_name("cuda"))
row("Job", "Time", "Pixel-detector pairs a second")
row(*["---"] * 3)
for frames, count, samples, pixels in (
    (32, 256, 2030, 333),
    (32, 400, 2000, 256),
    (32, 512, 2048, 512),
    (1, 256, 2030, 333),
    (1, 1024, 4096, 2048),
):
    signals = cupy.random.default_rng(0).standard_normal((frames, count, samples), np.float32)
    grid = pat.Grid((pixels, pixels), 0.025 / (pixels - 1))
    for method in ("das", "fbp") if pixels == 512 else ("das",):
        seconds = timed(
            lambda i, signals=signals, grid=grid, method=method: pat.reconstruct(
                pat.Scan(signals, pat.Ring(0.0405 + i * 1e-5), 40e6), grid=grid, method=method
            )
        )
        row(
            f'"{method}", {frames} × {count} × {samples} to {pixels}²',
            spell(seconds),
            f"{frames * count * grid.size / seconds:.2e}",
        )

grid = pat.Grid((201, 201), 1e-4)
vessels = cupy.asarray(pat.phantom("vasculature", 0, grid=grid).data)
for name, data in (
    ("vessels", vessels),
    ("a source with no zeros", vessels + 1),
    ("32 frames of vessels", cupy.stack([vessels] * 32)),
):
    seconds = timed(
        lambda _, data=data: pat.simulate(pat.Image(data, grid), pat.Ring(43.75e-3, 400), samples=2000)
    )
    row(f"Simulate 201² to 400 × 2000 again, {name}", spell(seconds), "")
