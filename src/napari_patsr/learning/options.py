"""The options of `train`."""

import os
from dataclasses import dataclass
from typing import Annotated

from ..core.options import Option, Options
from ..core.units import Range

MINUTES = Range(0.01, 1e6)


def as_text(value: object) -> object:
    """Return a path as the text that an option holds. Anything else is left for the option to judge."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@dataclass(frozen=True)
class TrainingOptions(Options):
    """The options of `train` that are plain values."""

    recipe: Annotated[
        str,
        Option("Recipe", '"fine-tune" adapts the default model; most others, such as dunet, start afresh'),
    ] = "fine-tune"
    masks: Annotated[
        str | None, Option("Masks", "A folder of pictures to simulate scans of", unset="none")
    ] = None
    credit: Annotated[str, Option("Credit", "For the masks or the pairs. It goes on the card.")] = ""
    minutes: Annotated[
        float | None,
        Option(
            "Minutes",
            "Train for this long, preparation included",
            MINUTES,
            noun="number of minutes",
            unset="no limit",
        ),
    ] = None
    rounds: Annotated[
        int | None,
        Option(
            "Rounds",
            "Each ends in a checkpoint",
            Range(1, 2**31 - 1),
            noun="number of rounds",
            unset="the recipe's",
        ),
    ] = None
    seed: Annotated[
        int | None,
        Option("Seed", "Fixes the examples and the start", Range(0, 2**31 - 1), unset="the recipe's"),
    ] = None
    part: Annotated[
        str | None, Option("Part", 'Train only the "classifier" or one family\'s specialist', unset="all")
    ] = None
