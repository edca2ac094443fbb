"""Speed on the CPU, beside the peers where their interpreters are given."""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import numpy as np
from timing import DATA, ask_peer, median_time, row, spell

import napari_patsr as pat

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--patato", metavar="PYTHON", help="an interpreter that has patato 0.7")
parser.add_argument("--kwave", metavar="PYTHON", help="an interpreter that has k-wave-python 0.6.2")
parser.add_argument("--quick", action="store_true", help="leave out the minutes of k-Wave's solver")
options = parser.parse_args()
rng = np.random.default_rng(0)


def report(name, work, peer=None, **how):
    """Time `work`, then run it once more for the most memory that its arrays take."""
    ours = median_time(work, **how)
    tracemalloc.start()
    work(99)
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row(
        name,
        spell(ours),
        f"{memory / 1e6:.0f} MB",
        *((spell(peer), f"{peer / ours:,.1f}") if peer else ("", "")),
    )


def back_project(signals, grid, method, i):
    """Reconstruct with a new radius each call."""
    pat.reconstruct(
        pat.Scan(signals, pat.Ring(0.0405 + i * 1e-5), 40e6), grid=grid, method=method, device="cpu"
    )


def simulate(truth, count, samples, new_rig, i, **more):
    """Simulate another image each call, on a new rig or the same."""
    ring = pat.Ring(43.75e-3 + new_rig * i * 1e-6, count)
    pat.simulate(pat.Image(np.rot90(truth.data, i), truth.grid), ring, samples=samples, device="cpu", **more)


print(pat.device_name("cpu"))
row("Job", "Time", "Memory", "Peer", "Ratio")
row(*["---"] * 5)
for sizes in ((1, 256, 2030, 333), (1, 400, 2000, 128), (16, 256, 2030, 333), (1, 1000, 4096, 700)):
    peer = options.patato and ask_peer(options.patato, "peer_patato.py", *sizes)
    signals, grid = (
        rng.standard_normal(sizes[:3], np.float32),
        pat.Grid(sizes[3:] * 2, 0.025 / (sizes[3] - 1)),
    )
    report('"das", {} × {} × {} to {}²'.format(*sizes), partial(back_project, signals, grid, "das"), peer)
signals, grid = rng.standard_normal((400, 2000), np.float32), pat.Grid((256, 256), 1e-4)
for method in ("ubp", "fbp"):
    report(f'"{method}", 400 × 2000 to 256²', partial(back_project, signals, grid, method))

path = DATA / "kwave" / "ring_vessels.npz"
vessels = pat.Image(np.load(path)["p0"], pat.Grid((201, 201), 1e-4))
peer = options.kwave and not options.quick and ask_peer(options.kwave, "peer_kwave.py", path)
for name, new_rig in (("a new rig", True), ("the same rig", False)):
    report(
        f"Simulate `ring_vessels`, {name}",
        partial(simulate, vessels, 400, 2000, new_rig),
        peer and peer["seconds"],
    )
path = DATA / "kwave" / "line_vessels.npz"
peers = ask_peer(options.kwave, "peer_kspace.py", path) if options.kwave else (None, None)
for signals, peer in zip(
    (np.load(path)["signals"], rng.standard_normal((256, 2048), np.float32)), peers, strict=True
):
    count, samples = signals.shape
    grid = pat.Grid((round(0.3 * samples), count), 1e-4, (0, samples * 1.5e-5))  # all that the peer images

    def k_space(i, signals=signals, grid=grid):
        """Reconstruct with a new sound speed each call."""
        pat.reconstruct(
            pat.Scan(signals, pat.Line(1e-4), 50e6, 1500 + i), grid=grid, method="kspace", device="cpu"
        )

    report(f'"kspace", {count} × {samples}', k_space, peer)
large = pat.phantom("multi-ellipse", 0, grid=pat.Grid((1024, 1024), 2e-5))
report(
    "Simulate 1024², 1000 × 8000, a new rig",
    partial(simulate, large, 1000, 8000, True, sampling_rate=200e6),
    repeats=3,
    warm_up=1,
)

for count, samples in ((400, 2000), (7200, 4096)):
    made = pat.simulate(
        pat.phantom("vasculature", 0),
        pat.Ring(43.75e-3, count),
        samples=samples,
        transducer=pat.Transducer(2.25e6),
        snr=10,
        seed=0,
    )
    scan = pat.Scan(made.signals, pat.Ring(50e-3), 50e6)
    report(
        f"Autofocus with cleaning, {count} × {samples}",
        lambda _, scan=scan: pat.autofocus(scan, device="cpu"),
        repeats=5,
    )

with tempfile.TemporaryDirectory() as folder:
    for words in (
        "--help",
        "simulate -o scan.hdf5 --overwrite",
        "reconstruct scan.hdf5 --autofocus -o image.ome.tif --overwrite",
    ):
        command = [sys.executable, "-m", "napari_patsr", *words.split()]
        seconds = median_time(
            lambda _, c=command: subprocess.run(c, cwd=folder, check=True, capture_output=True), 5, 1
        )
        row(f"`patsr {words.split(' -o')[0]}`", spell(seconds), "", "", "")
