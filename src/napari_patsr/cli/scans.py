"""The options with which a command opens a scan and lays out its image."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..calibration.manual import calibrate
from ..core import units
from ..core.acquisition import stated_in
from ..core.channels import parse_channels
from ..core.detectors import Line, Ring
from ..core.errors import PatsrError
from ..core.geometry import Geometry, recognise
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import Scan
from ..core.units import WATER, water_speed
from ..io.description import Description
from ..io.rigs import description_in
from .options import add_quantity, add_rig, given, require_no_angles


def add_scan(parser: argparse.ArgumentParser) -> None:
    """Add the scan's file, its rig, and the outputs."""
    parser.add_argument("scan", help="a file or a folder")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="the image (.ome.tif), or a figure of it (.png, .svg, .pdf)",
    )
    parser.add_argument(
        "--truth", metavar="FILE", help="score against this image (.ome.tif), and take its grid"
    )
    parser.add_argument("--scores", metavar="FILE", help="store the scores against --truth (.csv)")
    add_source(parser)
    grid = parser.add_argument_group("grid", "By default, the region that the detectors see.")
    grid.add_argument("--pixels", type=int, metavar="N", help="along each side")
    add_quantity(grid, "--width", units.FIELD, "width of the image")
    add_quantity(grid, "--center", units.POSITION, "its centre", nargs=2, metavar=("X_mm", "Y_mm"))


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add what `open_scan` needs besides the file."""
    note = "A bare matrix needs --rig, or --sampling-rate and its layout. These override what a file says."
    group, shape = add_rig(parser, note)
    group.add_argument("--rig", metavar="FILE", help="a rig file; the other options override it")
    shape.add_argument("--radius-samples", type=float, metavar="N", help="the radius, in samples of travel")
    shape.add_argument("--positions", metavar="FILE", help="a list of the detectors' x, y and perhaps z")
    group.add_argument("--positions-unit", choices=("m", "cm", "mm", "µm"), default="m", help="(default m)")
    add_quantity(group, "--water-temperature", units.TEMPERATURE, "gives the sound speed", metavar="CELSIUS")
    group.add_argument(
        "--leave-out", metavar="LIST", help="dead channels, counted from 0, such as 3,17,40-43"
    )
    matrix = parser.add_argument_group("bare matrices")
    matrix.add_argument("--variable", metavar="NAME", help="which matrix, if the file holds several")
    matrix.add_argument(
        "--time-axis", type=int, metavar="N", help="0 if time runs down the rows, 1 if along them"
    )
    matrix.add_argument("--dtype", metavar="TYPE", help="read raw binary of this type, such as int16")
    matrix.add_argument(
        "--shape", help="of raw binary, fastest axis last, such as 128x2048; one length may be -1"
    )
    matrix.add_argument("--header", type=int, metavar="BYTES", help="to skip in raw binary")


def open_scan(options: argparse.Namespace) -> Scan:
    """Read the scan that the options describe."""
    from ..io.formats.raw import parse_shape
    from ..io.paths import file_errors
    from ..io.positions import read_positions
    from ..io.reading import one_recording

    if options.water_temperature is not None and options.sound_speed:
        raise PatsrError("Give the sound speed or the water's temperature, not both.")
    rig = given(
        options, "variable", "time_axis", "dtype", "header", "sampling_rate", "sound_speed", "time_offset"
    )
    for name, value, convert in (
        ("shape", options.shape, parse_shape),
        ("leave_out", options.leave_out, parse_channels),
        ("sound_speed", options.water_temperature, water_speed),
        ("detectors", options.positions, partial(read_positions, unit=options.positions_unit)),
    ):
        rig |= {} if value is None else {name: convert(value)}
    described = Description.among(rig)
    described = description_in(options.rig).overridden(described) if options.rig else described
    rig = dict(described.stated)
    recording = one_recording(options.scan, described.options)
    with file_errors(options.scan):
        known: dict[str, Any] = {"sound_speed": WATER, **recording.stated, **rig}
        if "sampling_rate" not in known:
            layout = "detectors" in known or given(options, "radius", "radius_samples", "pitch")
            also = "" if layout else ", and --radius for a ring or --pitch for a line, in mm"
            raise PatsrError(
                f"The file does not state its sampling rate. Give --sampling-rate, in MHz{also}."
            )
        if options.radius_samples:  # counted from the laser shot
            options.radius = options.radius_samples * known["sound_speed"] / known["sampling_rate"]
        detectors = _detectors(options, recognise(known["detectors"]) if "detectors" in known else None)
        rig |= {"detectors": detectors} if detectors else {}
        scan = recording.scan(replace(described, stated=stated_in(rig)))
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
    from ..reconstruction.field_of_view import default_grid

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
    from ..io.paths import PICTURES, TIFF, require_writable
    from ..io.pictures import read_image

    require_writable(options.output, TIFF + PICTURES, overwrite=options.overwrite)
    if options.scores:
        if not options.truth:
            raise PatsrError("--scores needs a --truth to score against.")
        require_writable(options.scores, (".csv",), overwrite=options.overwrite)
    return read_image(options.truth) if options.truth else None


def deliver(options: argparse.Namespace, image: Image, truth: Image | None) -> None:
    """Store `image`, and print its grid and its scores."""
    from ..io.writing import write

    write(options.output, image, overwrite=options.overwrite)
    rows, columns = image.grid.shape
    print(f"{options.output}: {rows} × {columns} pixels of {units.SPACING.spell(image.grid.pixel_size)}")
    if truth:
        from ..analysis.scores import compare

        print(scores := compare(image, truth))
        if options.scores:
            write(options.scores, {Path(options.output).name: scores}, overwrite=options.overwrite)
