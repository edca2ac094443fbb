"""Time k-Wave's Python solver on the radius paper's set-up. Run in k-wave-python's environment."""

import json
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np

# k-wave-python fetches its C++ solvers when imported. The Python solver needs none.
urllib.request.urlretrieve = lambda _, path: Path(path).touch()

from kwave.kgrid import kWaveGrid  # noqa: E402
from kwave.kmedium import kWaveMedium  # noqa: E402
from kwave.ksensor import kSensor  # noqa: E402
from kwave.ksource import kSource  # noqa: E402
from kwave.kspaceFirstOrder import kspaceFirstOrder  # noqa: E402

stored = np.load(sys.argv[1])
size, half = 1024, len(stored["p0"]) // 2
grid = kWaveGrid([size, size], [float(stored["pixel_size"])] * 2)
grid.setTime(stored["signals"].shape[1], 1 / float(stored["sampling_rate"]))
source = kSource()
source.p0 = np.pad(stored["p0"].T.astype(float), (size // 2 - half, size // 2 - half - 1))
start = time.perf_counter()
result = kspaceFirstOrder(
    grid,
    kWaveMedium(sound_speed=1500.0, density=1000.0),
    source,
    kSensor(mask=stored["positions"].T),
    pml_size=10,
    pml_inside=True,
    backend="python",
    dtype="float32",
    quiet=True,
)
seconds = time.perf_counter() - start
print(
    json.dumps(
        {"seconds": seconds, "correlation": np.corrcoef(result["p"].ravel(), stored["signals"].ravel())[0, 1]}
    )
)
