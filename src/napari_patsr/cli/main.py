"""The entry point of ``patsr``."""

import argparse
import sys
from collections.abc import Sequence

from ..core.errors import PatsrError
from . import batch, convert, correct, demo, reconstruct, simulate, train


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="patsr", description="2D photoacoustic tomography. Lengths are in mm."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (demo, simulate, convert, reconstruct, correct, train, batch):
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.describe(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except PatsrError as error:
        print(f"patsr: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
