"""The tables and the picture."""

import hashlib
import json

import numpy as np

import napari_patsr as pat
from napari_patsr.learning.data.masks import pictures_in, vessel_patch

from ..correction.common import gallery, table
from ..timing import DATA, median_time, spell
from .methods import CONDITIONS, GRID, SHIPPED, TABLE, image, scanned, score

PAPER = dict(
    zip(
        TABLE,
        (
            "19.40 / 0.910",
            "19.77 / 0.915",
            "17.82 / 0.872",
            "19.30 / 0.906",
            "20.40 / 0.926",
            "20.89 / 0.936",
        ),
        strict=True,
    )
)
AWAY = 30  # patches for each condition away from the benchmark


def patches(options):
    """Return the test patches."""
    pictures, rng = pictures_in(options.masks, 584), np.random.default_rng(2027)
    return [vessel_patch(pictures, rng) for _ in range(options.patches)]


def scores_of(method, options, condition="The benchmark", count=None):
    """Return a method's mean scores on the first `count` patches. They are kept in the work folder."""
    chosen = patches(options)[:count]
    folder = pat.models()[SHIPPED[method]] if method in SHIPPED else options.work / TABLE.get(method, "")
    card = (folder / "card.json").read_bytes() if method in TABLE | SHIPPED else b""
    key = hashlib.sha256(condition.encode() + card + chosen[0].tobytes()).hexdigest()[:12]
    path = options.work / f"scores {method} {key}.json"
    known = json.loads(path.read_text()) if path.exists() else []
    for seed in range(len(known), len(chosen)):
        truth, scan = scanned(chosen[seed], seed, condition)
        known.append(score(image(method, scan, options.work), truth, fit=method in ("das", "kspace")))
        if seed % 20 == 0 or seed == len(chosen) - 1:
            path.write_text(json.dumps(known))
    return cell(np.mean(known[: len(chosen)], axis=0))


def cell(scores):
    """Return PSNR, SSIM and correlation as one cell."""
    return "{:.2f} / {:.3f} / {:.3f}".format(*scores)


def k_wave(options):
    """Return the row for k-Wave's own scan, given as bare signals."""
    stored = np.load(DATA / "kwave" / "line_vessels.npz")
    scan = pat.Scan(stored["signals"], pat.Detectors(stored["positions"]), stored["sampling_rate"])
    grid = pat.Grid(stored["p0"].shape, stored["pixel_size"])
    images = (image(method, scan, options.work, grid) for method in ("tv", "default"))
    return ["k-Wave's `line_vessels`", *(cell(score(one, stored["p0"], fit=False)) for one in images)]


def page(options):
    """Return the page."""
    plain = {"A blank image": "blank", "Delay and sum": "das", "k-space": "kspace", '"tv"': "tv"}
    shipped = {"Shipped DuDoUnet + MI": "dudounet", "The default, `recurrent`": "default"}
    rows = [[label, scores_of(method, options), ""] for label, method in plain.items()]
    rows += [[name, scores_of(name, options), PAPER[name]] for name in TABLE]
    rows += [[label, scores_of(method, options), ""] for label, method in shipped.items()]
    away = [[name, *(scores_of(m, options, name, AWAY) for m in ("tv", "default"))] for name in CONDITIONS]
    recipe = pat.model_card(options.work.absolute() / TABLE["DuDoUnet"]).recipe

    psnr = {name: float(found.split()[0]) for name, found, _ in rows if name in TABLE}
    scans = [scanned(patch, seed)[1] for seed, patch in enumerate(patches(options)[:7])]
    times = [
        [label, spell(median_time(lambda i, m=method: image(m, scans[i], options.work), 5))]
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
            *(image(m, scan, options.work) for m in shown.values()),
        ]
    return [
        "# Limited view",
        f"Mean PSNR (dB) / SSIM / correlation on {options.patches} patches. Delay and sum and "
        "k-space get a gain "
        "fitted to each truth; the rest are scored as they come. The paper states too little for its figures "
        "to be the same test as this one.",
        table(["Method", "Here", "The paper's Table 1"], rows),
        f"The six networks of Table 1 have the widths {recipe.architecture.widths} and a first "
        "stride of 2. Each "
        f"saw the same {recipe.examples:,} patches for "
        f"{recipe.rounds * (recipe.examples // recipe.batch):,} steps "
        f"of {recipe.batch}, from one seed.",
        f"From the best PSNR down: {', '.join(sorted(psnr, key=psnr.get, reverse=True))}. Mutual information "
        f"changes it by {psnr['DuDoUnet+MI'] - psnr['DuDoUnet']:+.2f} dB. With one short run each, "
        "tenths of a "
        "decibel say little.",
        f"## Away from the benchmark, on the first {AWAY} patches",
        table(["Scan", '"tv"', "The default"], [*away, k_wave(options)]),
        f"## Time for one image, on the {pat.device_name()}",
        table(["Method", "Time"], times),
        "## Procedural vessels",
        gallery(options.output / "limited-images.png", ["Truth", *shown], pictures),
    ]
