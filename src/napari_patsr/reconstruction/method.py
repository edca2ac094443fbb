"""What a reconstruction method is. A new one subclasses `Method`, and is listed in registry.py."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Generic, Self, TypeVar

from ..core.arrays import Array
from ..core.choices import Device
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.image import Image, Unit
from ..core.options import Option, Options
from ..core.planes import Index
from ..core.progress import Progress
from ..core.provenance import with_settings
from ..core.scan import Scan
from ..core.stacks import runs_of
from ..core.units import Range
from ..kernels.device import Backend, backend_for, home_of


@dataclass(frozen=True)
class MethodOptions(Options):
    """The options that every method has."""

    decibels: Annotated[
        float | None,
        Option(
            "Dynamic range",
            "Give the magnitude in dB under its peak, down to so many",
            Range(1, 200, "dB"),
            unset="linear",
            step=10,
        ),
    ] = None


OwnOptions = TypeVar("OwnOptions", bound=MethodOptions)


@dataclass(eq=False)
class Method(ABC, Generic[OwnOptions]):
    """The reconstruction of one scan onto one grid.

    Attributes
    ----------
    name, label
        What Python and the shell call it, and what the widget does.
    options_class
        Its keywords, from which its flags and its controls are made.
    needs_clean_scan
        Whether a raw scan is cleaned first. Otherwise it gets the signals as they are.
    needs_transducer
        Whether an unknown impulse response is estimated first.
    takes_medium
        Whether it takes its travel times from a scan's medium. If not, it refuses such a scan.
    is_quick
        Whether it is worth finishing while a slider moves on.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    options_class: ClassVar[type[MethodOptions]] = MethodOptions
    needs_clean_scan: ClassVar[bool] = False
    needs_transducer: ClassVar[bool] = False
    takes_medium: ClassVar[bool] = False
    is_quick: ClassVar[bool] = True

    scan: Scan
    grid: Grid
    options: OwnOptions
    device: Device

    def __post_init__(self) -> None:
        if self.scan.medium and not self.takes_medium:
            raise PatsrError(
                f'"{self.name}" needs one sound speed, and this scan has a medium. Use another method, or '
                "remove it with pat.calibrate(scan, medium=False)."
            )

    def settle(self, progress: Progress | None = None) -> None:
        """Keep in a field what the whole scan decides, so that its frames agree when taken one by one."""

    @property
    def joint_axis(self) -> int | None:
        """The leading axis whose frames must be reconstructed together, if one is."""
        return None

    def parts(self) -> Callable[[Index], Self]:
        """Return what gives the job for the frame at an index, and for those that go with it."""
        scans = runs_of(self.scan, self.joint_axis)
        return lambda index: replace(self, scan=scans(index))

    @property
    def is_quantitative(self) -> bool:
        """Whether it returns the source's own values from the 2D waves of ideal detectors."""
        return False

    @property
    def backend(self) -> Backend:
        """The device that does the work."""
        return backend_for(self.device)

    @abstractmethod
    def frames(self, progress: Progress | None) -> Array:
        """Return the images, ``(frame, row, column)``, on either device."""

    def image(self, progress: Progress | None) -> Image:
        """Do the job."""
        return self.image_of(self.frames(progress))

    def image_of(self, frames: Array) -> Image:
        """Return what `frames` gave as an image, with the scan's axes, device and record."""
        scan = self.scan
        data = home_of(scan.signals).take(frames).reshape(*scan.signals.shape[:-2], *self.grid.shape)
        in_pressure = self.is_quantitative and scan.waves == 2 and not scan.arbitrary_units
        unit: Unit = "pressure" if in_pressure else "arbitrary"
        image = Image(data, self.grid, axes=scan.axes, shots=scan.shots, unit=unit, medium=scan.medium)
        record = scan.settings.then(
            "reconstruct",
            grid=self.grid,
            method=self.name,
            **self.options.arguments(),
        )
        return with_settings(image, record)
