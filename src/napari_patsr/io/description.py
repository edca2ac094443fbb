"""What a user or a rig file says about a file: how to open it, and how it was recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np

from ..core.acquisition import AcquisitionFields, stated_in, with_own_phase
from ..core.channels import check_channels, parse_channels
from ..core.errors import PatsrError
from ..core.options import Option
from ..core.stated_axes import AxisOptions
from ..core.units import Range
from .formats.raw import MOST_BYTES, parse_shape


@dataclass(frozen=True)
class ReadOptions(AxisOptions):
    """The options of `read` that are no part of the acquisition."""

    variable: Annotated[
        str | None, Option("Variable", "Which matrix of a file, or which trace of each file in a folder")
    ] = None
    time_axis: Annotated[
        int | None, Option("Time axis", "0 if time runs down the rows, 1 if along them", Range(-32, 31))
    ] = None
    leave_out: Annotated[
        tuple[int, ...] | None,
        Option(
            "Leave out",
            "Dead channels, counted from 0, such as 3, 17, 40-43",
            unset="none",
            parse=parse_channels,
        ),
    ] = None
    file_response: Annotated[
        bool | None,
        Option(
            "File's response",
            "Use the transducer that the file states, such as a scanner's impulse response",
            labels={True: "use", False: "ignore"},
        ),
    ] = None
    dtype: Annotated[
        str | None, Option("Type", "Read raw binary of this type, such as int16", unset="not raw binary")
    ] = None
    shape: Annotated[
        tuple[int, ...] | None,
        Option(
            "Shape",
            "Of raw binary, fastest axis last, such as 128x2048; one length may be -1",
            parse=parse_shape,
        ),
    ] = None
    header: Annotated[
        int | None,
        Option(
            "Header",
            "Bytes to skip in raw binary",
            Range(0, MOST_BYTES),
            noun="header's length",
            unset="none",
        ),
    ] = None
    padding: Annotated[
        int | None,
        Option(
            "Padding",
            "Bytes to skip at the end of raw binary",
            Range(0, MOST_BYTES),
            noun="padding's length",
            unset="automatic",
        ),
    ] = None


@dataclass(frozen=True)
class Description:
    """The arguments of `read`: what is stated of the acquisition, in place of the file's, and the rest."""

    stated: AcquisitionFields = field(default_factory=AcquisitionFields)
    options: ReadOptions = ReadOptions()

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Return the description among a call's or a command's arguments."""
        plain = dict(arguments)
        if plain.get("leave_out") is not None:
            plain["leave_out"] = check_channels(plain["leave_out"])
        if not isinstance(plain.get("dtype"), str | None):
            plain["dtype"] = np.dtype(plain["dtype"]).str
        return cls(stated_in(arguments), ReadOptions.among(plain))

    @property
    def lists_working_positions(self) -> bool:
        """Whether the positions may be of the working channels alone, as in a rig file of version 1 or 2."""
        detectors = self.stated.get("detectors")
        if detectors is None or detectors.dead:
            return False
        return bool(self.options.leave_out) and detectors.is_listed

    def overridden(self, given: "Description") -> "Description":
        """Return this rig's description with what is `given` in its place."""
        stated = self.stated.copy()
        dead = given.options.leave_out
        detectors = stated.get("detectors")
        if detectors and "detectors" not in given.stated and dead not in (None, self.options.leave_out):
            if self.lists_working_positions:
                raise PatsrError(
                    "This rig's positions go with its own dead channels. "
                    "To leave out others, give the detectors too."
                )
            stated["detectors"] = detectors.with_dead(())
        options = {name: value for name, value in vars(given.options).items() if value is not None}
        return Description(stated | with_own_phase(given.stated), replace(self.options, **options))
