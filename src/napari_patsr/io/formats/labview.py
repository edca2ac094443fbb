"""LabVIEW's .tdms and .lvm files. A channel, a group or a segment is one trace."""

from pathlib import Path

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Floats, require_memory
from ...core.errors import PatsrError
from ...core.units import SAMPLING_RATE, TIME
from ..format import Format, Trace
from ..recording import Recording
from ..stored import require_room
from ..variables import choose
from .text import is_ramp

Traces = tuple[Floats, AcquisitionFields]


def tdms(path: Path) -> dict[str, Traces]:
    """Return each group's traces with what it states, or all as one if no group has more than a trace."""
    from nptdms import TdmsFile

    found = {}
    with path.open("rb") as handle, TdmsFile.open(handle) as file:
        if file.file_status.incomplete_final_segment:
            raise PatsrError("It is cut short: its last segment is incomplete.")
        for group in file.groups():
            channels = [one for one in group.channels() if len(one) > 3 and one.dtype.kind in "iuf"]
            require_room((sum(map(len, channels)),), 16)
            if traces := {one.name: trace for one in channels if not is_ramp(trace := one[:])}:
                properties = channels[-1].properties
                timing = _timing(properties.get("wf_increment"), properties.get("wf_start_offset"))
                stacked = _stacked(list(traces.values()), group.name)
                each = int(properties.get("wf_samples") or 0)
                if not 3 < each < stacked.shape[1] or stacked.shape[1] % each:
                    found[group.name] = stacked, timing
                elif len(traces) > 3:  # a shot was appended at a time: of an array, or of a few transducers
                    found[group.name] = stacked.reshape(len(traces), -1, each).swapaxes(0, 1), timing
                else:
                    found |= {
                        f"{group.name}/{name}": (trace.reshape(-1, each), timing)
                        for name, trace in traces.items()
                    }
    if len(found) > 1 and all(len(traces) == 1 for traces, _ in found.values()):
        return {"groups": (_stacked([t[0] for t, _ in found.values()], "it"), next(iter(found.values()))[1])}
    return found


def lvm(path: Path) -> dict[str, Traces]:
    """Return ``(segment, channel, time)``, with what the file states."""
    import lvm_read

    require_memory(12 * path.stat().st_size, "This file", "Save it as .tdms.")
    # Not `lvm_read.read`, which loads any pickle that lies beside the file.
    stored = lvm_read.read_str(path.read_text(encoding="utf-8-sig", errors="replace").rstrip() + "\n")
    segments = []
    for segment in (stored[i] for i in range(stored["Segments"]) if "data" in stored[i]):
        columns = zip(segment["Channel names"], np.atleast_2d(segment["data"]).T, strict=False)
        segments.append(
            _stacked([c for name, c in columns if name not in ("X_Value", "Comment", "")], "a segment")
        )
        if (announced := segment.get("Samples", [0])[0]) > (held := segments[-1].shape[1]):
            raise PatsrError(f"It is cut short: a segment announces {announced} samples and holds {held}.")
    return {
        "signals": (
            _stacked(segments, "it"),
            _timing(stored[0].get("Delta_X", [None])[0], stored[0].get("X0", [None])[0]),
        )
    }


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each set of traces that could be a sinogram."""
    found = _groups(path)
    return [
        Recording(path, found[name][0], name, found[name][1], time=found[name][0].squeeze().ndim - 1)
        for name in choose({name: traces.shape for name, (traces, _) in found.items()}, variable)
    ]


def single_traces(path: Path) -> dict[str, Trace]:
    """Return every trace, by its number from 1."""
    every = [
        Trace(row, 0.0, stated)
        for values, stated in _groups(path).values()
        for row in values.reshape(-1, values.shape[-1])
    ]
    return {str(number): trace for number, trace in enumerate(every, 1)}


def _groups(path: Path) -> dict[str, Traces]:
    return (lvm if path.suffix.lower() == ".lvm" else tdms)(path)


def _stacked(traces: list[Floats], where: str) -> Floats:
    if len(lengths := sorted({trace.shape for trace in traces})) != 1:
        raise PatsrError(f"The traces in {where} are missing or of unequal lengths: {lengths[:6]}.")
    return np.array(traces)


def _timing(step: float | None, start: float | None) -> AcquisitionFields:
    """Return the timing, unless the step is LabVIEW's stand-in of one second."""
    if not step or not SAMPLING_RATE.low <= 1 / step <= SAMPLING_RATE.high:
        return {}
    stated = AcquisitionFields(sampling_rate=float(f"{1 / step:.9g}"))
    if start and abs(start) < TIME.high:
        stated["time_offset"] = float(start)
    return stated


FORMAT = Format(load, traces=single_traces)
