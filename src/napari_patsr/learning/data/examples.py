"""Training examples, from the simulator or from pairs of images."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from ...calibration.manual import calibrate
from ...core.arrays import Array, Floats, to_numpy
from ...core.choices import Family
from ...core.detectors import Line, Ring
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.scan import Scan
from ...kernels.device import Backend, backend_for
from ...phantoms.families import phantom
from ...phantoms.random_objects import MASKS, Maker, random_object
from ...physics.simulation import simulate
from ...reconstruction.direct.symmetry import MOVES, Move, symmetry_of
from ...reconstruction.iterative.problem import InverseProblem
from ...signals.artefacts import without_offset
from ...signals.filters import apply_gain, band_gain, padded_frequencies, phase_shift
from ..inference.unrolled import Network, iterate, practise
from ..recipes import Recipe
from ..rigs import Rig
from .masks import Masks, patch_of
from .network_inputs import unit_peak, view

# The first number of each seed keeps these streams apart from each other and from `phantom`'s.
_TRAINING = 2**60
_VALIDATION = 2**61


class Examples(NamedTuple):
    """Inputs and truths, both ``(example, row, column, channel)``, and each one's index in the families.

    A recurrent network learns from each example's `InverseProblem`, and its inputs are only for show.
    """

    inputs: Floats
    truths: Floats
    classes: Floats
    misfits: list[InverseProblem]


_Group = tuple[Floats, Floats, Floats, tuple[Scan, Grid] | None]


class Source:
    """Makes a recipe's examples. The same seed and round give the same ones.

    Parameters
    ----------
    masks
        The folder for the family "masks".
    pairs
        ``(pair, 2, row, column)``: inputs and truths, for a recipe with no rig.
    client
        Of a dask.distributed cluster, whose workers then simulate the scans.
    """

    def __init__(
        self,
        recipe: Recipe,
        masks: str | None = None,
        pairs: Floats | None = None,
        medium: Medium | None = None,
        client: Any = None,
    ) -> None:
        self._recipe = recipe
        self._pairs = pairs
        self._medium = medium
        self._masks = Masks(masks, recipe.mask_rows) if masks else None
        self._client = None if pairs is not None else client
        self._origin = (recipe, masks, medium)
        self._recurs = recipe.architecture.network == "recurrent"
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
        return self._make(
            _VALIDATION, 0, max(self._recipe.examples // (24 if self._recurs else 9), 2 * self._recipe.batch)
        )

    def teach(
        self, examples: Examples, round_: int, learn: Callable[[list[Floats], Floats], list[Floats]]
    ) -> None:
        """Call `learn` with each of a round's shuffled batches of inputs and targets."""
        recipe = self._recipe
        moves = self._moves()
        targets = self.targets(examples)
        rng = np.random.default_rng([_TRAINING, recipe.seed, round_, 2**31])
        batches = len(targets) // recipe.batch
        if self._recurs:
            pool = list(zip(examples.misfits, targets, strict=True))
            sizes = {"batches": recipe.passes * batches, "batch": recipe.batch, "most_steps": recipe.steps}
            practise(pool, recipe.architecture, learn, rng=rng, **sizes)
            return
        for turn_ in range(recipe.passes):
            order = rng.permutation(len(targets))
            for i in range(batches):
                chosen = order[i * recipe.batch : (i + 1) * recipe.batch]
                move = moves[(turn_ + i) % len(moves)]
                wanted = targets[chosen]
                learn(
                    [_moved(examples.inputs[chosen], move)],
                    wanted if wanted.ndim == 1 else _moved(wanted, move),
                )

    def answers(self, examples: Examples, network: Network) -> Floats:
        """Return a network's answers to `examples`."""
        recipe = self._recipe
        count = len(examples.inputs)
        if self._recurs:
            images = [iterate(one, recipe.architecture, network, recipe.steps) for one in examples.misfits]
            return np.concatenate(images)[..., None]
        # Whole batches only, so that a compiling backend sees one shape.
        order = np.resize(np.arange(count), (-(-count // recipe.batch), recipe.batch))
        return np.concatenate([network([examples.inputs[batch]])[0] for batch in order])[:count]

    def targets(self, examples: Examples) -> Floats:
        """Return what the network should answer."""
        return examples.classes if self._recipe.architecture.network == "unetc" else examples.truths

    def _moves(self) -> tuple[Move, ...]:
        """Return the flips and turns that make an example into another of the same rig."""
        rig = self._recipe.rig
        if rig is None or self._recipe.fixed or self._medium:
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
        size = 1 if recipe.fixed and recipe.rig and recipe.rig.radius_error else 8 if count < 1024 else 32
        jobs = [(stream, round_, first, min(first + size, count)) for first in range(0, count, size)]
        if self._client is None:
            with ThreadPoolExecutor(1 if self._backend.xp is np else 3) as pool:
                groups = list(pool.map(self._group, *zip(*jobs, strict=True)))
        else:
            futures = [self._client.submit(_group, *self._origin, job, pure=False) for job in jobs]
            while not all(future.done() for future in futures):
                self._go_on(self.abandoned.wait(0.05))
            groups = self._client.gather(futures)
        inputs, truths, classes, heard = zip(*groups, strict=True)
        misfits = [
            InverseProblem(frame[None], scan.acquisition, grid)
            for scan, grid in filter(None, heard)
            for frame in scan.signals
        ]
        return Examples(np.concatenate(inputs), np.concatenate(truths), np.concatenate(classes), misfits)

    def _group(self, stream: int, round_: int, first: int, last: int) -> _Group:
        self._go_on(0)
        recipe = self._recipe
        rng = np.random.default_rng([stream, self._recipe.seed, round_, first])
        classes = np.arange(first, last, dtype=np.int32) % len(recipe.families)
        if recipe.rig is None:
            return *self._cut(stream, len(classes), rng), classes, None
        truths = np.array([self._maker(recipe.families[i], stream)(rng) for i in classes], np.float32)
        rig = recipe.rig.draw(rng)
        kind = recipe.architecture.view
        if kind == "truth":
            return truths[..., None], truths[..., None], classes, None
        scan = _spoilt(
            truths,
            rig,
            kind,
            partial(simulate, medium=self._medium, progress=self._go_on),
            rng,
            self._backend,
        )
        inputs = view("line" if self._recurs else kind, scan.signals, scan, rig.grid, self._backend)
        heard = (replace(scan, signals=to_numpy(scan.signals)), rig.grid) if self._recurs else None
        return inputs, truths[..., None], classes, heard

    def _go_on(self, _: float) -> None:
        if self.abandoned.is_set():
            raise InterruptedError

    def _maker(self, family: str, stream: int) -> Maker:
        if family == MASKS and self._masks:
            rig = self._recipe.rig
            return self._masks.maker(validation=stream == _VALIDATION, varied=bool(rig and rig.varied))
        return (
            (lambda _: phantom(cast(Family, family)).data)
            if self._recipe.fixed
            else partial(random_object, family)
        )

    def _cut(self, stream: int, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Cut patches from the pairs, of which every tenth is kept for validation."""
        assert self._pairs is not None
        allowed = [i for i in range(len(self._pairs)) if (i % 10 == 0) == (stream == _VALIDATION)]
        patches = unit_peak(
            np.array([patch_of(list(self._pairs[i]), rng) for i in rng.choice(allowed, count)])
        )
        return patches[:, 0, ..., None], patches[:, 1, ..., None]


def _group(
    recipe: Recipe, masks: str | None, medium: Medium | None, job: tuple[int, int, int, int]
) -> _Group:
    """Make a group of examples on a worker."""
    return Source(recipe, masks, medium=medium)._group(*job)


def _spoilt(
    truths: Floats,
    rig: Rig,
    kind: str,
    scanned: Callable[..., Scan],
    rng: np.random.Generator,
    backend: Backend,
) -> Scan:
    """Scan `truths` on `rig`, and spoil the scans as a real rig would."""
    xp = backend.xp
    sound_speed = rig.sound_speed
    if rig.speed_error and rng.random() < 0.25:
        sound_speed *= 1 + rig.speed_error * rng.triangular(-1, 0, 1)
    scan = scanned(
        Image(backend.take(truths), rig.grid),
        acquisition=rig.acquisition,
        samples=rig.samples,
        sound_speed=sound_speed,
    ).restated(sound_speed=rig.sound_speed)
    signals = scan.signals
    levels = 10 ** (-rng.uniform(*rig.snr, (len(truths), 1, 1)) / 20)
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
    return replace(scan, signals=signals)


def _after_cleaning(
    signals: Array, scan: Scan, grid: Grid, rng: np.random.Generator, backend: Backend
) -> Array:
    """Leave what cleaning leaves: a phase that is slightly off, and the longest waves missing."""
    longest = grid.pixel_size * rng.choice((1e6, 190, rng.uniform(15, 100)))
    gain = band_gain(padded_frequencies(scan.samples, scan.sampling_rate), scan.sound_speed / longest, np.inf)
    signals = without_offset(signals, backend.xp) if rng.random() < 0.6 else signals
    return apply_gain(signals, gain * phase_shift(rng.normal(0, 4)), backend)


def _moved(images: Floats, move: Move) -> Floats:
    return np.ascontiguousarray(
        (images.swapaxes(1, 2) if move.swap else images)[:, :: move.sign_y, :: move.sign_x]
    )
