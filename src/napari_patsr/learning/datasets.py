"""Training examples, from the simulator or from pairs of images."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ..core.arrays import Array, Floats
from ..core.detectors import Line, Ring
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import Scan, calibrate
from ..kernels.device import Backend, backend_for
from ..physics.phantoms import Family, phantom
from ..physics.simulation import simulate
from ..reconstruction.artefacts import without_offset
from ..reconstruction.filters import apply_gain, band_gain, padded_frequencies, turn
from ..reconstruction.symmetry import MOVES, Move, symmetry_of
from .objects import MASKS, Maker, masks_in, patch_of, random_object
from .recipes import Recipe
from .rigs import Rig
from .views import Spectra, unit_peak, view

# The first number of each seed keeps these streams apart from each other and from `phantom`'s.
_TRAINING, _VALIDATION = 2**60, 2**61


class Examples(NamedTuple):
    """Inputs and truths, both ``(example, row, column, channel)``, and each one's index in the families."""

    inputs: Floats
    truths: Floats
    classes: Floats


class Source:
    """Makes a recipe's examples. The same seed and round give the same ones.

    Parameters
    ----------
    masks
        The folder for the family "masks".
    pairs
        ``(pair, 2, row, column)``: inputs and truths, for a recipe with no rig.
    """

    def __init__(self, recipe: Recipe, masks: str | None = None, pairs: Floats | None = None) -> None:
        self._recipe, self._pairs = recipe, pairs
        self._masks = masks_in(masks) if masks else None
        self._backend = backend_for("auto")
        self._fixed: Examples | None = None
        self.abandoned = threading.Event()

    def training(self, round_: int) -> Examples:
        """Return the examples of a round."""
        if not self._recipe.fixed:
            return self._make(_TRAINING, round_, self._recipe.examples)
        self._fixed = self._fixed or self._make(_TRAINING, 0, self._recipe.examples)
        return self._fixed

    def validation(self) -> Examples:
        """Return examples that are never trained on."""
        return self._make(_VALIDATION, 0, max(self._recipe.examples // 9, 2 * self._recipe.batch))

    def batches(self, examples: Examples, round_: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield a round's shuffled batches of inputs and targets."""
        recipe, moves = self._recipe, self._moves()
        rng = np.random.default_rng([_TRAINING, recipe.seed, round_, 2**31])
        for turn_ in range(recipe.passes):
            order = rng.permutation(len(examples.inputs))
            for i in range(len(order) // recipe.batch):
                chosen, move = (
                    order[i * recipe.batch : (i + 1) * recipe.batch],
                    moves[(turn_ + i) % len(moves)],
                )
                targets = self.targets(examples)[chosen]
                yield (
                    _moved(examples.inputs[chosen], move),
                    targets if targets.ndim == 1 else _moved(targets, move),
                )

    def targets(self, examples: Examples) -> Floats:
        """Return what the network should answer."""
        return examples.classes if self._recipe.architecture.network == "unetc" else examples.truths

    def _moves(self) -> tuple[Move, ...]:
        """Return the flips and turns that make an example into another of the same rig."""
        rig = self._recipe.rig
        if rig is None or self._recipe.fixed:
            return MOVES[:1]
        if isinstance(rig.detectors, Ring) and abs(rig.detectors.span) == 360:
            return MOVES
        if isinstance(rig.detectors, Line):
            return MOVES[0], Move(False, -1, 1)
        symmetry = symmetry_of(rig.detectors, rig.grid)
        return symmetry.moves if symmetry else MOVES[:1]

    def _make(self, stream: int, round_: int, count: int) -> Examples:
        recipe = self._recipe
        # A group shares a rig and a radius, and so the work on distances. The paper has a radius each.
        size = 1 if recipe.fixed else 8 if count < 1024 else 32

        def group(first: int) -> Examples:
            if self.abandoned.is_set():
                raise InterruptedError
            rng = np.random.default_rng([stream, recipe.seed, round_, first])
            classes = np.arange(first, min(first + size, count), dtype=np.int32) % len(recipe.families)
            if recipe.rig is None:
                return self._cut(stream, classes, rng)
            truths = np.array([self._maker(recipe.families[i], stream)(rng) for i in classes], np.float32)
            inputs = _imaged(truths, recipe.rig.draw(rng), recipe.architecture.view, rng, self._backend)
            return Examples(inputs, truths[..., None], classes)

        with ThreadPoolExecutor(1 if self._backend.xp is np else 3) as pool:
            return Examples(*map(np.concatenate, zip(*pool.map(group, range(0, count, size)), strict=True)))

    def _maker(self, family: str, stream: int) -> Maker:
        if family == MASKS and self._masks:
            return self._masks[stream == _VALIDATION]
        return (
            (lambda _: phantom(cast(Family, family)).data)
            if self._recipe.fixed
            else partial(random_object, family)
        )

    def _cut(self, stream: int, classes: Floats, rng: np.random.Generator) -> Examples:
        """Cut patches from the pairs, of which every tenth is kept for validation."""
        assert self._pairs is not None
        allowed = [i for i in range(len(self._pairs)) if (i % 10 == 0) == (stream == _VALIDATION)]
        patches = unit_peak(
            np.array([patch_of(list(self._pairs[i]), rng) for i in rng.choice(allowed, len(classes))])
        )
        return Examples(patches[:, 0, ..., None], patches[:, 1, ..., None], classes)


def _imaged(truths: Floats, rig: Rig, kind: str, rng: np.random.Generator, backend: Backend) -> Floats:
    """Scan `truths` on `rig`, spoil the scans as a real rig would, and return a view of them."""
    xp = backend.xp
    scan = simulate(Image(backend.take(truths), rig.grid), **rig.arguments())
    signals, levels = scan.signals, 10 ** (-rng.uniform(*rig.snr, (len(truths), 1, 1)) / 20)
    noise = xp.random.default_rng(int(rng.integers(2**31))).standard_normal(
        signals.shape[1:], dtype=np.float32
    )
    signals += noise * (
        backend.take(levels.astype(np.float32)) * xp.sqrt((signals**2).mean(axis=(1, 2), keepdims=True))
    )
    if kind == "equalised":
        signals = _after_cleaning(signals, scan, rig.grid, rng, backend)
    if circle := scan.detectors.circle:
        # Even autofocus misses by a little.
        miss = (
            rng.uniform(-1, 1) * rig.radius_error * circle.radius + rng.normal(0, 0.05) * rig.grid.pixel_size
        )
        scan = calibrate(scan, radius=circle.radius + miss)
    return view(kind, Spectra(signals, scan, rig.grid, backend))


def _after_cleaning(
    signals: Array, scan: Scan, grid: Grid, rng: np.random.Generator, backend: Backend
) -> Array:
    """Leave what cleaning leaves: a phase that is slightly off, and the longest waves missing."""
    longest = grid.pixel_size * rng.choice((1e6, 190, rng.uniform(15, 100)))
    gain = band_gain(padded_frequencies(scan.samples, scan.sampling_rate), scan.sound_speed / longest, np.inf)
    signals = without_offset(signals, backend.xp) if rng.random() < 0.6 else signals
    return apply_gain(signals, gain * turn(rng.normal(0, 4)), backend)


def _moved(images: Floats, move: Move) -> Floats:
    return np.ascontiguousarray(
        (images.swapaxes(1, 2) if move.swap else images)[:, :: move.sign_y, :: move.sign_x]
    )
