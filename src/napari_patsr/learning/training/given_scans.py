"""The scans that a refiner is trained for: kept in the run's folder, and calibrated as `correct` does it."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...calibration.autofocus import best_focus
from ...calibration.cleaning import ensure_clean
from ...calibration.transducer_estimate import Estimation, needs_estimate
from ...core.arrays import Floats, to_numpy
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.planes import batches
from ...core.progress import Progress
from ...core.provenance import Settings, with_settings
from ...core.scan import Scan, has_signal, require_scan, require_signal
from ...core.serialisation import decode, encode
from ...core.stacks import representative
from ...io.formats.npy import load_arrays, save_arrays
from ...io.paths import file_errors
from ...phantoms.families import phantom
from ...phantoms.random_objects import SIDE
from ...physics.simulation import simulate
from ...reconstruction.field_of_view import default_grid
from ...reconstruction.iterative.held_out import split
from ...reconstruction.iterative.model_based import ModelBased, ModelBasedOptions
from ...reconstruction.iterative.working_grid import calibrated_grid
from ...signals.artefacts import median_frame
from ...signals.noise_floor import noise_spectrum
from ..data.own_scans import CalibratedScan, OwnScans
from ..rigs import Rig
from ..store.arrays import load_medium
from .checkpoints import GIVEN_SCANS, OWN_SCANS, Checkpoint, Run, save_checkpoint

# These are judgements.
_MOST_FRAMES = 32  # of all the scans together
_SNR_REACH = 12  # dB to either side of the scan's own, for the examples
_NOISE_SHARES = (1e-4, 1e-2)  # of the power; these keep the examples within what "universal" was trained on
_CALIBRATION_SHARE = 0.25  # of a time limit, after which no further scan is calibrated


def frames_to_keep(scan: Scan, most: int = _MOST_FRAMES) -> Scan:
    """Return at `most` so many frames, spread over a scan, along one axis.

    Flat ones are left out, unless the scan has no other. Its findings are kept, as they tell a channel that
    cleaning masked from one that the rig lacks.
    """
    require_scan(scan)
    spread = list(_frames_of(scan, most))
    frames = list(filter(has_signal, spread))
    if not frames:
        frames = [next(filter(has_signal, _frames_of(scan)), spread[0])]
    return with_settings(representative(scan, np.array(frames)), Settings(findings=scan.findings))


def _frames_of(scan: Scan, most: int | None = None) -> Iterator[Floats]:
    return (to_numpy(batch)[0] for _, batch in batches(scan.signals, 1, most=most))


def scans_to_keep(scans: Sequence[Scan]) -> list[Scan]:
    """Return some frames of the scans that are to be learnt from, or refuse one that cannot teach."""
    chosen = scans[:_MOST_FRAMES]
    kept = [frames_to_keep(scan, _MOST_FRAMES // len(chosen)) for scan in chosen]
    for scan in kept:
        require_signal(has_signal(scan.signals))
        if not can_be_split(scan):
            raise PatsrError(
                f"{scan.signals.shape[-2]} detectors are too few to hold any out. Leave the scans out, to "
                "train on simulated examples alone."
            )
    return kept


def can_be_split(scan: Scan) -> bool:
    """Tell whether a scan has detectors to hold out."""
    return bool(len(split(scan.signals.shape[-2])[1]))


def save_given(folder: Path, scan: Scan, own: Sequence[Scan], grid: Grid | None) -> None:
    """Keep the `scan` that gives the rig, and the lab's `own` to learn from, among which it may be."""
    scans = [scan, *(one for one in own if one is not scan)]
    notes = [{"grid": grid, "is_own": any(one is other for other in own)} for one in scans]
    _save_scans(folder / GIVEN_SCANS, scans, notes)


def needs_calibration(folder: Path) -> bool:
    """Tell whether the run in a `folder` has scans that are as they were given."""
    return (folder / GIVEN_SCANS).exists()


def calibrate_run(folder: Path, run: Run, progress: Progress) -> Run:
    """Calibrate a run's scans, and save and return it with their rig. A time limit may leave some out."""
    deadline = time.monotonic() + _CALIBRATION_SHARE * 60 * (run.recipe.minutes or math.inf)
    medium = load_medium(folder)
    rig = None
    own: list[CalibratedScan] = []
    for scan, notes in _load_scans(folder / GIVEN_SCANS):
        if own and time.monotonic() > deadline:
            break
        # As in `correct`: a model with a medium knows its rig, and tissue would mislead the search.
        calibrated = _calibrated(scan, notes["grid"], progress, refocus=medium is None)
        rig = rig or _rig_of(calibrated, is_blank=not has_signal(scan.signals))
        if notes["is_own"] and can_be_split(calibrated.scan):
            own.append(calibrated)
    assert rig
    if own:
        kept_notes = [{"grid": one.grid, "is_estimated": one.is_estimated} for one in own]
        _save_scans(folder / OWN_SCANS, [one.scan for one in own], kept_notes)
    run = replace(
        run,
        recipe=replace(run.recipe, rig=rig if medium is None else rig.inside(medium)),
        pixel_size=rig.grid.pixel_size,
        own_frames=sum(one.scan.frames for one in own),
    )
    save_checkpoint(folder, Checkpoint(run, {}, {}))
    (folder / GIVEN_SCANS).unlink()
    return run


def own_scans_of(folder: Path) -> OwnScans | None:
    """Return the calibrated scans that the run in a `folder` learns from, if any."""
    if not (folder / OWN_SCANS).exists():
        return None
    return OwnScans([CalibratedScan(scan, **notes) for scan, notes in _load_scans(folder / OWN_SCANS)])


def _calibrated(scan: Scan, grid: Grid | None, progress: Progress, *, refocus: bool) -> CalibratedScan:
    """Return a scan as `correct` gives it to a refiner. A blank one only describes a rig."""
    if has_signal(scan.signals):
        scan = _in_focus(scan) if refocus else ensure_clean(scan)
        grid = grid or default_grid(scan)
        is_estimated = needs_estimate(scan)
        if is_estimated:
            scan = scan.restated(transducer=Estimation(scan, "auto", progress).blind())
    else:
        grid = grid or default_grid(scan)
        scan = _stand_in(scan)
        is_estimated = False
    progress(1)
    acquisition = ModelBased(scan, grid, ModelBasedOptions(), "auto").acquisition
    working = calibrated_grid(scan, grid)
    return CalibratedScan(scan.restated(transducer=acquisition.transducer), working, is_estimated)


def _rig_of(calibrated: CalibratedScan, *, is_blank: bool) -> Rig:
    """Return the rig to simulate examples on, with about as much noise as the scan has."""
    rig = Rig.of(calibrated.scan, calibrated.grid)
    if is_blank:
        return rig
    _, power, noise = noise_spectrum(median_frame(calibrated.scan)[1])
    share = np.clip(noise.sum() / power.sum(), *_NOISE_SHARES)
    snr = round(-10 * math.log10(share))
    return replace(rig, snr=(snr - _SNR_REACH, snr + _SNR_REACH))


def _in_focus(scan: Scan) -> Scan:
    with suppress(PatsrError):  # with no focus, the scan's own account stands
        if focus := best_focus(scan):
            return focus.scan
    return ensure_clean(scan)


def _stand_in(blank: Scan) -> Scan:
    """Return a scan of vessels by the rig of a `blank` one."""
    field = Rig.of(blank).grid
    truth = phantom("vasculature", grid=replace(field, shape=(SIDE, SIDE)))
    return simulate(truth, acquisition=blank.acquisition, samples=blank.samples, waves=blank.waves or 3)


def _save_scans(file: Path, scans: Sequence[Scan], notes: Sequence[dict[str, Any]]) -> None:
    """Store `scans`, each with some storable `notes`. The checkpoint's version is this file's too."""
    entries = [
        {
            "scan": scan.acquisition.stated()
            | {name: getattr(scan, name) for name in ("arbitrary_units", "cleaned", "phase_shift")},
            "findings": scan.findings,
            "notes": note,
        }
        for scan, note in zip(scans, notes, strict=True)
    ]
    arrays = {f"signals {number}": to_numpy(scan.signals) for number, scan in enumerate(scans)}
    save_arrays(file, arrays | {"entries": np.array(json.dumps(encode(entries)))})


def _load_scans(file: Path) -> list[tuple[Scan, dict[str, Any]]]:
    """Return what `_save_scans` stored."""
    arrays = load_arrays(file)
    scans = []
    with file_errors(file):
        for number, entry in enumerate(json.loads(str(arrays["entries"]))):
            scan = Scan(arrays[f"signals {number}"], **_decoded(entry["scan"]))
            record = Settings(findings=decode(entry["findings"]))
            scans.append((with_settings(scan, record), _decoded(entry["notes"])))
    return scans


def _decoded(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: decode(value) for name, value in stored.items()}
