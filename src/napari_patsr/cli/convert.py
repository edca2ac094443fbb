"""Show what a scan's file holds, and store it as IPASC HDF5 or its rig as a rig file."""

import argparse

from .scans import add_source, open_scan


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("scan", help="a file or a folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="the scan, as IPASC HDF5 (.hdf5)")
    parser.add_argument("--save-rig", metavar="FILE", help="how it was taken (.json), to use as --rig later")
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")
    add_source(parser)


def run(options: argparse.Namespace) -> None:
    """Read, describe and store."""
    from ..io.rigs import rig_of
    from ..io.writing import write

    print(f"{options.scan}: {(scan := open_scan(options))}")
    if options.save_rig:
        write(options.save_rig, rig_of(scan), overwrite=options.overwrite)
    if options.output:
        write(options.output, scan, overwrite=options.overwrite)
