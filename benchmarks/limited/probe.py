"""The limited-view paper's network on scans of real probes, which it was neither trained nor tuned on."""

import numpy as np

import napari_patsr as pat

from ..correction.common import gallery, table
from ..timing import DATA

MODEL = "dudounet-probe"
TITLES = ["Delay and sum", "DuDoUnet + MI"]
ZERO = 64  # the sample of the simulated probe's impulse response at which time is 0
WIRE_DEPTHS = (9.6e-3, 16.4e-3, 23.2e-3, 30e-3)  # of the four rows, in the scan's own ultrasound image
NEAR_WIRES = 1.5e-3
SURFACE = 3e-3  # the depth to which the probe's own signal reaches


def images_of(scan, grid=None):
    """Return an image for each of the titles, and what the check says of the prediction."""
    try:
        prediction = pat.correct(scan, model=MODEL, grid=grid)
        verdict = f"Consistent ({prediction.report.consistency:.2f})"
    except pat.PatsrError as error:
        prediction = pat.correct(scan, model=MODEL, grid=grid, check=False)
        verdict = str(error)
    return [pat.reconstruct(scan, grid=prediction.grid), prediction], verdict


def simulated_scans():
    """Yield a name, a scan and its truth, for each object without and with the response."""
    with np.load(DATA / "realistic" / "probe.npz") as file:
        rate = float(file["sampling_rate"])
        grid = pat.Grid(file["p0"].shape[1:], float(file["pixel_size"]), tuple(file["center"]))
        probe = pat.Transducer.measured(file["impulse_response"], rate, ZERO, float(file["width"]))
        for name, signals, source in zip(("Vessels", "Tissue"), file["signals"], file["p0"], strict=True):
            scan = pat.Scan(signals.astype(np.float32), pat.Detectors(file["positions"]), rate)
            truth = pat.Image(source.astype(np.float32), grid)
            yield f"{name}, bare signals", scan, truth
            yield f"{name}, response stated", pat.calibrate(scan, transducer=probe), truth


def measured_scans():
    """Yield each scan's name, its first frame, what is measured on its images, and the function for that."""
    folder = DATA / "measured"
    line = pat.Line(0.3e-3, 128)
    point = pat.read(folder / "linear_point_target.mat", detectors=line, sampling_rate=40e6, sound_speed=1400)
    yield "`linear_point_target`", point, "The right-hand spot's FWHM, across × in depth", spot_size
    wires = pat.Scan(np.load(folder / "linear_wires.npz")["signals"][0], pat.Line(0.4e-3), 30e6, 1480)
    measure = f"Energy below {SURFACE * 1e3:g} mm that is over {NEAR_WIRES * 1e3:g} mm from any row of wires"
    yield "`linear_wires`", wires, measure, stray_energy


def spot_size(image):
    """Return the widths of the brightest spot in an image's right half, as one cell."""
    right_half = image.data * (image.grid.x > 0)
    row, column = np.unravel_index(right_half.argmax(), image.grid.shape)
    x, y = image.grid.x[column], image.grid.y[row]
    across = pat.fwhm(image, (x - 5e-3, y), (x + 5e-3, y))
    down = pat.fwhm(image, (x, y - 5e-3), (x, y + 5e-3))
    return f"{across * 1e3:.2f} × {down * 1e3:.2f} mm"


def stray_energy(image):
    """Return the share of an image's energy that lies at depths with no wires, as one cell."""
    depths = image.grid.y
    energy = (image.data.astype(float) ** 2).sum(axis=1) * (depths > SURFACE)
    is_stray = np.abs(depths[:, None] - WIRE_DEPTHS).min(axis=1) > NEAR_WIRES
    return f"{100 * energy[is_stray].sum() / energy.sum():.0f} %"


def page(options):
    """Return the page. The pictures are of other people's scans, so they go into the work folder."""
    pictures = {}
    simulated = []
    for name, scan, truth in simulated_scans():
        pictures[name], verdict = images_of(scan, truth.grid)
        scores = (f"{pat.compare(image, truth).correlation:.2f}" for image in pictures[name])
        simulated.append([name, *scores, verdict])
    measured = []
    for name, scan, measure, cell_of in measured_scans():
        pictures[name], verdict = images_of(scan)
        measured.append([name, measure, *map(cell_of, pictures[name]), verdict])
    gallery(options.work / "probe-images.png", TITLES, pictures)
    return [
        "# DuDoUnet + MI on real probes",
        f"`{MODEL}` was neither trained nor tuned on these scans. Delay and sum is the default "
        "back-projection, of clean signals. Where the model is refused, its figure is with `check=False`.",
        "## Correlation with the truth on `realistic/probe`",
        table(["Scan", *TITLES, "The check"], simulated),
        "## Measured scans",
        table(["Scan", "Measure", *TITLES, "The check"], measured),
        "Between the wires, delay and sum has diffuse clutter, and the network has vessels that are not "
        "there: it joins each wire to the one below. It also draws tails under the two point targets, and "
        "changes which is the brighter. On both measured scans, delay and sum is the truer picture.",
    ]
