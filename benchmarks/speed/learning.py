"""Correction and training."""

import napari_patsr as pat

from .feature import WRITE, Feature, Realistic, repeated
from .imaging import KSpace


class Correct(Feature):
    """Correct a ring's scan."""

    sizes = "400 × 2000 to 128²", "10 frames"
    widget, command = "Correction", f"correct scan.hdf5 --truth truth.ome.tif {WRITE}"

    def scanned(self, truth, scale):
        """Return frames whose radius is wrong."""
        return repeated(pat.calibrate(super().scanned(truth, 1), radius=47e-3), scale)

    def python(self, i):
        """Correct."""
        assert pat.correct(self.scan, grid=self.truth.grid).report.verdict == "consistent"


class Ideal(Correct):
    """Correct the ideal probe's scan."""

    sizes = "128 × 640 to 128²", "10 frames"
    widget, source, scanned = "Limited view", KSpace.source, KSpace.scanned


class Probe(Realistic, Correct):
    """Correct a real probe's scan."""

    name = "probe"
    sizes = "128 × 1088 to 192²", "10 frames"
    widget = "Limited view"


class Train(Feature):
    """Fine-tune for one round."""

    widget, command = "Training", "train shell --scan scan.hdf5 --rounds 1"

    def python(self, i):
        """Train."""
        pat.train(f"python-{i}", scan=self.scan, rounds=1)

    def press(self, panel, i):
        """Train."""
        panel.train_for(panel.viewer.layers["Sinogram"])
        panel.name.value = f"widget-{i}"
        panel.options["rounds"].value = 1
        panel.start_button.click()
