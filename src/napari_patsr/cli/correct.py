"""Correct a scan, or a back-projected image, with a trained network."""

import argparse

from .options import add_running, given, progress_bar
from .scans import add_scan, deliver, grid_for, open_scan, open_truth


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_scan(parser)
    parser.add_argument(
        "--model", help="focused, unetc+dunet, dunet, recurrent, dudounet, one you trained, or a folder"
    )
    parser.add_argument(
        "--no-refocus", action="store_false", dest="refocus", help="keep the stated radius and sound speed"
    )
    parser.add_argument(
        "--no-check",
        action="store_false",
        dest="check",
        help="give the answer even if it contradicts the data",
    )
    add_running(parser)


def run(options: argparse.Namespace) -> None:
    """Read, correct and store."""
    from ..io.pictures import read_image
    from ..io.reading import is_image
    from ..pipeline.correction import correct

    truth = open_truth(options)
    source = read_image(options.scan) if is_image(options.scan) else open_scan(options)
    grid = grid_for(options, source, truth) if truth or given(options, "pixels", "width", "center") else None
    with progress_bar("Correcting") as progress:
        image = correct(
            source, grid=grid, **given(options, "model", "refocus", "check", "device"), progress=progress
        )
    print(image.report)
    deliver(options, image, truth)
