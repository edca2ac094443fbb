"""The folders of iThera's MSOT scanners: an XML ``.msot`` file, and the signals in a ``.bin`` file."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Floats
from ...core.axes import Axis
from ...core.errors import PatsrError
from ...core.units import check_count, water_speed
from ..format import Format
from ..imaging_plane import in_plane
from ..multispectral import stack
from ..recording import Recording
from . import raw

PHASE = 90.0  # these detectors need the Hilbert transform


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the scan that a ``.msot`` file describes. An unfinished sweep of wavelengths is left out."""
    root = ElementTree.parse(path).getroot()

    def values(where: str, *, needed: bool = False) -> Floats:
        found = [float(e.text or "nan") for e in root.iterfind(".//{*}" + where.replace("/", "/{*}"))]
        if needed and not found:
            raise PatsrError(f"It does not give {where}.")
        return np.array(found)

    wavelengths = values("WAVELENGTHS/WAVELENGTH", needed=True)
    positions = values("FRAME-DESC/PROJECTION/VALUE", needed=True).reshape(-1, 3)
    samples = check_count("RECORDED-LENGTH", values("RECORDED-LENGTH", needed=True)[0])
    shots = len(root.findall(".//{*}ScanFrames/{*}DataModelScanFrame"))
    shape = (shots // len(wavelengths), len(wavelengths), len(positions), samples)
    binary = path.with_suffix(".bin")
    held = binary.stat().st_size // (2 * len(positions) * samples) if binary.is_file() else 0
    if not shape[0] or held < math.prod(shape[:2]):
        raise PatsrError(
            f"It lists {shots} shots at {len(wavelengths)} wavelengths, but {binary.name} holds {held}."
        )
    stated: AcquisitionFields = {"detectors": in_plane(positions), "phase": PHASE}
    stated["sampling_rate"] = values("SAMPLING-FREQUENCY", needed=True)[0] * 1e6
    # The scanner's speed is that of its bath, plus an offset of the device's and one of the scan's.
    temperatures = values("ScanFrames/DataModelScanFrame/Frame/TEMPERATURE")
    if len(temperatures) and 0 < temperatures.mean() < 95:
        trim = values("SPEED-OF-SOUND-BASE")[:1].sum() + values("ScanNode/TrimSpeedOfSound")[:1].sum()
        stated["sound_speed"] = round(water_speed(temperatures.mean()) + trim, 1)
    energies = values("ScanFrames/DataModelScanFrame/Frame/POWER")[: math.prod(shape[:2])]
    signals = raw.mapped(binary, np.dtype("<u2"), shape, 0)
    return [stack(path, signals, stated, Axis("wavelength", tuple(wavelengths / 1e9)), energies)]


FORMAT = Format(load)
