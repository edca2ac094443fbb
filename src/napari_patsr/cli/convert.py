"""``patsr convert``: describing a scan's file, and storing the scan or its rig."""

import argparse

from ..io.paths import HDF5
from ..io.rigs import rig_of
from .files import require_outputs
from .flags import Arguments, add_overwrite
from .scans import add_source, open_scan


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    parser.add_argument("scan", help="A file or a folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="The scan, as IPASC HDF5 (.hdf5)")
    parser.add_argument("--save-rig", metavar="FILE", help="How it was taken (.json), to use as --rig later")
    add_overwrite(parser)
    add_source(parser)


def run(arguments: Arguments) -> None:
    """Read, describe and store."""
    from ..io.writing import write

    require_outputs(arguments, {"output": HDF5, "save_rig": (".json",)})
    scan = open_scan(arguments)
    print(f"{arguments.scan}: {scan}")
    if arguments.save_rig:
        write(arguments.save_rig, rig_of(scan), overwrite=arguments.overwrite)
    if arguments.output:
        write(arguments.output, scan, overwrite=arguments.overwrite)
