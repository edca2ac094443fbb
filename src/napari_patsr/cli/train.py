"""Train a model, for your own rig if you give a scan."""

import argparse
from typing import TYPE_CHECKING

from ..core import units
from ..core.errors import PatsrError
from .media import add_medium, open_medium
from .options import add_quantity, given
from .scans import add_source, open_scan

if TYPE_CHECKING:
    from ..learning.training.update import Update


def describe(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "name", help="a plain name, to use as `--model NAME` later, or a folder such as ./model"
    )
    parser.add_argument(
        "--recipe",
        default="fine-tune",
        help="fine-tune (default), focused, dunet, unetc+dunet, recurrent, dudounet, ...",
    )
    parser.add_argument("--scan", metavar="FILE", help="take geometry, sampling and band from this scan")
    parser.add_argument("--masks", metavar="FOLDER", help="simulate scans of these pictures")
    parser.add_argument("--credit", metavar="TEXT", help="for the masks or pairs; it goes on the card")
    parser.add_argument(
        "--pairs",
        nargs=2,
        action="append",
        metavar=("IMAGE", "TRUTH"),
        help="train on these images; may be repeated",
    )
    add_quantity(parser, "--pixel-size", units.SPACING, "of pairs whose files do not state it")
    parser.add_argument("--rounds", type=int, metavar="N", help="each ends in a checkpoint")
    parser.add_argument("--minutes", type=float, metavar="N", help="train for about this long")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument("--part", help='train only the "classifier" or one family\'s specialist')
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="simulate on this dask.distributed cluster")
    add_source(parser)
    add_medium(parser)


def run(options: argparse.Namespace) -> None:
    """Train, with a line for each round."""
    from tqdm import tqdm

    from ..io.pictures import read_image
    from ..learning.training.train import train

    scan = open_scan(options) if options.scan else None
    pairs = options.pairs and [
        tuple(read_image(file, options.pixel_size) for file in pair) for pair in options.pairs
    ]
    printed = None
    with tqdm(total=1.0, leave=False, disable=None, bar_format="{l_bar}{bar}|{postfix}") as bar:

        def report(update: "Update") -> None:
            nonlocal printed
            bar.set_postfix_str(str(update), refresh=False)
            bar.update(update.done - bar.n)
            if update.losses and printed != (printed := (update.part, len(update.losses))):
                bar.write("{}: loss {:.4g}, validation {:.4g}".format(update, *update.losses[-1]))

        try:
            more = given(options, "masks", "credit", "rounds", "minutes", "seed", "part", "scheduler")
            folder = train(
                options.name,
                options.recipe,
                scan=scan,
                pairs=pairs,
                medium=open_medium(options),
                **more,
                resume=options.resume,
                progress=report,
            )
        except KeyboardInterrupt as stop:
            raise PatsrError(
                "Stopped. The same command with --resume goes on from the last checkpoint."
            ) from stop
    print(f"The model is in {folder}")
