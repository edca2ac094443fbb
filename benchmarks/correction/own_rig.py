"""What "Train for this scan" gains on rigs that no shipped model suits."""

import numpy as np

import napari_patsr as pat
from napari_patsr.learning.training.train import unfinished

from .common import means, table

RIGS = {
    "ring": (
        "32 detectors on a ring of 18 mm, 2.25 MHz",
        pat.Ring(18e-3, 32),
        2.25e6,
        pat.Grid((128, 128), 0.16e-3),
    ),
    "line": (
        "64 elements at 0.2 mm, 3 MHz",
        pat.Line(0.2e-3, 64),
        3e6,
        pat.Grid((128, 128), 0.1e-3, (0, 6.45e-3)),
    ),
}
MINUTES = 3


def scanned(rig, seed):
    """Return unseen vessels, and their scan with 3D waves at 30 dB."""
    _, detectors, frequency, grid = RIGS[rig]
    truth, timing = pat.phantom("vasculature", seed, grid=grid), {"sampling_rate": 20e6, "samples": 460}
    return truth, pat.simulate(
        truth, detectors, **timing, transducer=pat.Transducer(frequency), waves=3, snr=30, seed=seed
    )


def train(rig, options):
    """Fine-tune for a rig, unless that is done, and return the model's folder."""
    folder = options.work.absolute() / f"own-{rig}"
    if not (folder / "card.json").exists():
        pat.train(folder, scan=scanned(rig, 0)[1], minutes=MINUTES, resume=bool(unfinished(folder)))
    return folder


def page(options):
    """Return the page."""
    rows, count = [], min(options.objects, 10)
    for rig, (label, *_) in RIGS.items():
        folder, scores, passed = train(rig, options), [], 0
        for truth, scan in (scanned(rig, options.first_seed + i) for i in range(count)):
            try:
                after, passed = pat.correct(scan, model=folder, grid=truth.grid, refocus=False), passed + 1
            except pat.PatsrError:
                after = pat.correct(scan, model=folder, grid=truth.grid, refocus=False, check=False)
            images = pat.reconstruct(scan, grid=truth.grid), pat.correct(scan, grid=truth.grid), after
            scores.append([pat.compare(image, truth) for image in images])
        rows.append(
            [label, *map(means, np.transpose(scores)), passed, f"{pat.model_card(folder).images_seen:,}"]
        )
    return [
        "# Training for your own rig",
        f"`pat.train(scan=..., minutes={MINUTES})` on a CPU, then mean PSNR (dB) / SSIM / "
        f"correlation on {count} unseen "
        "vessel trees, with 3D waves at 30 dB. Before training, `correct` gives the physical reconstruction.",
        table(
            ["Rig", "`reconstruct`", "`correct` before", "After", "Passed the check", "Images trained on"],
            rows,
        ),
    ]
