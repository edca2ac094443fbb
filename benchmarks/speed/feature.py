"""A feature: its inputs at a scale of 1 or 10, and the same job in Python, a widget and the shell.

Inputs are files in the current folder. A peer finds its own in case.npz.
"""

from dataclasses import replace

import numpy as np

import napari_patsr as pat

from ..timing import DATA

BAND = pat.Transducer(2.25e6)
WRITE = "-o out.ome.tif --overwrite"


def put(control, value):
    """Set a control without starting its widget's job."""
    with control.changed.blocked():
        control.value = value


def repeated(scan, frames):
    """Return a stack of a scan's signals, each frame stronger than the last."""
    gains = np.linspace(1, 2, frames, dtype=np.float32)[:, None, None]
    return replace(scan, signals=np.squeeze(scan.signals * gains))


def realistic(name):
    """Return the first bare scan of a file of the reference data, and its truth."""
    with np.load(DATA / "realistic" / f"{name}.npz") as file:
        signals, truth = (file[key].reshape(-1, *file[key].shape[-2:])[0] for key in ("signals", "p0"))
        grid = pat.Grid(truth.shape, float(file["pixel_size"]), tuple(file.get("center", (0, 0))))
        detectors = pat.Detectors(file["positions"])
        rate, speed = float(file["sampling_rate"]), float(file["sound_speed"])
    return pat.Scan(signals.astype(np.float32), detectors, rate, speed), pat.Image(
        truth.astype(np.float32), grid
    )


class Feature:
    """By default, a job on vessels that were scanned on the radius paper's rig.

    Attributes
    ----------
    sizes
        The usual size, and what is ten times as large.
    peer, peer_scales
        The peer's name and its script with any arguments, and the scales at which it is run.
    """

    sizes = "400 × 2000", "4,000 detectors"
    widget = command = peer = None
    peer_scales = (1, 10)

    def prepare(self, scale):
        """Write the inputs."""
        truth = self.source()
        scan = self.scanned(truth, scale)
        pat.write("truth.ome.tif", truth)
        pat.write("scan.hdf5", scan)
        np.savez(
            "case.npz",
            signals=scan.signals,
            positions=scan.detectors.positions,
            sampling_rate=scan.sampling_rate,
            pixels=truth.grid.shape[0],
            pixel_size=truth.grid.pixel_size,
        )

    def source(self):
        """Return the object, whose grid is the image's."""
        return pat.phantom("vasculature", 4321)

    def scanned(self, truth, scale):
        """Return the bare signals."""
        made = pat.simulate(
            truth, pat.Ring(43.75e-3, 400 * scale), samples=2000, transducer=BAND, snr=30, seed=1
        )
        return pat.Scan(made.signals, made.detectors, made.sampling_rate)

    def load(self):
        """Read the inputs."""
        self.scan, self.truth = pat.read("scan.hdf5"), pat.read("truth.ome.tif")

    def arrange(self, panel):
        """Set the widget's controls, and show the inputs."""
        pat.show(self.scan, self.truth, viewer=panel.viewer)
        if hasattr(panel, "truth"):
            put(panel.truth, panel.viewer.layers["Ground truth"])

    def press(self, panel, i):
        """Start the widget's job for the i-th time."""
        panel.run_button.click()


class Realistic(Feature):
    """A job on the realistic scan of this `name`, and on ten frames of it."""

    def source(self):
        """Return its truth."""
        return realistic(self.name)[1]

    def scanned(self, truth, scale):
        """Return the frames."""
        return repeated(realistic(self.name)[0], scale)
