"""The interface of every model: the grid that it works on, and its prediction for a scan."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.choices import Device
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image, Unit
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.scan import Scan
from ...reconstruction.seen_region import seen_square
from ..networks.architecture import Architecture
from ..networks.inputs import Frames, NetworkInput
from ..store.cards import Card

# Judgements: a default field is a whole number of the shipped networks' strides, and never tiny.
_FIELD_MULTIPLE = 32
_FEWEST_PIXELS = 64
_MOST_PIXELS = 2048**2  # of a working grid: a judgement of what a laptop's memory holds


class FocusedScan(NamedTuple):
    """A clean scan as the model is `given` it, and the same signals `in_focus`, for the check."""

    given: Scan
    in_focus: Scan

    def map(self, change: Callable[[Scan], Scan]) -> "FocusedScan":
        """Apply a `change` to both, and only once where they are the same."""
        given = change(self.given)
        return FocusedScan(given, given if self.in_focus is self.given else change(self.in_focus))


class Plan(NamedTuple):
    """What is settled once for a stack: the working grid, and the share by which the sound speed is low."""

    grid: Grid
    speed_error: float = 0.0


class Prediction(NamedTuple):
    """A model's images, ``(frame, row, column)`` on its working grid.

    Attributes
    ----------
    unit
        None if they are yet to be scaled to the data.
    family, probability
        What a classifier took the object for.
    frames
        The whole scan, if the model has it transformed already, to spare the check that work.
    residuals
        Images of what they leave unexplained, if the model has the scan's operator.
    leaves_signal
        Whether those are known to hold more than the noise.
    """

    images: Floats
    unit: Unit | None = None
    family: str | None = None
    probability: float | None = None
    frames: Frames | None = None
    residuals: Floats | None = None
    leaves_signal: bool = False


@dataclass(frozen=True)
class StoredModel:
    """A stored model at work. List a new kind in registry.py.

    Attributes
    ----------
    network_inputs
        Those that this kind of model makes. They decide which kind runs a stored network.
    medium
        The tissue that it was trained in, if any.
    family
        For a classifier, the class of the object, once that is settled.
    """

    network_inputs: ClassVar[tuple[NetworkInput, ...]]

    folder: Path
    card: Card
    medium: Medium | None
    family: str | None = None

    @property
    def name(self) -> str:
        """What a report calls the model."""
        return self.folder.name

    @property
    def architecture(self) -> Architecture:
        """Of its network."""
        return self.card.recipe.architecture

    def needs_scan(self) -> PatsrError:
        """Return the refusal of an image in place of a scan."""
        return PatsrError(
            f"The model {self.name!r} needs the scan itself. "
            'For a back-projection from a ring, "unetc+dunet" does not.'
        )


class Model(StoredModel, ABC):
    """A model for some rigs, whose prediction is handed over as it is."""

    def incompatibility(self, scan: Scan) -> str | None:
        """Return why the model does not suit a clean `scan`, if it does not."""
        rig = self.card.recipe.rig
        return rig.incompatibility(scan) if rig else None

    def default_grid(self, scan: Scan) -> Grid:
        """Return the field that the model was trained on, or for many rigs' model all that `scan` sees."""
        rig = self.card.recipe.rig
        if rig and (trained := rig.detectors.line) and (line := scan.detectors.line):
            center = np.add(rig.grid.center, line.center) - trained.center
            return replace(rig.grid, center=tuple(center.round(12)))
        if rig and not rig.varied:
            return rig.grid
        seen = seen_square(scan)
        across = seen.shape[0] * seen.pixel_size / self.card.pixel_size
        pixels = max(round(across / _FIELD_MULTIPLE) * _FIELD_MULTIPLE, _FEWEST_PIXELS)
        return Grid((pixels, pixels), self.card.pixel_size, seen.center)

    def prepared(self, scan: FocusedScan, device: Device) -> FocusedScan:
        """Return a scan with whatever the model assumes of its acquisition."""
        return scan

    @abstractmethod
    def plan(self, scan: Scan, grid: Grid, device: Device, *, refocus: bool) -> Plan:
        """Settle how to work on a `prepared` scan, for an image on `grid`."""

    @abstractmethod
    def predict(self, scan: Scan, grid: Grid, device: Device, progress: Progress) -> Prediction:
        """Return the images of a `prepared` scan, on the `grid` of its plan."""

    def predict_from_image(self, image: Image, grid: Grid, device: Device) -> tuple[Prediction, Grid]:
        """Return the correction of a back-projection, and its working grid, which covers `grid`."""
        raise self.needs_scan()


def working_grid(rows: int, columns: int, pixel_size: float, center: tuple[float, float]) -> Grid:
    """Return a grid for a network to work on, or refuse one that is too large."""
    if rows * columns > _MOST_PIXELS:
        raise PatsrError(
            f"The field is too large: the model would need {rows:,} × {columns:,} of its own pixels. "
            "Ask for a smaller one."
        )
    return Grid((rows, columns), pixel_size, center)
