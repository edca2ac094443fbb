"""Each feature: its inputs at a scale of 1 or 10, and the same job in Python, a widget and the shell.

Inputs are files in the current folder. A peer finds its own in case.npz.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

import napari_patsr as pat

from ..timing import DATA

BAND = pat.Transducer(2.25e6)
WRITE = "-o out.ome.tif --overwrite"
FEATURES = {}


def put(control, value):
    """Set a control without starting its widget's job."""
    with control.changed.blocked():
        control.value = value


def repeated(scan, frames):
    """Return a stack of a scan's signals, each frame stronger than the last."""
    gains = np.linspace(1, 2, frames, dtype=np.float32)[:, None, None]
    return replace(scan, signals=np.squeeze(scan.signals * gains))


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

    def __init_subclass__(cls):
        FEATURES[cls.__name__.lower()] = cls()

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


class _Opening:
    """Opening `file`."""

    widget = "Scan setup"

    def load(self):
        pass

    def arrange(self, panel):
        pass

    def python(self, i):
        np.asarray(pat.read(self.file).signals)

    def press(self, panel, i):
        panel.open_file(self.file)


class Ipasc(_Opening, Feature):
    """Open IPASC."""

    file, command, peer = "scan.hdf5", "convert scan.hdf5", ("PACFISH", "peer_pacfish.py load")

    def prepare(self, scale):
        """Write it as another program would."""
        super().prepare(scale)
        with h5py.File(self.file, "r+") as file:
            del file["napari_patsr"]


class Frames(_Opening, Feature):
    """Open an IPASC stack of ours."""

    sizes = "3 × 400 × 2000", "30 frames"
    file, command, peer = Ipasc.file, Ipasc.command, Ipasc.peer

    def scanned(self, truth, scale):
        """Return the frames."""
        return repeated(super().scanned(truth, 1), 3 * scale)


class Patato(_Opening, Feature):
    """Open PATATO's HDF5."""

    sizes = "2 × 256 × 2030", "20 frames"
    file, command, peer = "mouse.hdf5", "convert mouse.hdf5", ("PATATO", "peer_patato.py load")

    def prepare(self, scale):
        """Repeat the measured mouse."""
        with h5py.File(DATA / "measured" / "arc_mouse_patato.hdf5") as old, h5py.File(self.file, "w") as new:
            new.attrs.update(old.attrs)
            for name, item in old.items():
                if isinstance(item, h5py.Dataset):
                    new[name] = np.repeat(item, scale, 0) if item.shape[:2] == (1, 2) else item[()]
                    new[name].attrs.update(item.attrs)


class Text(_Opening, Feature):
    """Open a CSV table."""

    file, command = "scan.csv", "convert scan.csv --radius 43.75 --sampling-rate 50 --time-axis 1"

    def prepare(self, scale):
        """Write the table."""
        np.savetxt(self.file, self.scanned(self.source(), scale).signals, "%.5g", ",")

    def python(self, i):
        """Read."""
        pat.read(self.file, detectors=pat.Ring(43.75e-3), sampling_rate=50e6, time_axis=1)


class Save(Feature):
    """Save IPASC."""

    widget, command = "Export", "convert scan.hdf5 -o out.hdf5 --overwrite"
    peer = "PACFISH", "peer_pacfish.py save"

    def python(self, i):
        """Write."""
        pat.write("out.hdf5", self.scan, overwrite=True)

    def arrange(self, panel):
        """Show the sinogram."""
        pat.show(self.scan, viewer=panel.viewer)

    def press(self, panel, i):
        """Save it."""
        panel.save_layer(f"out-{i}.hdf5")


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


class _InTissue:
    """A smooth, absorbing medium that varies everywhere, so that none of it can be left out."""

    sizes = "256², 800 samples", "810²"
    maps = " ".join(f"--{name}-map {name}.ome.tif" for name in ("speed", "density", "absorption"))

    def prepare(self, scale):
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
        super().load()
        self.images = [pat.read(f"{name}.ome.tif") for name in ("speed", "density", "absorption")]
        self.medium = pat.Medium.from_maps(*self.images)

    def arrange(self, panel):
        super().arrange(panel)
        panel.tissue["kind"].value = "maps"
        layers = pat.show(*self.images, viewer=panel.viewer, names=list(panel.tissue.maps))
        for choice, layer in zip(panel.tissue.maps.values(), layers, strict=True):
            choice.value = layer
            layer.visible = False


class Tissue(_InTissue, Water):
    """Simulate in tissue."""

    command = "simulate truth.ome.tif --radius 10 --count 128 --samples 800 --ideal --no-noise -o out.hdf5"
    command += f" --overwrite {_InTissue.maps}"
    peer, peer_scales = ("k-Wave", "peer_kwave.py case.npz"), (1, 10)

    def python(self, i):
        """Simulate."""
        pat.simulate(self.truth, self.scan.detectors, samples=800, medium=self.medium)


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


class Reversal(_InTissue, _Imaging, Feature):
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


class Limited(Correct):
    """Correct a limited view."""

    sizes = "128 × 640 to 128²", "10 frames"
    widget, source, scanned = "Limited view", KSpace.source, KSpace.scanned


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


class Batch(Feature):
    """A batch with autofocus."""

    sizes = "10 scans of 400 × 2000", "100 scans"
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
