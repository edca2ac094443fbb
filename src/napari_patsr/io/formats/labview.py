"""LabVIEW's .tdms and .lvm files. A channel, a group or a segment is one trace."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Floats, require_memory
from ...core.errors import PatsrError
from ...core.units import SAMPLE_COUNT, SAMPLING_RATE, TIME
from ..angles import in_degrees
from ..delimited import Table
from ..format import Format, Trace
from ..headings import SECONDS, heading, headings_of
from ..labels import labels_among
from ..oscilloscopes import TimeBase
from ..paths import open_text
from ..recording import Recording
from ..stored import require_room
from ..table_sinogram import recording_in, traces_in
from ..variables import choose

_FEW_CHANNELS = 3  # up to so many that were appended shot by shot are each a scan of their own; a judgement
_LVM_MEMORY = 12  # bytes for each of the file's, as lvm_read holds each value as a Python float
_BLANK_AMONG_ROWS = re.compile(r"\n[\t,]?(?=\n[\t,]?[-+\d])")


class _Group(NamedTuple):
    """Traces with time along their last axis, and what their file says of them."""

    traces: Floats
    stated: AcquisitionFields
    angles: Floats | None = None
    notes: tuple[str, ...] = ()


def _tdms(path: Path) -> dict[str, _Group]:
    """Return each group's traces, or all as one if no group has more than a trace."""
    from nptdms import TdmsFile

    found: dict[str, _Group] = {}
    with path.open("rb") as handle, TdmsFile.open(handle) as file:
        if file.file_status.incomplete_final_segment:
            raise PatsrError("It is cut short: its last segment is incomplete.")
        for group in file.groups():
            channels = {
                one.name: one
                for one in group.channels()
                if len(one) >= SAMPLE_COUNT.low and one.dtype.kind in "iuf"
            }
            require_room((sum(map(len, channels.values())),), 16)
            found |= _tdms_group(group.name, channels)
    if len(found) > 1 and all(len(group.traces) == 1 for group in found.values()):
        first = next(iter(found.values()))
        _require_one_rate([group.stated.get("sampling_rate") for group in found.values()], "groups")
        traces = _stacked([group.traces[0] for group in found.values()], "it")
        return {"groups": first._replace(traces=traces)}
    return found


def _tdms_group(name: str, channels: Mapping[str, Any]) -> dict[str, _Group]:
    traces = {}
    stated = AcquisitionFields()
    angles = None
    notes = []
    for title, channel in channels.items():
        values = channel[:]
        own = heading(title)
        if own.role == "angle" and own.number is None and len(channels) > 1:
            angles = in_degrees(values.astype(float), own)
        elif ramp := labels_among(title, values, channels):
            unit = SECONDS.get(own.unit, 1.0 if ramp.is_seconds else None)
            if unit and (rate := ramp.rate(unit)):
                stated = _timing(1 / rate, float(ramp.values[0]) * unit)
            else:
                notes.append(f"The channel {title!r} is taken for labels, and is left out.")
        elif own.role == "auxiliary" and len(channels) > 1:
            notes.append(f"Left out as no signal: the channel {title!r}.")
        else:
            traces[title] = values
    if not traces:
        return {}
    properties = channels[next(iter(traces))].properties
    _require_one_rate([channels[title].properties.get("wf_increment") for title in traces], "channels")
    stated = _timing(properties.get("wf_increment"), properties.get("wf_start_offset")) or stated
    stacked = _stacked(list(traces.values()), name)
    group = _Group(stacked, stated, angles, tuple(notes))
    each = int(properties.get("wf_samples") or 0)
    if not SAMPLE_COUNT.low <= each < stacked.shape[1]:
        return {name: group}
    shots = stacked.reshape(len(traces), _whole_shots(stacked.shape[1], each), each)
    if len(traces) > _FEW_CHANNELS:
        return {name: group._replace(traces=shots.swapaxes(0, 1))}
    return {f"{name}/{title}": group._replace(traces=own) for title, own in zip(traces, shots, strict=True)}


def _whole_shots(held: int, each: int) -> int:
    if held % each:
        raise PatsrError(f"It is cut short: a segment announces {each} samples and holds {held % each}.")
    return held // each


def _require_one_rate(steps: list[float | None], parts: str) -> None:
    if len({step for step in steps if step}) > 1:
        raise PatsrError(f"Its {parts} were recorded at different sampling rates. Save them apart.")


def _lvm(path: Path) -> tuple[Table, TimeBase]:
    """Return the segments one below the other."""
    import lvm_read

    require_memory(_LVM_MEMORY * path.stat().st_size, "This file", "Save it as .tdms.")
    with open_text(path) as file:
        # Not `lvm_read.read`, which loads any pickle that lies beside the file.
        stored = lvm_read.read_str(_BLANK_AMONG_ROWS.sub("", file.read().rstrip() + "\n"))
    segments = [stored[i] for i in range(stored["Segments"])]
    names = segments[0]["Channel names"]
    columns = [i for i, name in enumerate(names) if name not in ("X_Value", "Comment", "")]
    if len(columns) < segments[0]["Channels"]:
        raise PatsrError(
            f"It announces {segments[0]['Channels']} channels, and its header names {len(columns)}."
        )
    shots: list[Floats] = []
    for segment in segments:
        if segment["Channels"] != segments[0]["Channels"]:
            raise PatsrError("Its segments hold different numbers of channels.")
        values = np.atleast_2d(segment["data"])[:, columns]
        # With "one header only", every later segment's rows follow under the first's header.
        each = segment.get("Samples", [0])[0]
        shots += np.split(values, _whole_shots(len(values), int(each)) if each >= SAMPLE_COUNT.low else 1)
    steps = [step for segment in segments for step in segment.get("Delta_X", ()) if _timing(step, None)]
    _require_one_rate(steps, "channels")
    start = _timing(steps[0], segments[0].get("X0", [None])[0]).get("time_offset") if steps else None
    table = Table(_stacked(shots, "it").reshape(-1, len(columns)), headings_of([names[i] for i in columns]))
    return table, TimeBase(steps[0] if steps else None, start, len(shots))


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each set of traces that could be a sinogram."""
    if _is_lvm(path):
        return [recording_in(path, *_lvm(path), None if variable == "signals" else variable)]
    found = _tdms(path)
    return [
        Recording(
            path,
            found[name].traces,
            name,
            found[name].stated,
            time=found[name].traces.squeeze().ndim - 1,
            angles=found[name].angles,
            notes=found[name].notes,
        )
        for name in choose({name: group.traces.shape for name, group in found.items()}, variable)
    ]


def single_traces(path: Path) -> dict[str, Trace]:
    """Return every trace, by its number from 1."""
    if _is_lvm(path):
        return traces_in(*_lvm(path))
    every = [
        Trace(row, 0.0, group.stated, notes=group.notes)
        for group in _tdms(path).values()
        for row in group.traces.reshape(-1, group.traces.shape[-1])
    ]
    return {str(number): trace for number, trace in enumerate(every, 1)}


def _is_lvm(path: Path) -> bool:
    return path.suffix.lower() == ".lvm"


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
