"""Time each feature in Python, its widget and the shell, at two sizes, beside its peer.

Run as ``python -m benchmarks.speed``, on Linux with a display. A whole run writes docs/results/speed.md.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ..timing import HERE, spell
from .features import FEATURES

STEPS = ("python", "widget", "shell", "peer")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("features", nargs="*", help=", ".join(FEATURES))
parser.add_argument("--patato", metavar="PYTHON", help="an interpreter that has patato 0.7")
parser.add_argument("--kwave", metavar="PYTHON", help="an interpreter that has k-wave-python 0.6.2")
parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
parser.add_argument("--scales", nargs="+", type=int, choices=(1, 10), default=(1, 10))
parser.add_argument("--keep", type=Path, metavar="JSON", help="add to the measurements in this file")
options = parser.parse_args()
PEERS = {"PATATO": options.patato, "k-Wave": options.kwave, "PACFISH": sys.executable}


def run(command, folder):
    """Return a process's time and peak memory, or in their place what it prints as JSON."""
    environment = os.environ | {"PYTHONPATH": str(HERE.parent), "PATSR_MODELS": str(Path(folder, "models"))}
    environment["NAPARI_CONFIG"] = ""  # so that no widget starts as another was left
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        found = {"seconds": time.perf_counter() - began, "memory": usage.ru_maxrss * 1024}
        for file in (output, errors):
            file.seek(0)
        if process.returncode:
            sys.exit(f"{shlex.join(command)} failed:\n{errors.read()[-3000:]}")
        return found | next((json.loads(line) for line in output if line.startswith('{"')), {})


def measure(name, scale):
    """Return what was measured of a feature, by step."""
    feature, (peer, script) = FEATURES[name], FEATURES[name].peer or (None, "")
    with tempfile.TemporaryDirectory() as folder:
        probe = [sys.executable, "-m", "benchmarks.speed.probe", name]
        words = run([*probe, "prepare", str(scale)], folder)["command"]
        script, *arguments = script.split(maxsplit=2) or [""]
        commands = {
            "python": [*probe, "python", str(scale)],
            "widget": feature.widget and [*probe, "widget", str(scale)],
            "shell": words and [sys.executable, "-m", "napari_patsr", *words.split()],
            "peer": scale in feature.peer_scales
            and PEERS.get(peer)
            and [PEERS[peer], str(HERE / script), *arguments],
        }
        return {step: run(commands[step], folder) for step in options.steps if commands[step]}


def cell(found):
    """Return a time with its process's peak memory."""
    return f"{spell(found['seconds'])}, {found['memory'] / 1e6:,.0f} MB" if found else ""


def line(name, scale):
    """Return the cells of a row."""
    feature, found, usual = (
        FEATURES[name],
        results[f"{name} {scale}"],
        results.get(f"{name} 1", {}).get("python"),
    )
    python, widget, shell, peer = map(found.get, STEPS)
    growth = [
        f"{python[key] / usual[key]:.1f}" if key in python and key in usual else "–"
        for key in ("seconds", "arrays")
        if scale > 1 and python and usual
    ]
    return [
        feature.__doc__.rstrip(".") * (scale == 1),
        feature.sizes[scale > 1],
        cell(python),
        " / ".join(growth),
        cell(widget),
        *(spell(widget[key]) if widget and widget[key] else "" for key in ("first", "stall", "adding")),
        cell(shell),
        f"{feature.peer[0]} {cell(peer)}" if peer else "",
        f"{peer['seconds'] / python['seconds']:,.1f}" if peer and python else "",
    ]


def spelled(cells):
    """Return a row of a Markdown table."""
    return f"| {' | '.join(cells)} |"


results = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
HEAD = [
    "Job",
    "Size",
    "Python",
    "Growth",
    "Widget",
    "First press",
    "Stall",
    "Adding a layer",
    "Shell",
    "Peer",
    "Ratio",
]
table = [spelled(HEAD), spelled(["---"] * len(HEAD))]
print(*table, sep="\n")
for name in options.features or FEATURES:
    for scale in options.scales:
        results.setdefault(f"{name} {scale}", {}).update(measure(name, scale))
        print(spelled(line(name, scale)), flush=True)
        if options.keep:
            options.keep.write_text(json.dumps(results))
starts = {
    "`import napari_patsr`": ["-c", "import napari_patsr"],
    "`patsr --help`": ["-m", "napari_patsr", "--help"],
}
starting = ", and ".join(
    f"{name} takes {spell(sorted(run([sys.executable, *words], '.')['seconds'] for _ in range(5))[2])}"
    for name, words in starts.items()
)
print(starting)
if len(results) == 2 * len(FEATURES):
    table += [spelled(line(name, scale)) for name in FEATURES for scale in (1, 10)]
    page = ["# Speed of each feature", "[Benchmarks](../benchmarks.md#speed-on-the-cpu) gives the method."]
    page += ["\n".join(table), f"With Python's own start, {starting}.\n"]
    (HERE.parent / "docs" / "results" / "speed.md").write_text("\n\n".join(page), encoding="utf-8")
