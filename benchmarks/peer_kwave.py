"""Time k-Wave's Python solver on a case in an .npz file. Run in k-wave-python's environment.

Arguments: the case, where to store the signals, and "cpu" or "gpu". Maps are centred on index n // 2.
"""

import json
import sys
import time

import numpy as np
import peer_setup  # noqa: F401
from kwave.kgrid import kWaveGrid
from kwave.kmedium import kWaveMedium
from kwave.ksensor import kSensor
from kwave.ksource import kSource
from kwave.kspaceFirstOrder import kspaceFirstOrder

case = dict(np.load(sys.argv[1]))
size = len(case["sound_speed"]) if case["sound_speed"].ndim else 1024
half = len(case["p0_smoothed"]) // 2
grid = kWaveGrid([size, size], [float(case["pixel_size"])] * 2)
grid.setTime(int(case.get("samples") or case["signals"].shape[1]), 1 / float(case["sampling_rate"]))
source = kSource()
source.p0 = np.pad(case["p0_smoothed"].T.astype(float), (size // 2 - half, size // 2 - half - 1))
maps = {
    name: case[name].T.astype(float) for name in ("sound_speed", "density", "alpha_coeff") if name in case
}
power = {"alpha_power": float(case["alpha_power"])} if "alpha_power" in case else {}
start = time.perf_counter()
result = kspaceFirstOrder(
    grid,
    kWaveMedium(**({"density": 1000.0} | maps), **power),
    source,
    kSensor(mask=case["positions"].T),
    pml_size=20,
    pml_inside=True,
    smooth_p0=False,
    backend="python",
    device=sys.argv[3] if len(sys.argv) > 3 else "cpu",
    dtype="float32",
    quiet=True,
)
seconds = time.perf_counter() - start
if len(sys.argv) > 2:
    np.save(sys.argv[2], result["p"])
print(json.dumps({"seconds": seconds}))
