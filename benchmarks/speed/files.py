"""Opening and saving."""

from functools import cached_property

import h5py
import numpy as np

import napari_patsr as pat
from napari_patsr.io.workspace.archive import SUFFIX

from ..timing import DATA
from .feature import Feature, repeated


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


class Workspace(Feature):
    """Save a workspace with its scan."""

    widget = "Workspace"

    @cached_property
    def viewer(self):
        """One with no window, which shows the scan and its truth."""
        from napari.components import ViewerModel

        pat.show(self.scan, self.truth, viewer=(viewer := ViewerModel()))
        return viewer

    def python(self, i):
        """Save."""
        pat.save_workspace(f"python-{i}{SUFFIX}", viewer=self.viewer, store_scans=True)

    def press(self, panel, i):
        """Save."""
        panel.store_scans.value = True
        panel.save_workspace(f"widget-{i}{SUFFIX}")
