"""Form the image of a scan, after finding its radius if asked."""

import argparse

from ..core import errors
from .options import add_quantity, add_running, given, progress_bar
from .scans import add_scan, deliver, grid_for, open_scan, open_truth


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_scan(parser)
    parser.add_argument(
        "--autofocus", action="store_true", help="find the radius, taking the stated one as a guess"
    )
    parser.add_argument(
        "--solve", choices=("radius", "sound-speed", "time-offset"), help="what autofocus finds"
    )
    parser.add_argument("--method", choices=("auto", "das", "ubp", "fbp"), default="auto")
    add_running(parser)
    group = parser.add_argument_group(
        "cleaning", 'The method "auto" cleans by itself; the others only if asked.'
    )
    group.add_argument(
        "--clean", action="store_true", help="remove offset, laser spike and drift, and put the phase right"
    )
    add_quantity(
        group, "--band", errors.FREQUENCY, "keep this band", nargs=2, metavar=("LOW_MHz", "HIGH_MHz")
    )
    add_quantity(group, "--gate", errors.TIME, "keep these times", nargs=2, metavar=("START_µs", "STOP_µs"))
    add_quantity(group, "--phase", errors.ANGLE, "turn the phase by this instead of an estimate")
    group.add_argument("--invert", action="store_const", const=True, help="reverse the polarity")
    group.add_argument("--envelope", action="store_true", help="keep each trace's envelope")
    group.add_argument("--average", type=int, metavar="N", help="average so many neighbouring shots")


def run(options: argparse.Namespace) -> None:
    """Read, clean, focus, reconstruct and store."""
    from ..reconstruction.autofocus import autofocus
    from ..reconstruction.cleaning import clean
    from ..reconstruction.imaging import reconstruct

    truth, scan, device = open_truth(options), open_scan(options), options.device
    print(f"{options.scan}: {scan}")
    cleaning = given(options, "band", "gate", "phase", "invert", "average")
    if cleaning or options.clean:
        scan = clean(scan, **cleaning, device=device)
    if options.autofocus or options.solve:
        focus = autofocus(scan, solve=(options.solve or "radius").replace("-", "_"), device=device)  # type: ignore[arg-type,unused-ignore]
        print(f"Autofocus: {focus}")
        scan = focus.scan
    if options.envelope:  # only now, as autofocus needs the pulses' phase
        scan = clean(scan, envelope=True, device=device)
    grid = grid_for(options, scan, truth)
    with progress_bar("Reconstructing") as progress:
        image = reconstruct(scan, grid=grid, method=options.method, device=device, progress=progress)
    deliver(options, image, truth)
