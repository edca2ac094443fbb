"""The options with which a command opens a scan and lays out its image."""

import argparse
from dataclasses import replace

from ..core import errors
from ..core.detectors import Geometry, Line, Ring, recognise
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import Scan, calibrate
from .options import add_quantity, add_rig, given, require_no_angles


def add_scan(parser: argparse.ArgumentParser) -> None:
    """Add the scan's file, its rig, and the outputs."""
    parser.add_argument("scan", help="IPASC HDF5, or a matrix in a .mat, .npy, HDF5 or text file")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="the image (.ome.tif), or a picture of it (.png)",
    )
    parser.add_argument(
        "--truth", metavar="FILE", help="score against this image (.ome.tif), and take its grid"
    )
    add_source(parser)
    grid = parser.add_argument_group("grid", "By default, the region that the detectors see.")
    grid.add_argument("--pixels", type=int, metavar="N", help="along each side")
    add_quantity(grid, "--width", errors.FIELD, "width of the image")
    add_quantity(grid, "--center", errors.POSITION, "its centre", nargs=2, metavar=("X_mm", "Y_mm"))


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add what `open_scan` needs besides the file."""
    add_rig(
        parser,
        "A bare matrix needs --sampling-rate, and --radius or --pitch. These override what a file says.",
    )
    matrix = parser.add_argument_group("bare matrices")
    matrix.add_argument("--variable", metavar="NAME", help="which matrix, if the file holds several")
    matrix.add_argument(
        "--time-axis", type=int, metavar="N", help="0 if time runs down the rows, 1 if along them"
    )


def open_scan(options: argparse.Namespace) -> Scan:
    """Read the scan that the options describe."""
    from ..io.files import blaming, one_recording

    recording = one_recording(options.scan, options.variable)
    with blaming(options.scan):
        stated = recording.stated.get("detectors")
        detectors = _detectors(options, recognise(stated) if stated else None)
        if options.sampling_rate is None and "sampling_rate" not in recording.stated:
            raise PatsrError("The file does not state its sampling rate. Give --sampling-rate, in MHz.")
        timing = given(options, "sampling_rate", "sound_speed", "time_offset")
        scan = recording.scan(options.time_axis, detectors=detectors, **timing)
        return calibrate(scan, radius=options.radius) if options.radius and detectors is None else scan


def _detectors(options: argparse.Namespace, stated: Geometry | None) -> Geometry | None:
    """Return the detectors that replace the file's, if any do."""
    if options.pitch:
        require_no_angles(options)
        return Line(options.pitch, options.count)
    changes = given(options, "radius", "count", "start", "span")
    if isinstance(stated, Ring):
        return replace(stated, **changes) if changes else None
    if options.radius and (stated is None or len(changes) > 1):
        return Ring(**changes)
    if stated is None:
        raise PatsrError(
            "The file does not state its detectors. Give --radius for a ring or --pitch for a line, in mm."
        )
    require_no_angles(options)
    return None


def grid_for(options: argparse.Namespace, source: Scan | Image, truth: Image | None) -> Grid:
    """Return the grid that the options ask for."""
    from ..reconstruction.field import default_grid

    size = given(options, "pixels", "width")
    if truth and not size:
        grid = truth.grid
    elif isinstance(source, Scan):
        grid = default_grid(source, **size)
    else:
        pixels = options.pixels or max(source.grid.shape)
        width = options.width or max(source.grid.shape) * source.grid.pixel_size
        grid = Grid((pixels, pixels), width / pixels, source.grid.center)
    return replace(grid, center=tuple(options.center)) if options.center else grid


def open_truth(options: argparse.Namespace) -> Image | None:
    """Check that the output can be written, and read the truth if there is one."""
    from ..io.files import PICTURES, TIFF, read_image, require_writable

    require_writable(options.output, TIFF + PICTURES, overwrite=options.overwrite)
    return read_image(options.truth) if options.truth else None


def deliver(options: argparse.Namespace, image: Image, truth: Image | None) -> None:
    """Store `image`, and print its grid and its scores."""
    from ..io.files import PICTURES, write

    if options.output.lower().endswith(PICTURES):
        from ..io.figure import save_figure

        save_figure(options.output, {"": image}, overwrite=options.overwrite)
    else:
        write(options.output, image, overwrite=options.overwrite)
    rows, columns = image.grid.shape
    print(f"{options.output}: {rows} × {columns} pixels of {errors.SPACING.spell(image.grid.pixel_size)}")
    if truth:
        from ..core.metrics import compare

        print(compare(image, truth))
