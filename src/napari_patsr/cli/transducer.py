"""``patsr transducer``: finding a rig's impulse response on a scan, and storing it."""

import argparse

from ..calibration.point_target import PointTargetOptions, measure_on_point
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..io.rigs import rig_of
from .console import progress_bar
from .files import require_outputs
from .flags import Arguments, add_device, add_flags, add_overwrite, flags_of, given, refuse
from .scans import add_source, open_scan


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    parser.add_argument("scan", help="A file or a folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="The impulse response (.csv), for --response")
    parser.add_argument("--save-rig", metavar="FILE", help="The rig with that response (.json), for --rig")
    parser.add_argument("--autofocus", action="store_true", help="Focus the scan first, for the rig too")
    add_overwrite(parser)
    add_device(parser)
    target = parser.add_argument_group(
        "point target", "Without one, the response is estimated from any object."
    )
    target.add_argument("--point-target", action="store_true", help="The scan is of one small target")
    add_flags(target, PointTargetOptions)
    add_source(parser)


def run(arguments: Arguments) -> None:
    """Read, measure or estimate, and store."""
    from ..calibration.autofocus import autofocus
    from ..calibration.manual import calibrate
    from ..io.writing import write

    require_outputs(arguments, {"output": (".csv",), "save_rig": (".json",)})
    if not arguments.point_target:
        refuse(arguments, flags_of(PointTargetOptions), "It describes a --point-target.")
    scan = open_scan(arguments)
    if arguments.autofocus:
        focus = autofocus(scan, device=arguments.device)
        print(f"Focused: {focus}.")
        # The raw signals take the focus, since cleaning shifts the phase that the response is to hold.
        scan = calibrate(scan, **{focus.solved: getattr(focus, focus.solved)})
    transducer = _found_on(scan, arguments)
    print(f"{arguments.scan}: The transducer has {transducer.summary}.")
    if arguments.save_rig:
        rig = rig_of(calibrate(scan, transducer=transducer, phase=0))
        write(arguments.save_rig, rig, overwrite=arguments.overwrite)
    if arguments.output:
        write(arguments.output, transducer, overwrite=arguments.overwrite)


def _found_on(scan: Scan, arguments: Arguments) -> Transducer:
    from ..calibration.transducer_estimate import estimate_transducer

    if not arguments.point_target:
        with progress_bar("Estimating") as progress:
            return estimate_transducer(scan, device=arguments.device, progress=progress)
    options = PointTargetOptions(**given(arguments, PointTargetOptions))
    with progress_bar("Measuring") as progress:
        measurement = measure_on_point(scan, options, progress)
    print(measurement)
    return measurement.transducer
