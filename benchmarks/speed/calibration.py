"""Cleaning and calibration."""

import napari_patsr as pat

from .feature import WRITE, Feature, Realistic, put


class Clean(Feature):
    """Clean: offset, band and phase."""

    widget, peer = "Back-projection", ("PATATO", "peer_patato.py clean")
    command = f"reconstruct scan.hdf5 --band 0.05 7 --phase 90 --method das --truth truth.ome.tif {WRITE}"

    def python(self, i):
        """Clean."""
        pat.clean(self.scan, band=(50e3, 7e6), phase=90)

    def press(self, panel, i):
        """Change the band."""
        put(panel.cleaning["phase"], 90.0)
        panel.cleaning["band"].value = (None, (7 + i) * 1e6)


class Autofocus(Feature):
    """Autofocus from 14 % off."""

    widget, command = "Back-projection", f"reconstruct scan.hdf5 --radius 50 --autofocus --pixels 128 {WRITE}"

    def python(self, i):
        """Focus."""
        pat.autofocus(pat.calibrate(self.scan, radius=50e-3))

    def press(self, panel, i):
        """Focus."""
        put(panel.radius, 50e-3)
        panel.focus_button.click()


class Speed(Realistic):
    """Find the sound speed under a line."""

    name = "probe"
    sizes = "128 × 1088", "10 frames"
    widget, command = "Back-projection", f"reconstruct scan.hdf5 --solve sound_speed --pixels 128 {WRITE}"

    def python(self, i):
        """Focus."""
        pat.autofocus(self.scan, solve="sound_speed")

    def press(self, panel, i):
        """Focus."""
        panel.focus_button.click()


class Body(Realistic):
    """Find a body and its map of speed."""

    name = "body"
    sizes = "256 × 960", "10 frames"
    widget, command = "Back-projection", f"reconstruct scan.hdf5 --solve medium --pixels 128 {WRITE}"

    def python(self, i):
        """Focus."""
        assert pat.autofocus(self.scan, solve="medium").medium

    def press(self, panel, i):
        """Focus."""
        panel.find_body()


class Response(Realistic):
    """Estimate the impulse response."""

    name = "handheld"
    sizes = "192 × 1536", "10 frames"
    widget, command = "Scan setup", "transducer scan.hdf5 -o response.csv --overwrite"

    def python(self, i):
        """Estimate."""
        pat.estimate_transducer(self.scan)

    def press(self, panel, i):
        """Estimate."""
        panel.estimate_response()
