"""The pictures that the commands read, and the files that they write."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ..core.errors import PatsrError
from ..core.image import Image
from ..core.options import Option, Options
from ..core.units import SPACING
from ..io.paths import PICTURES, TIFF, require_writable
from .flags import Arguments, add_device, add_flags, add_overwrite, refuse, report_unused


@dataclass(frozen=True)
class PictureOptions(Options):
    """What a plain picture does not say."""

    pixel_size: Annotated[
        float | None, Option("Pixel size", "Of image files that do not state it", SPACING, unset="the file's")
    ] = None


def add_imaging(parser: argparse.ArgumentParser) -> None:
    """Add the scan's file, the outputs and the grid."""
    from ..reconstruction.field_of_view import GridOptions

    parser.add_argument("scan", help="A file or a folder")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help=f"The image (.ome.tif), or a figure of it ({', '.join(PICTURES)})",
    )
    parser.add_argument(
        "--truth", metavar="FILE", help="Score against this image (.ome.tif), and take its grid"
    )
    parser.add_argument("--scores", metavar="FILE", help="Store the scores against --truth (.csv)")
    add_overwrite(parser)
    add_device(parser)
    add_flags(parser.add_argument_group("grid", "By default, a field that frames the object."), GridOptions)


def require_outputs(arguments: Arguments, outputs: Mapping[str, tuple[str, ...]]) -> None:
    """Refuse files that could not be written, before any work. `outputs` has each argument's suffixes."""
    files = [
        require_writable(path, suffixes, overwrite=arguments.overwrite)
        for name, suffixes in outputs.items()
        if (path := getattr(arguments, name)) is not None
    ]
    if twice := [file for file in files if files.count(file) > 1]:
        raise PatsrError(f"{twice[0].name} is named for two outputs. Give each its own file.")
    if arguments.overwrite and not files:
        report_unused(["--overwrite"], "No output file is named.")


def open_truth(arguments: Arguments, **more: tuple[str, ...]) -> Image | None:
    """Check the outputs of `add_imaging` and any `more`, and read the truth if there is one."""
    from ..io.pictures import read_image

    require_outputs(arguments, {"output": TIFF + PICTURES, "scores": (".csv",), **more})
    if arguments.truth is None:
        refuse(arguments, ["--scores"], "It needs a --truth to score against.")
        return None
    return read_image(arguments.truth)


def open_pictures(
    files: Sequence[str], pixel_size: float | None, flag: str, *, labels: bool = False
) -> list[Image]:
    """Read images. The `pixel_size`, which was typed as `flag`, is for those that do not state theirs."""
    from ..io.pictures import read_image

    images = [read_image(file, pixel_size, labels=labels) for file in files]
    if pixel_size and all(image.grid.pixel_size != pixel_size for image in images):
        report_unused([flag], f"The file states its pixel size, {SPACING.spell(images[0].grid.pixel_size)}.")
    return images


def store_and_score(arguments: Arguments, image: Image, truth: Image | None) -> None:
    """Store `image`, and print its grid and its scores."""
    from ..analysis.scores import compare
    from ..io.writing import write

    write(arguments.output, image, overwrite=arguments.overwrite)
    rows, columns = image.grid.shape
    print(f"{arguments.output}: {rows} × {columns} pixels of {SPACING.spell(image.grid.pixel_size)}")
    if truth:
        scores = compare(image, truth)
        print(scores)
        if arguments.scores:
            write(arguments.scores, {Path(arguments.output).name: scores}, overwrite=arguments.overwrite)
