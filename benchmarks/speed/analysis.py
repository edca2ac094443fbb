"""Measuring, and whole studies."""

import shutil
from pathlib import Path

import numpy as np

import napari_patsr as pat

from .feature import WRITE, Feature


class Score(Feature):
    """Score against the truth."""

    sizes = "333²", "1,053²"
    widget = "Measure"

    def prepare(self, scale):
        """Write a truth and an image."""
        size = round(333 * scale**0.5)
        truth = pat.phantom("vasculature", 4321, grid=pat.Grid((size, size), 0.025 / size))
        pat.write("truth.ome.tif", truth)
        pat.write("image.ome.tif", pat.reconstruct(self.scanned(self.source(), 1), grid=truth.grid))

    def load(self):
        """Read them."""
        self.scan, self.truth = pat.read("image.ome.tif"), pat.read("truth.ome.tif")

    def python(self, i):
        """Score."""
        pat.compare(self.scan, self.truth)

    def press(self, panel, i):
        """Score."""
        panel.measure()


class Figure(Score):
    """Save a figure of two images."""

    widget = "Export"

    def python(self, i):
        """Draw."""
        pat.write("out.png", {"Image": self.scan, "Truth": self.truth}, overwrite=True)

    def arrange(self, panel):
        """Select both."""
        super().arrange(panel)
        panel.viewer.layers.select_all()

    def press(self, panel, i):
        """Draw."""
        panel.save_figure(f"out-{i}.png")


class Unmix(Feature):
    """Unmix to sO2."""

    sizes = "10 wavelengths of 333²", "10 frames"
    widget, command = "Unmixing", f"unmix image.ome.tif {WRITE}"

    def prepare(self, scale):
        """Write vessels of oxygenated blood, with noise."""
        wavelengths = np.linspace(700e-9, 900e-9, 10)
        vessels = pat.phantom("vasculature", 4321, grid=pat.Grid((333, 333), 75e-6))
        blood = pat.spectrum("HbO2").at(wavelengths)
        data = vessels.data * (blood / blood.max())[:, None, None]
        data = data + np.random.default_rng(0).normal(0, 0.01, (scale, *data.shape))
        axes = ["time", pat.Axis("wavelength", tuple(wavelengths))]
        pat.write("image.ome.tif", pat.Image(data.astype(np.float32), vessels.grid, axes=axes))

    def load(self):
        """Read them."""
        self.image = pat.read("image.ome.tif")

    def python(self, i):
        """Unmix."""
        np.asarray(pat.unmix(self.image).so2.data)

    def arrange(self, panel):
        """Show the image."""
        panel.image.value = pat.show(self.image, viewer=panel.viewer)[0]

    def press(self, panel, i):
        """Unmix."""
        panel.unmix()


class Regions(Unmix):
    """Measure three regions into a table."""

    widget, command = "Regions", "regions image.ome.tif --regions regions.json -o out.csv --overwrite"

    def prepare(self, scale):
        """Write the regions too."""
        super().prepare(scale)
        pat.write("regions.json", [pat.Region.disc(f"at {x}", (x * 1e-3, 0), 2.5e-3) for x in (-6, 0, 6)])

    def python(self, i):
        """Measure."""
        rows = pat.measure_regions(self.image, pat.read_regions("regions.json"))
        pat.write("out.csv", rows, overwrite=True)

    def arrange(self, panel):
        """Show the image and the regions."""
        super().arrange(panel)
        panel.open_regions("regions.json")

    def press(self, panel, i):
        """Measure."""
        panel.save_table(f"out-{i}.csv")


class Compare(Feature):
    """Compare the three usual methods."""

    sizes = "400 × 2000 to 128²", "4,000 detectors"
    widget, command = "Compare", "compare scan.hdf5 --truth truth.ome.tif"

    def python(self, i):
        """Compare."""
        pat.compare_methods(self.scan, truth=self.truth)


class Batch(Feature):
    """A batch with autofocus."""

    sizes = "10 scans of 400 × 2000", "100 scans"
    widget = "Batch"
    command = "batch rig.json scans -o shell --autofocus"

    def prepare(self, scale):
        """Write the scans and their rig."""
        super().prepare(1)
        Path("scans").mkdir()
        for i in range(10 * scale):
            shutil.copy("scan.hdf5", f"scans/{i}.hdf5")
        pat.write("rig.json", pat.rig_of(pat.read("scan.hdf5")))

    def python(self, i):
        """Run."""
        assert not any(
            row.get("error") for row in pat.run_batch("rig.json", "scans", f"python-{i}", autofocus=True)
        )

    def arrange(self, panel):
        """Choose the rig and the scans."""
        panel.file.value = "rig.json"
        panel.add("scans")
        panel.autofocus.value = True

    def press(self, panel, i):
        """Run, into a new folder."""
        panel.output.value = f"widget-{i}"
        panel.run_button.click()
