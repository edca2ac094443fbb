"""Simulation."""

import numpy as np

import napari_patsr as pat

from ..timing import DATA
from .feature import Feature


class Water(Feature):
    """Simulate in water."""

    sizes = "201² to 400 × 2000", "4,000 detectors"
    widget, peer = "Simulator", ("k-Wave", f"peer_kwave.py {DATA / 'kwave' / 'ring_vessels.npz'}")
    peer_scales = (1,)  # its minutes hardly depend on the number of detectors

    @property
    def command(self):
        """The same, with the number of detectors."""
        rig = f"--count {self.scan.detectors.count} --samples 2000 --ideal --no-noise"
        return f"simulate truth.ome.tif {rig} -o out.hdf5 --overwrite"

    def source(self):
        """Return k-Wave's source."""
        return pat.Image(np.load(DATA / "kwave" / "ring_vessels.npz")["p0"], pat.Grid((201, 201), 1e-4))

    def python(self, i):
        """Simulate on a new rig."""
        pat.simulate(self.truth, self.scan.detectors.with_radius(43.75e-3 + i * 1e-6), samples=2000)

    def arrange(self, panel):
        """Choose the source and the rig."""
        panel.source.value = pat.show(self.truth, viewer=panel.viewer)[0]
        panel.rig["count"].value = self.scan.detectors.count
        panel.options["samples"].value = self.scan.samples
        panel.radius.value = self.scan.detectors.circle.radius
        panel.transducer["center_frequency"].value = None
        panel.options["snr"].value = None


class InTissue:
    """A smooth, absorbing medium that varies everywhere, so that none of it can be left out."""

    sizes = "256², 800 samples", "810²"
    maps = " ".join(f"--{name}-map {name}.ome.tif" for name in ("speed", "density", "absorption"))

    def prepare(self, scale):
        """Write the maps too."""
        size = round(256 * scale**0.5)
        grid, places = pat.Grid((size, size), 1e-4, (-0.5e-4, -0.5e-4)), np.arange(size)
        waves = np.sin(places / 17) * np.cos(places[:, None] / 23)
        maps = {"speed": 1500 + 40 * waves, "density": 1000 + 50 * waves, "absorption": 0.4 + 0.3 * waves}
        medium = pat.Medium.from_k_wave(grid, *maps.values(), 1.5)
        for name, values in zip(maps, medium.maps, strict=True):
            pat.write(f"{name}.ome.tif", pat.Image(values, grid))
        truth = pat.phantom("vasculature", 4321, grid=pat.Grid((129, 129), 1e-4))
        scan = pat.simulate(truth, pat.Ring(10e-3, 128), samples=800, medium=medium)
        pat.write("truth.ome.tif", truth)
        pat.write("scan.hdf5", scan)
        case = dict(zip(("sound_speed", "density", "alpha_coeff"), maps.values(), strict=True))
        case |= {"alpha_power": 1.5, "pixel_size": 1e-4, "sampling_rate": 50e6, "p0_smoothed": truth.data}
        np.savez("case.npz", **case, signals=scan.signals, positions=scan.detectors.positions)

    def load(self):
        """Read them."""
        super().load()
        self.images = [pat.read(f"{name}.ome.tif") for name in ("speed", "density", "absorption")]
        self.medium = pat.Medium.from_maps(*self.images)

    def arrange(self, panel):
        """Choose them."""
        super().arrange(panel)
        panel.tissue["kind"].value = "maps"
        layers = pat.show(*self.images, viewer=panel.viewer, names=list(panel.tissue.maps))
        for choice, layer in zip(panel.tissue.maps.values(), layers, strict=True):
            choice.value = layer
            layer.visible = False


class Tissue(InTissue, Water):
    """Simulate in tissue."""

    command = "simulate truth.ome.tif --radius 10 --count 128 --samples 800 --ideal --no-noise -o out.hdf5"
    command += f" --overwrite {InTissue.maps}"
    peer, peer_scales = ("k-Wave", "peer_kwave.py case.npz"), (1, 10)

    def python(self, i):
        """Simulate."""
        pat.simulate(self.truth, self.scan.detectors, samples=800, medium=self.medium)
