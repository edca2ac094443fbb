"""The limited-view paper's Table 1: six networks, trained from the same few seeds."""

import json

import numpy as np
import scipy

import napari_patsr as pat
from napari_patsr.learning.training.train import unfinished

from ..correction.common import table
from .page import mean_scores

# Each network's recipe, and the paper's PSNR and SSIM.
NETWORKS = {
    "Unet#1": ("table-unet1", "19.40 / 0.910"),
    "Unet#2": ("table-unet2", "19.77 / 0.915"),
    "Ynet": ("table-ynet", "17.82 / 0.872"),
    "DEUnet": ("table-deunet", "19.30 / 0.906"),
    "DuDoUnet": ("table-dudounet", "20.40 / 0.926"),
    "DuDoUnet+MI": ("table-dudounet-mi", "20.89 / 0.936"),
}
BASELINE = "DuDoUnet"
WITH_MI = "DuDoUnet+MI"
SEEDS = (0, 1, 2)
LOSSES = "losses.json"  # beside a card: the training and the validation loss of each round
PAPERS_GAIN = 0.49  # dB, from mutual information


def trained(recipe, options):
    """Return the folders of a recipe's networks, in the order of the seeds. Missing ones are trained."""
    rounds = options.rounds or pat.RECIPES[recipe][""].rounds
    folders = []
    for seed in SEEDS:
        folder = options.work.absolute() / f"{recipe}-{rounds}-rounds-seed-{seed}"
        if not (folder / "card.json").exists():
            if options.trained_only:
                break
            train(folder, recipe, masks=options.train_masks, rounds=rounds, seed=seed)
        folders.append(folder)
    return folders


def train(folder, recipe, **how):
    """Train a network, or go on with it, and keep its losses."""
    updates = []
    resume = bool(unfinished(folder))
    pat.train(folder, recipe, resume=resume, progress=lambda update: updates.append(update.losses), **how)
    (folder / LOSSES).write_text(json.dumps(updates[-1]))


def validation_curves(folders):
    """Return the PSNR of the mean squared error on the validation patches, ``(seed, round)``."""
    losses = np.array([json.loads((folder / LOSSES).read_text()) for folder in folders])
    return -10 * np.log10(losses[..., 1])


def spread(values, digits=2):
    """Return the mean over the seeds, and the standard deviation if there are several, as one cell."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else mean


def paired(values, baseline):
    """Return the differences for the seeds that both have."""
    return np.array([value - base for value, base in zip(values, baseline, strict=False)])


def interval(differences):
    """Return Student's 95 % interval for the mean of paired `differences`."""
    return scipy.stats.ttest_1samp(differences, 0).confidence_interval()


def change(differences):
    """Return the mean of paired `differences`, and its interval if there are several, as one cell."""
    mean = f"{np.mean(differences):+.2f}"
    return "{} ({:+.2f} to {:+.2f})".format(mean, *interval(differences)) if len(differences) > 1 else mean


def verdict(gains):
    """Say what the seeds' `gains` from mutual information support."""
    low, high = interval(gains)
    finding = "it helps" if low > 0 else "it does harm" if high < 0 else "no effect is shown"
    place = "within" if low <= PAPERS_GAIN <= high else "outside"
    return (
        f"So at this size and length of training {finding}. "
        f"The paper's gain of {PAPERS_GAIN} dB lies {place} the interval."
    )


def page(options):
    """Return the page."""
    folders = {name: trained(recipe, options) for name, (recipe, _) in NETWORKS.items()}
    scores = {name: np.array([mean_scores(one, options) for one in folders[name]]) for name in NETWORKS}
    gains = {name: paired(found[:, 0], scores[BASELINE][:, 0]) for name, found in scores.items()}
    rows = [
        [
            name,
            len(folders[name]),
            *map(spread, scores[name].T, (2, 3, 3)),
            "" if name == BASELINE else change(gains[name]),
            paper,
        ]
        for name, (_, paper) in NETWORKS.items()
    ]
    recipe = pat.model_card(folders[BASELINE][0]).recipe
    without, with_information = (validation_curves(folders[name]).T for name in (BASELINE, WITH_MI))
    curves = [
        [f"{number * recipe.steps_a_round:,}", spread(plain), spread(other), change(paired(other, plain))]
        for number, (plain, other) in enumerate(zip(without, with_information, strict=True), 1)
    ]
    header = ["Network", "Seeds", "PSNR (dB)", "SSIM", "Correlation", "Over DuDoUnet (dB)", "The paper's"]
    shipped = pat.model_card("dudounet")
    each = ", ".join(f"{gain:+.2f}" for gain in gains[WITH_MI])
    return [
        "# The limited-view paper's Table 1",
        f"Each network has the widths {recipe.architecture.widths} and a first stride of 2, and was trained "
        f"on {recipe.examples:,} patches for {recipe.rounds * recipe.steps_a_round:,} steps of "
        f"{recipe.batch}. A seed fixes the first weights, and gives all six the same patches in the same "
        "order. One autoencoder serves all seeds.",
        f"Scores are means on the first {options.patches} patches of [the benchmark](limited_view.md), ± the "
        "standard deviation over the seeds. A difference is paired by seed, and has its 95 % interval from "
        "Student's t. The last column is the paper's PSNR / SSIM; it states too little for those to be the "
        "same test as this one.",
        table(header, rows),
        "## Does mutual information help?",
        f"Seed by seed, it changes the PSNR by {each} dB. {verdict(gains[WITH_MI])}",
        "Below is the PSNR of the mean squared error on the validation patches, as training goes. The "
        "learning rate falls to zero, so a flat end does not show that a longer run would gain nothing.",
        table(["Steps", BASELINE, WITH_MI, "Difference"], curves),
        "## What this does not show",
        "- The networks are small, and their training is short: the shipped `dudounet` is wider, and had "
        f"{shipped.images_seen // shipped.recipe.batch:,} steps. `--rounds` makes the runs longer.\n"
        "- The paper leaves parts of its networks and of its loss open. These figures are for "
        "[our readings](../models.md#readings-of-the-limited-view-paper), with one weight of mutual "
        "information.\n"
        "- All runs are scored on the same patches, so an interval holds only the chance in training. None "
        "is widened for there being five comparisons.",
    ]
