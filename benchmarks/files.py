"""Opening large files, and a study's worth of frames.

Each job has its own process, for its memory. Words on the command line pick jobs by name.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import scipy.io
from timing import DATA, row, spell

import napari_patsr as pat

RUN = """
import json, re, time
import numpy as np, napari_patsr as pat
{imports}
pat.read, pat.reconstruct
rig = dict(detectors=pat.Ring(40e-3, {count}), sampling_rate=40e6)
def memory(name): return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
before, began = memory("VmRSS"), time.perf_counter()
{job}
print(json.dumps([time.perf_counter() - began, memory("VmHWM") - before, memory("VmHWM")]))
"""
FIRST = "np.asarray(pat.read({!r}, **rig).signals[0])"


def run(job, count=7200, imports=""):
    """Return a job's seconds, the memory that it added, and the process's peak."""
    script = RUN.format(job=job, count=count, imports=imports)
    return json.loads(
        subprocess.run([sys.executable, "-c", script], cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    )


def report(name, job, peer=None, **more):
    """Print a job's row."""
    if not all(word in name for word in sys.argv[1:]):
        return
    seconds, added, peak = run(job, **more)
    peer = peer and run(peer)[0]
    row(
        name,
        spell(seconds),
        f"{added / 1e6:.0f} MB",
        f"{peak / 1e6:.0f} MB",
        *((spell(peer), f"{peer / seconds:.1f}") if peer else ("", "")),
    )


row("Job", "Time", "Memory added", "Process", "Peer", "Ratio")
row(*["---"] * 6)
with tempfile.TemporaryDirectory() as name:
    folder, rng = Path(name), np.random.default_rng(0)
    signals = rng.standard_normal((7200, 4096), np.float32)
    np.save(folder / "a.npy", signals)
    scipy.io.savemat(folder / "a.mat", {"p": signals})
    scipy.io.savemat(folder / "b.mat", {"p": signals.astype(float)})
    for file, label in (
        ("a.npy", ".npy, 118 MB"),
        ("a.mat", ".mat, 118 MB"),
        ("b.mat", ".mat of doubles, 236 MB"),
    ):
        report(f"7,200 × 4,096 from {label}", f"pat.read({file!r}, **rig)")
    np.savetxt(folder / "part.csv", signals[:400], "%.5f", ",")
    (folder / "a.csv").write_text((folder / "part.csv").read_text() * 18)
    report(
        "The same from text, beside `genfromtxt`",
        "pat.read('a.csv', **rig)",
        "np.genfromtxt('a.csv', delimiter=',')",
    )

    frame = pat.read(DATA / "measured" / "Scan_9")
    stack = np.lib.format.open_memmap(folder / "stack.npy", "w+", np.float32, (2400, 256, 2030))
    stack[:] = frame.signals
    stack.flush()
    report("The first frame of a 5 GB .npy stack", FIRST.format("stack.npy"), count=256)
    shown = (
        "import npe2; npe2.PluginManager.instance().discover(); from napari.components import ViewerModel\n"
    )
    shown += "viewer = ViewerModel(); viewer.add_image(np.eye(2)); import napari; napari.current_viewer()"
    report(
        "The first frame of that, as a napari layer",
        "viewer.open('stack.npy', plugin='napari-patsr')",
        count=256,
        imports=shown,
    )
    for frames in (100, 1000):
        job = f"scan = pat.Scan(pat.read('stack.npy', **rig).signals[:{frames}], **rig, phase=90)\n"
        job += "pat.reconstruct(scan, grid=pat.Grid((333, 333), 75e-6))"
        report(f"{frames:,} frames of the .npy stack, cleaned and imaged to 333²", job, count=256)
    del stack
    (folder / "stack.npy").unlink()
    with h5py.File(folder / "stack.hdf5", "w") as file:
        stored = file.create_dataset("binary_time_series_data", (256, 2030, 1, 2400), np.float32)
        for i, trace in enumerate(frame.signals):
            stored[i] = np.repeat(trace[:, None, None], 2400, axis=2)
    report(
        "The first frame of a 5 GB IPASC stack, whose frames are interleaved",
        FIRST.format("stack.hdf5"),
        count=256,
    )
