"""The tissue solver beside k-Wave's Python solver: time, memory and agreement."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import ndimage
from timing import DATA, ask_peer, row, spell

import napari_patsr as pat

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kwave", metavar="PYTHON", help="an interpreter that has k-wave-python 0.6.2")
parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
parser.add_argument(
    "--cases", nargs="+", help="ring_tissue, shell, or a size; by default also 1024 (and 4096 on a GPU)"
)
options = parser.parse_args()
tissue = dict(np.load(DATA / "kwave" / "ring_tissue.npz"))


def on_pixels(radius):
    """Return a ring's positions, moved onto pixels, where k-Wave's solver need not interpolate."""
    return np.round(pat.Ring(radius, 128).positions, 4)


def shell():
    """Return brain in a bony shell with sharp edges, with k-Wave's step at a CFL number of 0.11."""
    away = np.hypot(*(np.indices((256, 256)) - 128)) / 10
    kind = np.digitize(away, (7.5, 8.7))
    maps = {"sound_speed": (1546, 2814, 1500), "density": (1046, 1908, 1000), "alpha_coeff": (0.6, 2.7, 0)}
    case = {name: np.take(values, kind).astype(float) for name, values in maps.items()}
    return tissue | case | {"positions": on_pixels(10e-3), "sampling_rate": 250e6, "samples": 3000}


def enlarged(size):
    """Return `ring_tissue`'s maps over a larger grid, for 300 steps at k-Wave's own CFL number of 0.3."""
    maps = {
        name: ndimage.zoom(tissue[name], size / 384, order=1)
        for name in ("sound_speed", "density", "alpha_coeff")
    }
    # One detector is near the source, so that there is a signal to compare.
    positions = np.vstack([on_pixels((size / 2 - 32) * 1e-4), [(0, 7e-3)]])
    return tissue | maps | {"positions": positions, "sampling_rate": 1560 / 0.3e-4, "samples": 300}


def simulate(case, device):
    """Return our signals."""
    size = len(case["sound_speed"])
    maps = (case[name] for name in ("sound_speed", "density", "alpha_coeff", "alpha_power"))
    return pat.simulate(
        pat.Image(case["p0"], pat.Grid((129, 129), 1e-4)),
        pat.Detectors(case["positions"]),
        sampling_rate=case["sampling_rate"],
        samples=case.get("samples", 1600),
        medium=pat.Medium.from_k_wave(pat.Grid((size, size), 1e-4, (-0.5e-4, -0.5e-4)), *maps),
        device=device,
    ).signals


def differ(ours, theirs):
    """Return the relative L2 difference."""
    return f"{100 * np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.2g} %"


print(pat.device_name(options.device))
row("Case", "Time", "Memory", "k-Wave", "Ratio", "From k-Wave", "From the CPU")
row(*["---"] * 7)
simulate(enlarged(256) | {"samples": 8}, options.device)
for name in options.cases or ["ring_tissue", "shell", "1024", *["4096"] * (options.device == "cuda")]:
    case = tissue if name == "ring_tissue" else shell() if name == "shell" else enlarged(int(name))
    began = time.perf_counter()
    ours = simulate(case, options.device)
    seconds, peer, theirs = time.perf_counter() - began, None, case["signals"]
    tracemalloc.start()
    simulate(case | {"samples": 16}, options.device)
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if options.kwave:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder) / "case.npz", **case)
            device = "gpu" if options.device == "cuda" else "cpu"
            peer = ask_peer(options.kwave, "peer_kwave.py", path, path.with_suffix(".npy"), device)["seconds"]
            theirs = theirs if case is tissue else np.load(path.with_suffix(".npy"))
    row(
        f"{name}²" if name.isdecimal() else name,
        spell(seconds),
        f"{memory / 1e6:.0f} MB",
        *((spell(peer), f"{peer / seconds:.1f}") if peer else ("", "")),
        differ(ours, theirs) if peer or case is tissue else "",
        differ(ours, simulate(case, "cpu")) if options.device == "cuda" else "",
    )
