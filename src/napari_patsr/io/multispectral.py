"""Scans of frames by wavelengths, as scanners store them."""

import math
from pathlib import Path
from typing import Any

from ..core.acquisition import AcquisitionFields
from ..core.arrays import Array, Floats
from ..core.axes import Axis
from .recording import Recording


def stack(
    path: Path, signals: Array, stated: AcquisitionFields, colour: Axis, energies: Floats | None
) -> Recording:
    """Return ``(frame, wavelength, detector, time)``, less any leading axis that has only one value."""
    kept = [length > 1 for length in signals.shape[:2]]
    extras: dict[str, Any] = {
        "axes": tuple(axis for axis, keep in zip((Axis("frame"), colour), kept, strict=True) if keep)
    }
    if energies is not None and len(energies) == math.prod(signals.shape[:2]) > 0 and (energies > 0).all():
        extras["pulse_energies"] = tuple(energies)
    return Recording(
        path,
        signals[tuple(slice(None) if keep else 0 for keep in kept)],
        stated=stated,
        extras=extras,
        ordered=True,
    )
