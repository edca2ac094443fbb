"""A stored model at work: the grid that it needs, and its answers."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, require_finite
from ...core.choices import Device
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.medium import Medium
from ...core.progress import Progress
from ...core.report import Report
from ...core.scan import Scan
from ...io.paths import PathLike
from ...kernels.device import Backend
from ...phantoms.random_objects import centred
from ...reconstruction.field_of_view import covering, default_grid, widened
from ...reconstruction.iterative.problem import InverseProblem
from ...reconstruction.iterative.working_grid import explains
from ...signals.spectrum import assumed_transducer
from ..networks.architecture import LIMITED_VIEWS, SIDE
from ..store.cards import Card, load_medium, model_card
from ..store.catalogue import find_model
from .runtime import predict
from .unrolled import iterate

_MOST_PIXELS = 2048**2


@dataclass(frozen=True)
class Model:
    """A model's name, folder and card, the tissue that it was trained in, and any class that is settled."""

    name: str
    folder: Path
    card: Card
    medium: Medium | None
    family: str | None = None

    @classmethod
    def named(cls, model: PathLike) -> "Model":
        """Find a model by its name or its folder."""
        folder = find_model(model)
        found = cls(folder.name, folder, model_card(folder), load_medium(folder))
        if found.view == "truth":
            raise PatsrError(f"The model {found.name!r} is an auxiliary autoencoder, and corrects nothing.")
        return found

    @property
    def view(self) -> str:
        """What the network is shown."""
        return self.card.recipe.architecture.view

    @property
    def limited(self) -> bool:
        """Whether this is a model for limited views."""
        return self.view in LIMITED_VIEWS

    def field(self, scan: Scan) -> Grid:
        """Return the field that the model was trained on, or for many rigs' model all that `scan` sees."""
        rig = self.card.recipe.rig
        seen = default_grid(scan)
        if rig and rig.detectors.line and scan.detectors.line:
            moved = np.add(rig.grid.center, scan.detectors.line.center) - rig.detectors.line.center
            return replace(rig.grid, center=tuple(moved.round(12)))
        if rig and not rig.varied:
            return rig.grid
        pixels = max(round(seen.shape[0] * seen.pixel_size / self.card.pixel_size / 32) * 32, 64)
        return Grid((pixels, pixels), self.card.pixel_size, seen.center)

    def grid_for(self, asked: Grid) -> Grid:
        """Return a grid of the network's own pixels that covers `asked`, and shares its centres if it can."""
        pixel_size = self.card.pixel_size
        architecture = self.card.recipe.architecture
        stride = max(architecture.stride, 64 if architecture.network == "unetc" else 32)
        needed = [math.ceil(length * asked.pixel_size / pixel_size - 1e-6) for length in asked.shape]
        rows, columns = _allowed(*(max(-(-length // stride) * stride, SIDE) for length in needed))
        y, x = (
            center + length % 2 * pixel_size / 2
            for center, length in zip(asked.center[::-1], needed, strict=True)
        )
        return Grid((rows, columns), pixel_size, (x, y))

    def limited_grid_for(self, asked: Grid, scan: Scan, device: Device) -> Grid:
        """Return the field, on the centres of `asked` if it can be, widened for any sources outside."""
        grid = self.field(scan)
        stride = self.card.recipe.architecture.stride
        size = grid.pixel_size
        shift = np.zeros(2)
        if math.isclose(asked.pixel_size, size, rel_tol=1e-6):
            shift = (np.subtract(asked.corner, grid.corner) / size + 0.5001) % 1 - 0.5001
            shift[0] = round(2 * shift[0]) / 2  # which keeps a line's operator a convolution
        grid = replace(grid, center=tuple((grid.center + shift * size).round(12)))
        if assumed_transducer(scan).center_frequency is not None:
            top = grid.y[0] if (scan.detectors.line is not None) else -math.inf
            grid = covering(grid, (asked.x[0], max(asked.y[0], top)), (asked.x[-1], asked.y[-1]))
        elif not explains(scan, grid, device):
            grid = widened(scan, grid, beyond=True)
        # Rows are added away from a line, and columns on both sides.
        down, across = (-length % stride for length in grid.shape)
        center = np.add(grid.center, np.multiply((across % 2, down), size / 2)).round(12)
        return Grid(_allowed(grid.shape[0] + down, grid.shape[1] + across), size, tuple(center))

    def answer(self, inputs: Floats, backend: Backend, *, mirror: bool = False) -> tuple[Floats, Report]:
        """Return the network's images, averaged with those of the `mirror` images if asked.

        One specialist serves a whole stack.
        """
        folder = self.folder
        report = Report("unchecked", self.name)
        if self.card.recipe.architecture.network == "unetc":
            chances = predict(folder, backend, [centred(inputs, (1, 2))])[0].mean(axis=0)
            families = self.card.recipe.families
            family = self.family or families[int(chances.argmax())]
            folder = find_model(folder / family)
            report = replace(report, family=family, probability=float(chances[families.index(family)]))
        shown = np.concatenate([inputs, inputs[:, :, ::-1]]) if mirror else inputs
        answers = predict(folder, backend, [shown])[0][..., 0]
        if mirror:
            answers = (answers[: len(inputs)] + answers[len(inputs) :, :, ::-1]) / 2
        require_finite("model's answer", answers)
        return answers, report

    def iterate(self, misfit: InverseProblem, progress: Progress) -> Floats:
        """Return a recurrent network's images."""
        recipe = self.card.recipe
        network = partial(predict, self.folder, misfit.backend)
        answers = iterate(misfit, recipe.architecture, network, recipe.steps, progress)
        require_finite("model's answer", answers)
        return answers


def _allowed(rows: int, columns: int) -> tuple[int, int]:
    if rows * columns > _MOST_PIXELS:
        raise PatsrError(
            f"The field is too large: the model would need {rows:,} × {columns:,} of its own "
            "pixels. Ask for a smaller one."
        )
    return rows, columns
