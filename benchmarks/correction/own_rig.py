"""What training for one rig gains over the default, beside back-projection and "model-based"."""

import tempfile
from pathlib import Path

import numpy as np

import napari_patsr as pat

from ..timing import DATA
from .common import table
from .measured import unexplained
from .scans import rigs, squared_error

LAYOUTS = {"sparse ring": "A ring of {} detectors", "line": "A line of {} elements"}
METHODS = ("Back-projection", "Model-based", "Default", "Trained")
PIXELS = 128
PIXEL_SIZE = 0.1e-3
SNR = 30
KINDS = ("tissue", "vessels")
OWN_SCANS = 4
TEST_SCANS = 6
ROUNDS = 3


def lab_scans(layout, seed, count):
    """Yield bare scans of different objects by one rig, each with its truth."""
    rng = np.random.default_rng([seed, rigs.LAYOUTS.index(layout)])
    detectors, width, centre = rigs.detectors_for(layout, PIXELS * PIXEL_SIZE, rng)
    response = rigs.response_for("ringing", 3e6, rng)
    gains = 1 + 0.05 * rng.standard_normal((len(detectors.positions), 1))
    grid = pat.Grid((PIXELS, PIXELS), PIXEL_SIZE, centre)
    for number in range(count):
        source = rigs.source_for(KINDS[number % len(KINDS)], PIXELS * rigs.FINER, rng)
        signals = gains * rigs.signals_of(source, grid.finer(rigs.FINER), detectors, width, response)
        signals += signals.std() * 10 ** (-SNR / 20) * rng.standard_normal(signals.shape)
        truth = source.reshape(PIXELS, rigs.FINER, PIXELS, rigs.FINER).mean(axis=(1, 3))
        yield pat.Scan(signals.astype(np.float32), detectors, rigs.RATE, rigs.SPEED), pat.Image(truth, grid)


def trained(folder, scans, grid):
    """Train on some scans, and return the model, and a cell that tells whether it was kept."""
    model = pat.train(folder, scans=scans, grid=grid, rounds=ROUNDS, progress=lambda _: None)
    return model, "Yes" if pat.model_card(model).images_seen else "No"


def images_of(scan, grid, model):
    """Return each method's image, all with the stated geometry and sound speed."""
    return (
        pat.reconstruct(scan, grid=grid),
        pat.reconstruct(scan, grid=grid, method="model-based"),
        *(pat.correct(scan, grid=grid, model=one, refocus=False) for one in ("universal", model)),
    )


def simulated_row(layout, seed, folder):
    """Return the scores on objects that training never saw."""
    cases = list(lab_scans(layout, seed, OWN_SCANS + TEST_SCANS))
    scans, truths = zip(*cases, strict=True)
    model, kept = trained(folder, scans[:OWN_SCANS], truths[0].grid)
    scores = [
        [
            (pat.compare(image, truth).correlation, 10 * np.log10(squared_error(image, truth)))
            for image in images_of(scan, truth.grid, model)
        ]
        for scan, truth in cases[OWN_SCANS:]
    ]
    errors = np.array(scores)[..., 1]
    cells = ["{:.3f} / {:.1f}".format(*means) for means in np.mean(scores, axis=0)]
    better = f"{np.count_nonzero(errors[:, -1] < errors[:, -2])} of {TEST_SCANS}"
    return [LAYOUTS[layout].format(len(scans[0].signals)), *cells, kept, better]


def measured_row(folder):
    """Return what is left of the mouse's detectors that neither training nor any method was given."""
    scan = pat.read(DATA / "measured" / "arc_mouse_patato.hdf5")
    first, *_, last = scan.signals.reshape(-1, *scan.signals.shape[-2:])
    tested, learnt = (pat.Scan(frame, acquisition=scan.acquisition) for frame in (first, last))
    grid = pat.Grid((300, 300), 0.1e-3)
    unused = np.arange(1, len(first), 2)
    model, kept = trained(folder, [pat.leave_out(learnt, unused)], grid)
    whole = pat.clean(tested, phase=0, bad_channels=False)
    images = images_of(pat.leave_out(tested, unused), grid, model)
    return ["The mouse", *(f"{unexplained(image, whole, unused):.3f}" for image in images), kept]


def page(options):
    """Return the page."""
    with tempfile.TemporaryDirectory() as folder:
        simulated = [simulated_row(layout, options.first_seed, Path(folder, layout)) for layout in LAYOUTS]
        measured = measured_row(Path(folder, "mouse"))
    steps = ROUNDS * pat.RECIPES["fine-tune"][""].steps_a_round
    return [
        "# Training for your own rig",
        f"Each model is `pat.train(scans=..., rounds={ROUNDS})`: {steps} steps, and no truth. The default is "
        '"universal", which it starts from. A model that is not kept has the default\'s weights.',
        "## Unseen objects",
        "Bare signals from the forward model of `tests/rigs.py`, with a ringing response about 3 MHz and "
        f"{SNR} dB SNR. Training had {OWN_SCANS} scans of tissue and of vessels. The cells are the means "
        f"over {TEST_SCANS} others of the correlation / the squared error in dB, after a fitted gain and "
        "over the truth's energy. The recipe was tried on other rigs and objects than these.",
        table(["Rig", *METHODS, "Kept", "Better than the default"], simulated),
        "## A measured scan",
        "Training had every second detector, at one wavelength. The methods had the same detectors at the "
        "other wavelength. The cells are the share of the remaining detectors that is left unexplained, as "
        "for the [measured scans](measured.md). It is the same animal, so this does not show how a model "
        "does on the next one.",
        table(["Scan", *METHODS, "Kept"], [measured]),
    ]
