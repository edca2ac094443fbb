"""A network that iterates around the operator.

Each step shows it its last image, the change that would make it explain the data, how large that and
the noise are, the directions from which each pixel is heard, and its own last features. Every step has the
same weights. They are trained a step at a time on a pool of half-finished images, so no gradient passes
through the operator, and one network serves any number of steps.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import cycle

import numpy as np

from ...core.arrays import Floats, to_numpy
from ...core.geometry import Geometry
from ...core.grid import Grid
from ...core.progress import Progress, ignore
from ...reconstruction.iterative.priors import bright_level
from ...reconstruction.iterative.problem import InverseProblem
from ..networks.architecture import Architecture

Network = Callable[[list[Floats]], list[Floats]]

_MIRROR = np.array([1] * 8 + [-1], np.float32)  # what a mirror does to each feature


class Estimate:
    """The images of a misfit's frames, as they improve. A network sees them scaled to a level of about 1."""

    def __init__(self, misfit: InverseProblem, architecture: Architecture, copies: int = 1) -> None:
        self.misfit = misfit
        self.images = to_numpy(misfit.fidelity.zeros())
        rows, columns = (length // architecture.fold for length in misfit.grid.shape)
        self.memory = np.zeros((copies * len(self.images), rows, columns, architecture.widths[0]), np.float32)
        self.level = np.ones((len(self.images), 1, 1), np.float32)

    def features(self) -> Floats:
        """Return ``(frame, row, column, feature)``, and set the level."""
        misfit = self.misfit
        first, step = map(to_numpy, misfit.least_changes(misfit.backend.take(self.images)))
        self.level = bright_level(np.maximum(self.images + step, 0, dtype=float)).astype(np.float32)
        first = first / self.level
        step = step / self.level
        size = np.sqrt((step * step).mean(axis=(1, 2), keepdims=True)) + 1e-6
        planes = [self.images / self.level, 4 * step, first / (2 * size), (step - first) / size]
        planes += [np.log(size / 0.03) / 2, np.log10(np.clip(misfit.noise, 1e-6, 1)) / 2 + 2]
        return np.stack(
            np.broadcast_arrays(*planes, *_coverage(misfit.detectors, misfit.grid)), axis=-1, dtype=np.float32
        )

    def take(self, images: Floats, memory: Floats) -> None:
        """Keep a network's answer to the features."""
        self.images = images[..., 0] * self.level
        self.memory = memory


def iterate(
    misfit: InverseProblem,
    architecture: Architecture,
    network: Network,
    steps: int,
    progress: Progress = ignore,
) -> Floats:
    """Return the images after so many `steps`. Each step is averaged with that of the mirrored scene."""
    estimate = Estimate(misfit, architecture, copies=2)
    for step in range(steps):
        features = estimate.features()
        images, memory = network(
            [np.concatenate([features, features[:, :, ::-1] * _MIRROR]), estimate.memory]
        )
        direct, mirrored = np.split(images, 2)
        estimate.take((direct + mirrored[:, :, ::-1]) / 2, memory)
        progress((step + 1) / steps)
    return estimate.images * np.float32(misfit.unit)


def practise(
    examples: Sequence[tuple[InverseProblem, Floats]],
    architecture: Architecture,
    learn: Callable[[list[Floats], Floats], list[Floats]],
    *,
    batches: int,
    batch: int,
    most_steps: int,
    rng: np.random.Generator,
) -> None:
    """Teach so many `batches` of single steps. Each example stays in the pool for up to `most_steps`."""

    def lives() -> Iterator[Iterator[tuple[Estimate, Floats]]]:
        for i in cycle(rng.permutation(len(examples))):
            misfit, truth = examples[i]
            yield iter([(Estimate(misfit, architecture), truth)] * int(rng.integers(1, most_steps + 1)))

    def seat() -> Iterator[tuple[Estimate, Floats]]:
        for life in queue:
            yield from life

    queue = lives()
    pool = [seat() for _ in range(min(6 * batch, max(len(examples) // 4, batch)))]
    for _ in range(batches):
        chosen = [next(pool[i]) for i in rng.choice(len(pool), batch, replace=False)]
        features = np.concatenate([estimate.features() for estimate, _ in chosen])
        images, memory = learn(
            [features, np.concatenate([estimate.memory for estimate, _ in chosen])],
            np.array([truth / (estimate.level * estimate.misfit.unit) for estimate, truth in chosen]),
        )
        for i, (estimate, _) in enumerate(chosen):
            estimate.take(images[i : i + 1], memory[i : i + 1].copy())


@lru_cache(maxsize=32)
def _coverage(detectors: Geometry, grid: Grid) -> Floats:
    """Return the angle that the detectors subtend at each pixel, and its moments in cos 2θ and sin 2θ."""
    total = np.zeros((3, *grid.shape), np.float32)
    for (x, y), (along_x, along_y) in zip(detectors.positions, detectors.segments, strict=True):
        across = (grid.x - x).astype(np.float32)
        down = (grid.y[:, None] - y).astype(np.float32)
        square = across**2 + down**2 + np.float32((along_x**2 + along_y**2) / 16)
        angle = np.abs(across * np.float32(along_y) - down * np.float32(along_x)) / square
        total += angle, angle * (down**2 - across**2) / square, angle * 2 * across * down / square
    return np.asarray((total - np.array([1.5, 0.6, 0], np.float32)[:, None, None]) * np.float32(1.5))
