"""Time k-Wave's Python solver on a case in an .npz file. Run in k-wave-python's environment.

Maps are centred on index n // 2.
"""

import argparse
import json
import time

import numpy as np
import peer_setup  # noqa: F401
from kwave.kgrid import kWaveGrid
from kwave.kmedium import kWaveMedium
from kwave.ksensor import kSensor
from kwave.ksource import kSource
from kwave.kspaceFirstOrder import kspaceFirstOrder

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("case")
parser.add_argument("signals", nargs="?", help="where to store them")
parser.add_argument("device", nargs="?", default="cpu", choices=("cpu", "gpu"))
parser.add_argument("--reverse", action="store_true", help="send the case's signals back instead")
options = parser.parse_args()
case = dict(np.load(options.case))
size = len(case["sound_speed"]) if case["sound_speed"].ndim else 1024
half = len(case["p0_smoothed"]) // 2
grid = kWaveGrid([size, size], [float(case["pixel_size"])] * 2)
grid.setTime(int(case.get("samples") or case["signals"].shape[1]), 1 / float(case["sampling_rate"]))
source, sensor = kSource(), kSensor(mask=case["positions"].T)
if options.reverse:  # as its own TimeReversal does
    pixels = np.ravel_multi_index(
        np.rint(case["positions"].T / case["pixel_size"]).astype(int) + size // 2, (size, size)
    )
    source.p_mask = np.isin(np.arange(size**2), pixels).reshape(size, size)
    source.p, source.p_mode = case["signals"][pixels.argsort(), ::-1].astype(float), "dirichlet"
    sensor.record = ["p_final"]
else:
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
    sensor,
    pml_size=20,
    pml_inside=True,
    smooth_p0=False,
    backend="python",
    device=options.device,
    dtype="float32",
    quiet=True,
)
seconds = time.perf_counter() - start
if options.signals:
    np.save(options.signals, result["p"])
print(json.dumps({"seconds": seconds}))
