"""Simulate the scan of a phantom or an image file."""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from ..core import paper, units
from ..core.choices import Family
from ..core.detectors import Line, Ring
from ..core.transducer import Transducer
from .media import add_medium, open_medium
from .options import add_quantity, add_rig, add_running, given, progress_bar, require_no_angles

_FAMILIES = get_args(Family)


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "source", nargs="?", default="vasculature", help=f"{', '.join(_FAMILIES)}, or an image file"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="the scan, as IPASC HDF5 (.hdf5)"
    )
    parser.add_argument("--truth", metavar="FILE", help="also store the source (.ome.tif)")
    parser.add_argument(
        "--seed", type=int, help="picks the phantom and the noise; without it, the fixed phantom"
    )
    add_quantity(parser, "--pixel-size", units.SPACING, "of an image file that does not state it")
    noise = parser.add_mutually_exclusive_group()
    add_quantity(noise, "--snr", units.SNR, "signal-to-noise ratio", paper.SNR)
    noise.add_argument("--no-noise", action="store_const", const=None, dest="snr", help="add no noise")
    add_running(parser)
    add_rig(parser, "By default 400 detectors on a ring of 43.75 mm, at 50 MHz and 1500 m/s.")
    group = parser.add_argument_group("detectors and waves")
    group.add_argument(
        "--samples", type=int, metavar="N", help="length of the record (default: enough for the source)"
    )
    band = group.add_mutually_exclusive_group()
    add_quantity(band, "--frequency", units.FREQUENCY, "centre of the band", paper.CENTER_FREQUENCY)
    band.add_argument(
        "--ideal", action="store_const", const=None, dest="frequency", help="hear every frequency"
    )
    add_quantity(group, "--bandwidth", units.BANDWIDTH, "width of the band", paper.TRANSDUCER.bandwidth)
    add_quantity(group, "--detector-width", units.WIDTH, "width of each flat face", 0.0)
    group.add_argument(
        "--waves", type=int, choices=(2, 3), default=2, help="cylindrical or spherical (default 2)"
    )
    add_medium(parser)
    parser.add_argument("--wave", metavar="FILE", help="also store a time-lapse of the wave (.ome.tif)")


def run(options: argparse.Namespace) -> None:
    """Simulate and store."""
    from ..io.paths import HDF5, TIFF, require_writable
    from ..io.pictures import read_image
    from ..io.writing import write
    from ..kernels.device import device_name
    from ..phantoms.families import phantom
    from ..physics.simulation import line_over, simulate

    require_writable(options.output, HDF5, overwrite=options.overwrite)
    for path in filter(None, (options.truth, options.wave)):
        require_writable(path, TIFF, overwrite=options.overwrite)
    if options.source in _FAMILIES or "." not in options.source:
        truth = phantom(options.source, options.seed)
    else:
        truth = read_image(options.source, options.pixel_size)
    detectors: Ring | Line = replace(paper.RING, **given(options, "radius", "count", "start", "span"))
    if options.pitch:
        require_no_angles(options)
        detectors = line_over(truth.grid, options.pitch, **given(options, "count"))
    rig: dict[str, Any] = given(
        options, "sampling_rate", "sound_speed", "time_offset", "samples", "snr", "seed"
    )
    transducer = Transducer(options.frequency, options.bandwidth, options.detector_width)
    with progress_bar("Simulating") as progress:
        scan = simulate(
            truth,
            detectors,
            **rig,
            transducer=transducer,
            waves=options.waves,
            medium=open_medium(options),
            on_wave=partial(write, options.wave, overwrite=options.overwrite) if options.wave else None,
            device=options.device,
            progress=progress,
        )
    write(options.output, scan, overwrite=options.overwrite)
    if options.truth:
        write(options.truth, truth, overwrite=options.overwrite)
    print(f"{options.output}: {scan}, simulated on the {device_name(options.device)}")
