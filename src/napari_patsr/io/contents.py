"""The sinograms, lists and single traces in a file, whatever its format."""

from pathlib import Path

from ..core.arrays import Floats
from ..core.errors import PatsrError
from .format import ShapeTest, Trace
from .formats import raw
from .formats.text import is_ramp
from .paths import existing, file_errors
from .recording import Recording
from .registry import formats_for, suffixes


def recordings_in(file: Path, variable: str | None) -> list[Recording]:
    """Return everything in a file that could be a sinogram, or the one `variable`."""
    for kind in formats_for(file):
        if (found := kind.recordings(file, variable)) is not None:
            return found
    raise PatsrError(
        f"Scans are read from {', '.join(suffixes())} files. For raw binary, give its type and shape."
    )


def small_arrays(file: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return a file's arrays whose shapes are `wanted`."""
    for kind in formats_for(file):
        if kind.arrays and (found := kind.arrays(file, wanted)) is not None:
            return found
    raise PatsrError("It is no MATLAB, NumPy, HDF5 or text file.")


def trace_in(file: Path, variable: str | None, dtype: str | None, header: int | None) -> Trace:
    """Return the one trace of a file in a folder. A table's columns are named by their numbers, from 1."""
    with file_errors(file):
        existing(file)
        if dtype is not None:
            return Trace(raw.array(file, dtype, None, header), 0.0, {})
        traces = _traces_in(file)
        if len(chosen := [trace for name, trace in traces.items() if variable in (None, name)]) != 1:
            raise PatsrError(
                f"It must hold one trace, and holds {len(traces)}: {', '.join(list(traces)[:8]) or 'none'}. "
                "Name one as the variable."
            )
        return chosen[0]


def _traces_in(file: Path) -> dict[str, Trace]:
    for kind in formats_for(file):
        if kind.traces and (found := kind.traces(file)) is not None:
            return found
    vectors = small_arrays(file, lambda shape: sum(n > 1 for n in shape) == 1 and max(shape) > 3)
    return {
        name: Trace(vector.ravel(), 0.0, {})
        for name, vector in vectors.items()
        if not is_ramp(vector.ravel())
    }
