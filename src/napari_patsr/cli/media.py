"""The options that describe tissue."""

import argparse
from typing import Any

from ..core import units
from ..core.errors import PatsrError
from ..core.medium import TISSUES, Medium
from .options import add_quantity, given

_MAPS = {"speed_map": "sound_speed", "density_map": "density", "absorption_map": "absorption"}


def add_medium(parser: argparse.ArgumentParser) -> None:
    """Add the maps, or the labels with their tissues."""
    group = parser.add_argument_group(
        "tissue", "Maps are .npy or TIFF files; labels may be any grey picture."
    )
    for name, unit in zip(_MAPS, ("m/s", "kg/m³", "dB/(MHz^y cm)"), strict=True):
        group.add_argument(f"--{name.replace('_', '-')}", metavar="FILE", help=f"in {unit}")
    group.add_argument("--labels", metavar="FILE", help="a picture of labels, instead of maps")
    group.add_argument("--tissues", nargs="+", default=(), metavar="LABEL=NAME", help=", ".join(TISSUES))
    group.add_argument("--absorption-power", type=float, metavar="Y", help="default 1.5, or 1 with labels")
    add_quantity(group, "--map-pixel-size", units.SPACING, "of files that do not state it; they are centred")


def open_medium(options: argparse.Namespace) -> Medium | None:
    """Read the medium that the options describe, if they describe one."""
    from ..io.pictures import read_image

    files = given(options, *_MAPS, "labels")
    power = given(options, "absorption_power")
    if not files:
        if options.tissues or power or options.map_pixel_size:
            raise PatsrError("Tissue needs --labels or a map, such as --speed-map.")
        return None
    images: dict[str, Any] = {
        name: read_image(file, options.map_pixel_size, labels=name == "labels")
        for name, file in files.items()
    }
    if "labels" not in images:
        return Medium.from_maps(**({_MAPS[name]: image for name, image in images.items()} | power))
    if len(images) > 1:
        raise PatsrError("Give labels or maps, not both.")
    tissues: dict[int, Any] = {}
    for pair in options.tissues:
        label, _, name = pair.partition("=")
        if not label.isdecimal():
            raise PatsrError(f"{pair!r} gives no label a tissue. Write it as 1=fat.")
        tissues[int(label)] = name
    return Medium.from_labels(images["labels"], tissues, **power)
