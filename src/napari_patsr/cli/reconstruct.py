"""Form the image of a scan, after finding its radius if asked."""

import argparse
from typing import Any, get_args

from ..core import units
from ..core.choices import Unknown
from .media import add_medium, open_medium
from .options import add_quantity, add_running, given, progress_bar
from .scans import add_scan, deliver, grid_for, open_scan, open_truth


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    from ..reconstruction.registry import METHODS

    add_scan(parser)
    parser.add_argument(
        "--autofocus", action="store_true", help="find the radius, taking the stated one as a guess"
    )
    unknowns = [name.replace("_", "-") for name in get_args(Unknown)]
    parser.add_argument("--solve", choices=unknowns, help="what autofocus finds")
    parser.add_argument("--transducers", type=int, metavar="N", help="autofocus a radius for each of so many")
    parser.add_argument(
        "--save-rig", metavar="FILE", help="store the rig as focused (.json), to use as --rig"
    )
    parser.add_argument("--method", choices=METHODS, default="auto")
    add_running(parser)
    group = parser.add_argument_group("the method's options")
    group.add_argument(
        "--f-number", type=float, metavar="F", help="a pixel uses an aperture of its depth over F"
    )
    group.add_argument("--apodisation", choices=("hann", "hamming"), help="the taper over that aperture")
    group.add_argument("--coherence", action="store_true", help="multiply by the coherence factor")
    group.add_argument("--image-envelope", action="store_true", help="give the envelope of the image")
    group.add_argument("--decibels", type=float, metavar="dB", help="give dB under the peak, down to so many")
    group.add_argument("--strength", type=float, metavar="X", help="of tv, as a multiple of the default")
    group.add_argument("--steps", type=int, metavar="N", help="of tv")
    add_medium(parser)
    group = parser.add_argument_group(
        "cleaning", 'The method "auto" cleans by itself; the others only if asked.'
    )
    group.add_argument(
        "--clean", action="store_true", help="remove offset, laser spike and drift, and put the phase right"
    )
    add_quantity(group, "--band", units.FREQUENCY, "keep this band", nargs=2, metavar=("LOW_MHz", "HIGH_MHz"))
    add_quantity(group, "--gate", units.TIME, "keep these times", nargs=2, metavar=("START_µs", "STOP_µs"))
    add_quantity(group, "--phase", units.ANGLE, "turn the phase by this instead of an estimate")
    group.add_argument("--invert", action="store_const", const=True, help="reverse the polarity")
    group.add_argument("--envelope", action="store_true", help="keep each trace's envelope")
    group.add_argument("--average", type=int, metavar="N", help="average so many neighbouring shots")


def run(options: argparse.Namespace) -> None:
    """Read, clean, focus, reconstruct and store."""
    from ..calibration.autofocus import autofocus
    from ..calibration.cleaning import clean
    from ..io.rigs import rig_of
    from ..io.writing import write
    from ..pipeline.reconstruction import reconstruct

    truth = open_truth(options)
    scan = open_scan(options)
    device = options.device
    print(f"{options.scan}: {scan}")
    cleaning = given(options, "band", "gate", "phase", "invert", "average")
    if cleaning or options.clean:
        scan = clean(scan, **cleaning, device=device)
    if options.autofocus or options.solve or options.transducers:
        solve: Any = (options.solve or "radius").replace("-", "_")
        focus = autofocus(scan, solve=solve, transducers=options.transducers, device=device)
        print(f"Autofocus: {focus}")
        scan = focus.scan
    if options.save_rig:
        write(options.save_rig, rig_of(scan), overwrite=options.overwrite)
    if options.envelope:  # only now, as autofocus needs the pulses' phase
        scan = clean(scan, envelope=True, device=device)
    grid = grid_for(options, scan, truth)
    how = given(options, "method", "f_number", "apodisation", "coherence", "decibels", "strength", "steps")
    how |= {"envelope": options.image_envelope, "medium": open_medium(options)}
    with progress_bar("Reconstructing") as progress:
        image = reconstruct(scan, grid=grid, **how, device=device, progress=progress)
    deliver(options, image, truth)
