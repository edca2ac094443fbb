"""``patsr batch``: saved settings over folders of scans."""

import argparse
from pathlib import Path

from ..analysis.region_table import RegionOptions
from ..core.errors import PatsrError
from .console import progress_bar
from .flags import Arguments, add_overwrite, given, report_unused, typed
from .regions import add_regions


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    parser.add_argument(
        "settings", help="A batch or rig file (.json), or an image (.ome.tif) to do the same as"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="Scans, or folders to search")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FOLDER",
        help="For the images and summary.csv, and any maps and regions.csv",
    )
    parser.add_argument("--pattern", help="Of the names to take from folders, such as '*.mat'")
    parser.add_argument("--autofocus", action="store_true", help="Find each scan's own radius or sound speed")
    parser.add_argument("--truth", metavar="FILE", help="Score each image against this one (.ome.tif)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed cluster")
    add_overwrite(parser, "Replace images that were made from other settings or data")
    add_regions(parser)


def run(arguments: Arguments) -> None:
    """Run, and list the failures. The same command goes on from where a stopped one got to."""
    from ..io.pictures import read_image
    from ..pipeline.batch.run import run_batch
    from ..pipeline.batch.summary import latest_summary

    if all(Path(place).expanduser().is_file() for place in arguments.inputs):
        report_unused(typed(arguments, ["--pattern"]), "It picks from folders, and the inputs are files.")
    with progress_bar("Scans") as progress:
        rows = run_batch(
            arguments.settings,
            arguments.inputs,
            arguments.output,
            pattern=arguments.pattern,
            autofocus=arguments.autofocus,
            truth=None if arguments.truth is None else read_image(arguments.truth),
            regions=arguments.regions,
            **given(arguments, RegionOptions),
            overwrite=arguments.overwrite,
            scheduler=arguments.scheduler,
            progress=progress,
        )
    failed = [row for row in rows if row.get("error")]
    for row in failed:
        print(f"Failed {row['scan']}: {row['error']}")
    for row in rows:
        if row.get("doubts"):
            print(f"Doubtful {row['scan']}: {row['doubts']}")
    summary = latest_summary(Path(arguments.output).expanduser()).name
    print(f"{len(rows) - len(failed)} of {len(rows)} scans are done; see {summary} in {arguments.output}")
    if failed:
        raise PatsrError(f"{len(failed)} failed.")
