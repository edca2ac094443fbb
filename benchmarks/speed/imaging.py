"""The methods of reconstruction."""

import numpy as np

import napari_patsr as pat

from .feature import WRITE, Feature, Realistic, put, repeated
from .simulation import InTissue


class _Imaging:
    """`reconstruct` by a `method`, onto the truth's grid, and with another calibration each time."""

    widget, medium = "Back-projection", None

    @property
    def command(self):
        grid = self.truth.grid
        place = f"--pixels {grid.shape[0]} --width {grid.shape[0] * grid.pixel_size * 1e3:.6f}"
        place += " --center {:.6f} {:.6f}".format(*np.multiply(grid.center, 1e3))
        return f"reconstruct scan.hdf5 --method {self.method} {place} {WRITE} {getattr(self, 'maps', '')}"

    def python(self, i):
        scan = pat.calibrate(self.scan, sound_speed=1500 + i / 100)
        pat.reconstruct(scan, grid=self.truth.grid, method=self.method, medium=self.medium)

    def arrange(self, panel):
        super().arrange(panel)
        put(panel.method, self.method)
        panel.options.show_for(self.method)
        put(panel.cleaning.switch, False)

    def press(self, panel, i):
        put(panel.rig["sound_speed"], 1500 + i / 100)
        panel.run_button.click()


class Das(_Imaging, Feature):
    """Delay and sum."""

    sizes = "256 × 2030 to 333²", "2,560 detectors"
    method, peer = "das", ("PATATO", "peer_patato.py back_project")

    def source(self):
        """Return vessels on PATATO's usual grid."""
        return pat.phantom("vasculature", 4321, grid=pat.Grid((333, 333), 75e-6))

    def scanned(self, truth, scale):
        """Return one frame."""
        return pat.simulate(
            truth, pat.Ring(40.5e-3, 256 * scale), sampling_rate=40e6, samples=2030, snr=30, seed=1
        )


class Stack(Das):
    """Delay and sum of a stack."""

    sizes = "16 × 256 × 2030 to 333²", "160 frames"

    def scanned(self, truth, scale):
        """Return the frames."""
        return repeated(super().scanned(truth, 1), 16 * scale)


class Fbp(Das):
    """Filtered back-projection."""

    method, peer = "fbp", ("PATATO", "peer_patato.py fourier")


class Variation(_Imaging, Feature):
    """Total variation."""

    sizes = "128 × 2000 to 128²", "1,280 detectors"
    method, peer = "tv", ("PATATO", "peer_patato.py model_based")
    peer_scales = (1,)  # its matrix already takes 2 GB

    def scanned(self, truth, scale):
        """Return a sparse scan."""
        return pat.simulate(truth, pat.Ring(43.75e-3, 128 * scale), samples=2000, snr=30, seed=1)


class Calibrated(_Imaging, Realistic):
    """Model-based, with calibration."""

    name = "handheld"
    sizes = "192 × 1536 to 192²", "10 frames"
    method = "model-based"


class Reversal(InTissue, _Imaging, Feature):
    """Time reversal."""

    method, peer = "time-reversal", ("k-Wave", "peer_kwave.py case.npz --reverse")


class KSpace(_Imaging, Feature):
    """The k-space method."""

    sizes = "128 × 640 to 128²", "10 frames"
    method, peer = "kspace", ("k-Wave", "peer_kspace.py case.npz")

    def source(self):
        """Return vessels under a line."""
        return pat.phantom("vasculature", 4321, grid=pat.Grid((128, 128), 1e-4, (0, 6.45e-3)))

    def scanned(self, truth, scale):
        """Return the frames."""
        return repeated(pat.simulate(truth, pat.Line(1e-4, 128), samples=640, snr=40, seed=1), scale)


class Dmas(KSpace):
    """Delay, multiply and sum."""

    sizes = "128 × 640 to 512²", "10 frames"
    method, peer = "dmas", None

    def source(self):
        """Return vessels on a fine grid."""
        return pat.phantom("vasculature", 4321, grid=pat.Grid((512, 512), 0.25e-4, (0, 6.45e-3)))


class Slsc(Dmas):
    """Short-lag spatial coherence."""

    method = "slsc"
