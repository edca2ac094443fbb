"""The shipped models on the benchmark: the tables and the picture."""

import hashlib
import json

import numpy as np

import napari_patsr as pat
from napari_patsr.learning.data.masks import pictures_in, vessel_patch

from ..correction.common import gallery, table
from ..timing import DATA, median_time, spell
from .methods import CONDITIONS, GRID, folder_of, image, scanned, score

AWAY = 30  # patches for each condition away from the benchmark


def patches(options):
    """Return the test patches."""
    pictures, rng = pictures_in(options.masks, 584), np.random.default_rng(2027)
    return [vessel_patch(pictures, rng) for _ in range(options.patches)]


def mean_scores(method, options, condition="The benchmark", count=None):
    """Return a method's mean scores on the first `count` patches. They are kept in the work folder."""
    chosen = patches(options)[:count]
    folder = folder_of(method)
    card = (folder / "card.json").read_bytes() if folder else b""
    key = hashlib.sha256(condition.encode() + card + chosen[0].tobytes()).hexdigest()[:12]
    path = options.work / f"scores {getattr(method, 'name', method)} {key}.json"
    known = json.loads(path.read_text()) if path.exists() else []
    for seed in range(len(known), len(chosen)):
        truth, scan = scanned(chosen[seed], seed, condition)
        known.append(score(image(method, scan), truth, fit=method in ("das", "kspace")))
        if seed % 20 == 0 or seed == len(chosen) - 1:
            path.write_text(json.dumps(known))
    return np.mean(known[: len(chosen)], axis=0)


def scores_of(*arguments):
    """Return `mean_scores` as one cell."""
    return cell(mean_scores(*arguments))


def cell(scores):
    """Return PSNR, SSIM and correlation as one cell."""
    return "{:.2f} / {:.3f} / {:.3f}".format(*scores)


def k_wave():
    """Return the row for k-Wave's own scan, given as bare signals."""
    stored = np.load(DATA / "kwave" / "line_vessels.npz")
    scan = pat.Scan(stored["signals"], pat.Detectors(stored["positions"]), stored["sampling_rate"])
    grid = pat.Grid(stored["p0"].shape, stored["pixel_size"])
    images = (image(method, scan, grid) for method in ("tv", "default"))
    return ["k-Wave's `line_vessels`", *(cell(score(one, stored["p0"], fit=False)) for one in images)]


def page(options):
    """Return the page."""
    plain = {"A blank image": "blank", "Delay and sum": "das", "k-space": "kspace", '"tv"': "tv"}
    shipped = {"Shipped DuDoUnet + MI": "dudounet", "The default, `recurrent`": "default"}
    rows = [[label, scores_of(method, options)] for label, method in (plain | shipped).items()]
    away = [[name, *(scores_of(m, options, name, AWAY) for m in ("tv", "default"))] for name in CONDITIONS]

    scans = [scanned(patch, seed)[1] for seed, patch in enumerate(patches(options)[:7])]
    times = [
        [label, spell(median_time(lambda i, m=method: image(m, scans[i]), 5))]
        for label, method in (plain | shipped).items()
        if method != "blank"
    ]
    pictures, shown = (
        {},
        {
            "Delay and sum": "das",
            "k-space": "kspace",
            "tv": "tv",
            "DuDoUnet + MI": "dudounet",
            "Default": "default",
        },
    )
    for seed in range(10_000, 10_003):
        truth, scan = scanned(pat.phantom("vasculature", seed, grid=GRID).data, seed)
        pictures[f"seed {seed}"] = [
            pat.Image(truth, GRID),
            *(image(m, scan) for m in shown.values()),
        ]
    return [
        "# Limited view",
        f"Mean PSNR (dB) / SSIM / correlation on {options.patches} patches. Delay and sum and k-space get a "
        "gain fitted to each truth; the rest are scored as they come. "
        "[The paper's Table 1](limited_view_table.md) compares its six networks.",
        table(["Method", "Scores"], rows),
        f"## Away from the benchmark, on the first {AWAY} patches",
        table(["Scan", '"tv"', "The default"], [*away, k_wave()]),
        f"## Time for one image, on the {pat.device_name()}",
        table(["Method", "Time"], times),
        "## Procedural vessels",
        gallery(options.output / "limited-images.png", ["Truth", *shown], pictures),
    ]
