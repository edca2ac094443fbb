"""The radius paper's experiment, rerun."""

from dataclasses import replace

import numpy as np

import napari_patsr as pat
from napari_patsr.learning.training.train import unfinished

from .common import BLANK, FAMILIES, alone, curves, das, gallery, means, scanned, table

RECIPES = {"UNet_C + DUNet": "paper", "DUNet": "paper-dunet", "Davoudi's U-Net": "paper-unet"}
PERCENTS = range(-10, 11)
# Widths that one core trains in under an hour, all with the first layer's stride at 2.
SMALL = {"dunet": (16, 16, 32, 32, 64), "unet": (16, 32, 64, 128), "unetc": (16, 32, 64, 128)}


def train(folder, name, full_size):
    """Train the parts of a recipe that are not yet there."""
    if unfinished(folder):
        pat.train(folder, resume=True)
    for part, recipe in pat.RECIPES[name].items():
        if not full_size:
            small = replace(recipe.architecture, widths=SMALL[recipe.architecture.network], fold=2)
            recipe = replace(recipe, architecture=small, rounds=30 if part else 10)
        if not (folder / part / "card.json").exists():
            pat.train(folder, recipe, part=part or "classifier")


def page(options):
    """Train what is missing, test at 21 radii, and return the page."""
    folders = {name: options.work.absolute() / recipe for name, recipe in RECIPES.items()}
    for name, folder in folders.items():
        train(folder, RECIPES[name], options.full_size)

    def results(truth, percent):
        scan = scanned(truth, percent / 100, rng)
        return {"Back-projection": das(scan)} | {
            name: alone(scan, folder) for name, folder in folders.items()
        }

    rng, verdicts, summary, plotted, pictures, unseen = np.random.default_rng(0), [], [], {}, {}, []
    for family in FAMILIES:
        truth = pat.phantom(family)
        images = {percent: results(truth, percent) for percent in PERCENTS}
        scores = {name: [pat.compare(row[name], truth) for row in images.values()] for name in images[0]}
        plotted[family] = {name: [score.correlation for score in row] for name, row in scores.items()}
        verdicts += [
            [family, name, *("✓" if c >= 0.8 else "·" for c in row)] for name, row in plotted[family].items()
        ]
        verdicts.append(
            [
                family,
                "UNet_C's class",
                *("✓" if row["UNet_C + DUNet"].report.family == family else "·" for row in images.values()),
            ]
        )
        summary.append([family, means([pat.compare(BLANK, truth)]), *map(means, scores.values())])
        pictures[f"{family}, +7 %"] = [truth, *images[7].values()]
        others = [pat.phantom(family, options.first_seed + i) for i in range(options.objects)]
        predictions = [results(other, rng.uniform(-5, 5)) for other in others]
        cells = [
            means([pat.compare(row[name], other) for row, other in zip(predictions, others, strict=True)])
            for name in scores
        ]
        unseen.append([family, means([pat.compare(BLANK, other) for other in others]), *cells])
        pictures[f"unseen {family}"] = [others[0], *predictions[0].values()]

    parts = folders | {f"its {f} DUNet": folders["UNet_C + DUNet"] / f for f in FAMILIES}
    cards = {name: pat.model_card(folder) for name, folder in parts.items()}
    header = ["Phantom", "Blank", *scores]
    return [
        "# The radius paper's experiment",
        "Three fixed phantoms, 400 radii each within ±5 %, tested at 21 radii to ±10 % and 35 to 55 dB.",
        "## Right (correlation 0.8 or more) or wrong, by radius error in percent",
        table(["Phantom", "Method", *PERCENTS], verdicts),
        curves(options.output / "paper-curves.png", np.divide(PERCENTS, 100), plotted),
        "## Mean PSNR (dB) / SSIM / correlation over the 21 radii",
        table(header, summary),
        f"## The same networks on {options.objects} unseen objects a family, within ±5 %",
        table(header, unseen),
        gallery(options.output / "paper-images.png", ["Truth", *scores], pictures),
        "## Training",
        table(
            ["Network", "Widths", "First stride", "Epochs", "Device"],
            [
                [
                    name,
                    c.recipe.architecture.widths,
                    c.recipe.architecture.fold,
                    c.images_seen // c.recipe.examples,
                    c.device,
                ]
                for name, c in cards.items()
            ],
        ),
    ]
