"""An image and the grid that it lies on."""

from dataclasses import KW_ONLY, dataclass, field

from .arrays import Array, as_planes
from .axes import Axis, name_axes
from .errors import PatsrError, check_type
from .grid import Grid
from .provenance import Settings
from .report import Report


@dataclass(frozen=True, eq=False)
class Image:
    """Initial pressure on a grid.

    Parameters
    ----------
    data
        Of shape ``(..., row = y, column = x)``.
    grid
        Where the pixels lie.
    axes
        Names and values of the leading axes.
    arbitrary_units
        Whether the values are known only up to a gain, which `compare` then fits.
    report
        What `correct` says of its result.

    Attributes
    ----------
    settings
        How the image was made.
    """

    data: Array = field(repr=False)
    grid: Grid
    _: KW_ONLY
    axes: tuple[Axis, ...] = ()
    arbitrary_units: bool = False
    report: Report | None = None
    settings: Settings = field(default_factory=Settings, init=False, repr=False)

    def __post_init__(self) -> None:
        check_type("grid", self.grid, Grid)
        data = as_planes("image", self.data, "(..., rows, columns)")
        if tuple(data.shape[-2:]) != self.grid.shape:
            raise PatsrError(
                f"The image's shape {data.shape} does not end in its grid's, {self.grid.shape}. "
                "Both are (rows, columns); make a colour image grey first."
            )
        object.__setattr__(self, "data", data)
        object.__setattr__(self, "axes", name_axes(self.axes, data.shape[:-2]))

    @property
    def in_decibels(self) -> bool:
        """Whether the values are decibels under the peak."""
        return any("decibels" in step.arguments for step in self.settings.steps[-1:])
