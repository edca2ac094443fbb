"""Run saved settings over folders of scans."""

import argparse

from ..core.errors import PatsrError
from .options import given, progress_bar


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "settings", help="a batch or rig file (.json), or an image (.ome.tif) to do the same as"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="scans, or folders to search")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FOLDER", help="for the images and summary.csv"
    )
    parser.add_argument("--pattern", help="of the names to take from folders, such as '*.mat'")
    parser.add_argument("--autofocus", action="store_true", help="find each scan's own radius")
    parser.add_argument("--truth", metavar="FILE", help="score each image against this one (.ome.tif)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this dask.distributed cluster")
    parser.add_argument("--overwrite", action="store_true", help="replace images made from other settings")


def run(options: argparse.Namespace) -> None:
    """Run, and list the failures. The same command goes on from where a stopped one got to."""
    from ..io.pictures import read_image
    from ..io.reading import is_image
    from ..pipeline.batch import SUMMARY, run_batch

    settings = read_image(options.settings).settings if is_image(options.settings) else options.settings
    truth = read_image(options.truth) if options.truth else None
    with progress_bar("Scans") as progress:
        more = given(options, "pattern", "autofocus", "scheduler", "overwrite")
        rows = run_batch(settings, options.inputs, options.output, truth=truth, **more, progress=progress)
    failed = [row for row in rows if row.get("error")]
    for row in failed:
        print(f"Failed {row['scan']}: {row['error']}")
    print(f"{len(rows) - len(failed)} of {len(rows)} scans are done; see {SUMMARY} in {options.output}")
    if failed:
        raise PatsrError(f"{len(failed)} failed.")
