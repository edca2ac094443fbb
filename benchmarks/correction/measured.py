"""How well some of a measured scan's detectors predict the others."""

import numpy as np
import scipy
from matplotlib.figure import Figure

import napari_patsr as pat

from ..timing import DATA
from .common import table

BAND = 0.3e6, 5e6
SMOOTHING = 0.15e6
SHARES = {"A sixth": 6, "Half": 2}
TITLES = ("Back-projection", "Model-based", "Default")


def measured_scans():
    """Yield each scan's name, its first frame, and a grid."""
    folder = DATA / "measured"
    for name, radius, grid in (
        ("circular_three_discs", 43.95e-3, pat.Grid((256, 256), 0.1e-3)),
        ("circular_letter_t", 49.93e-3, pat.Grid((320, 320), 0.12e-3)),
    ):
        yield (
            f"`{name}`",
            pat.read(folder / f"{name}.mat", detectors=pat.Ring(radius), sampling_rate=50e6),
            grid,
        )
    for name, used in (("The mouse", True), ("The mouse, without its response", False)):
        scan = pat.read(folder / "arc_mouse_patato.hdf5", file_response=used)
        first = scan.signals.reshape(-1, *scan.signals.shape[-2:])[0]
        yield name, pat.Scan(first, acquisition=scan.acquisition), pat.Grid((300, 300), 0.1e-3)
    wires = np.load(folder / "linear_wires.npz")["signals"][0]
    yield (
        "`linear_wires`",
        pat.Scan(wires, pat.Line(0.4e-3), 30e6, 1480),
        pat.Grid((280, 420), 0.125e-3, (0, 18e-3)),
    )
    point = scipy.io.loadmat(folder / "linear_point_target.mat")["AdcData_frame000"]
    scan = pat.Scan(point.transpose(2, 0, 1).reshape(128, -1)[:, :1200], pat.Line(0.3e-3), 40e6, 1400)
    yield "`linear_point_target`", scan, pat.Grid((240, 320), 0.125e-3, (0, 16e-3))


def unexplained(image, scan, unused):
    """Return the share of the `unused` traces' whitened power in the band that is left after one filter."""
    made = pat.simulate(
        image,
        pat.Detectors(scan.detectors.positions[unused]),
        sampling_rate=scan.sampling_rate,
        sound_speed=scan.sound_speed,
        samples=scan.samples,
        waves=3,
    )
    frequencies = np.fft.rfftfreq(scan.samples, 1 / scan.sampling_rate)

    def smooth(values):
        return scipy.ndimage.gaussian_filter1d(values.mean(axis=0), SMOOTHING / frequencies[1])

    data, model = (np.fft.rfft(signals.astype(float)) for signals in (scan.signals[unused], made.signals))
    data, model = (terms / np.sqrt(smooth(np.abs(terms) ** 2)) for terms in (data, model))
    left = data - model * smooth(data * model.conj()) / smooth(np.abs(model) ** 2)
    inside = (frequencies > BAND[0]) & (frequencies < BAND[1])
    return (np.abs(left[:, inside]) ** 2).sum() / (np.abs(data[:, inside]) ** 2).sum()


def images_of(scan, grid):
    """Return each method's image, all with the stated geometry and sound speed."""
    return (
        pat.reconstruct(scan, grid=grid),
        pat.reconstruct(scan, grid=grid, method="model-based"),
        pat.correct(scan, grid=grid, model="universal", refocus=False),
    )


def page(options):
    """Return the page."""
    rows = []
    totals = dict.fromkeys(SHARES, 0)
    scans = list(measured_scans())
    figure = Figure(figsize=(3 * len(scans), 5.6), layout="constrained")
    for column, (name, scan, grid) in zip(figure.subplots(2, len(scans)).T, scans, strict=True):
        whole = pat.clean(scan, phase=0, bad_channels=False)
        for axes, (share, step) in zip(column, SHARES.items(), strict=True):
            unused = np.flatnonzero(np.arange(len(scan.signals)) % step)
            images = images_of(pat.leave_out(scan, unused), grid)
            left = np.array([unexplained(image, whole, unused) for image in images])
            totals[share] += left * ("without" not in name)
            rows.append([name, share, *(f"{value:.3f}" for value in left), images[-1].report.method])
            axes.imshow(images[-1].data, cmap="gray", vmin=0, vmax=np.quantile(images[-1].data, 0.9995))
            axes.set(xticks=[], yticks=[], title=f"{name.strip('`')}: {share.lower()}")
            axes.title.set_size(8)
    for share, total in totals.items():
        rows.append(
            ["Less than back-projection", share, "", *(f"{1 - t / total[0]:.0%}" for t in total[1:]), ""]
        )
    figure.savefig(options.work / "measured.png", dpi=80)
    return [
        "# Measured scans",
        "Some of each scan's detectors make the image, calibration of the response included, and the "
        "others are simulated. Each figure is the share of their whitened power from 0.3 to 5 MHz that is "
        "left after one smooth filter. Noise, echoes and sources beside the plane set its floor. No method "
        "refocuses, so all are simulated alike. The last rows are over the sums, with the mouse once. "
        "Nothing was trained on these scans, but they were in view while the guards for real data were "
        "developed.",
        table(["Scan", "Detectors used", *TITLES, "Made by"], rows),
    ]
