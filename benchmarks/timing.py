"""Timing, shared by the benchmarks and by the peers' scripts."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).parent
DATA = Path(os.environ.get("PATSR_DATA", HERE.parents[1] / "shared" / "data"))


def median_time(work, repeats=15, warm_up=2):
    """Return the median seconds of ``work(i)``, each call with another i."""
    seconds = []
    for i in range(warm_up + repeats):
        start = time.perf_counter()
        work(i)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[warm_up:])


def ask_peer(python, script, *arguments):
    """Run a peer's script in its own environment, and return the JSON on its last line."""
    command = [python, str(HERE / script), *map(str, arguments)]
    return json.loads(
        subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]
    )


def row(*cells):
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def spell(seconds):
    """Return a time with three digits."""
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
