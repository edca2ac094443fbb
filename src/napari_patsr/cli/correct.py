"""``patsr correct``: a trained network on a scan or an image."""

import argparse

from ..core.errors import PatsrError
from ..core.image import Image
from ..core.options import options_of
from ..core.scan import Scan
from ..core.stacks import residual_of
from ..core.steps import Step
from ..io.paths import TIFF
from ..io.pictures import read_image
from ..io.reading import is_image
from ..io.writing import write
from ..pipeline.correction import CorrectionOptions
from ..pipeline.steps import call_step
from ..reconstruction.field_of_view import GridOptions
from .console import progress_bar
from .files import add_imaging, open_truth, store_and_score
from .flags import Arguments, add_flags, flag_of, given, refuse, report_unused, typed
from .scans import SOURCE_FLAGS, add_source, open_scan


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's flags."""
    add_imaging(parser)
    parser.add_argument(
        "--residual", metavar="FILE", help="Store the image of what the result leaves unexplained (.ome.tif)"
    )
    add_flags(parser.add_argument_group("correction"), CorrectionOptions)
    add_source(parser)


def run(arguments: Arguments) -> None:
    """Read, correct and store."""
    truth = open_truth(arguments, residual=TIFF)
    source = _open_source(arguments)
    layout = given(arguments, GridOptions)
    grid = GridOptions(**layout).grid_for(source, truth) if truth or layout else None
    step = Step("correct", {"grid": grid, **given(arguments, CorrectionOptions)})
    with progress_bar("Correcting") as progress:
        image = call_step(step, source, device=arguments.device, progress=progress)
    print(image.report)
    store_and_score(arguments, image, truth)
    if arguments.residual is not None:
        _store_residual(arguments, image)


def _store_residual(arguments: Arguments, image: Image) -> None:
    if (residual := residual_of(image)) is None:
        raise PatsrError(
            f"The image is stored, but {arguments.residual} is not: only a result that was fitted to the "
            "data has a residual."
        )
    write(arguments.residual, residual, overwrite=arguments.overwrite)
    print(f"{arguments.residual}: what the image leaves unexplained")


def _open_source(arguments: Arguments) -> Scan | Image:
    if not is_image(arguments.scan):
        return open_scan(arguments)
    refuse(arguments, SOURCE_FLAGS, "The file is an image, which has no rig. Correct its scan instead.")
    refuse(arguments, ["--residual"], "The file is an image, which has no signals to explain.")
    for_scans = [flag_of(options_of(CorrectionOptions)[name]) for name in ("refocus", "check")]
    report_unused(typed(arguments, for_scans), "An image is neither refocused nor checked.")
    return read_image(arguments.scan)
