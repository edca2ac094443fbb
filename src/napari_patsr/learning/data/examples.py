"""Training examples, from the simulator or from pairs of images."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import skimage

from ...core.arrays import Floats, to_numpy
from ...core.choices import Family
from ...core.grid import Grid
from ...core.medium import Medium
from ...core.scan import Scan
from ...kernels.device import backend_for
from ...phantoms.families import phantom
from ...phantoms.random_objects import MASKS, SIDE, random_object
from ...phantoms.scenes import random_scene
from ...reconstruction.direct.symmetry import Move
from ...reconstruction.iterative.problem import InverseProblem
from ..networks.inputs import REFINEMENT, Frames, unit_peak
from ..recipes import Recipe
from ..rigs import Rig
from .augmentation import UNMOVED, moves_for
from .faults import FINER
from .masks import Masks
from .own_scans import OwnScans
from .pairs import pair_patches
from .patch_rigs import patch_rig
from .random_rigs import random_rig
from .refining import RefiningExample, SimulatedCase, simulated_case
from .scans import training_scan
from .scenes import scene_tiles

Result = TypeVar("Result")

# The first number of each seed keeps these streams apart from each other and from `phantom`'s.
_TRAINING = 2**60
_VALIDATION = 2**61
_SHUFFLING = 2**31  # in a seed's last place, where a group has the number of its first example

# Training examples for each one that validates. Nine is the radius paper's split. An unrolled network takes
# many steps on each, so it has fewer: a judgement.
_PER_VALIDATION = 9
_PER_UNROLLED_VALIDATION = 24
# The fewest batches that validate. Where they decide whether a refiner is kept, there are more: a judgement.
_VALIDATION_BATCHES = 2
_DECIDING_BATCHES = 3

# A group shares a rig and a radius, and so the work on distances. A large round has variety enough for
# larger groups. These are judgements; the examples of a seed depend on them.
_SMALL_GROUP = 8
_LARGE_GROUP = 32
_LARGE_ROUND = 1024  # examples
_GPU_THREADS = 3  # so that some draw objects while another waits for the GPU: a judgement
_POLL_SECONDS = 0.05


class Examples(NamedTuple):
    """Inputs and truths, both ``(example, row, column, channel)``, and each one's index in the families.

    An unrolled network learns from each example's inverse problem, and its inputs are only a preview. So it
    is for a refiner, which may learn from the user's `own` scans too.
    """

    inputs: Floats
    truths: Floats
    classes: Floats
    problems: list[InverseProblem]
    refining: list[RefiningExample]
    own: OwnScans | None = None


class _Job(NamedTuple):
    """The examples `first` to `last` of a round."""

    stream: int
    round_number: int
    first: int
    last: int

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([self.stream, seed, self.round_number, self.first])


class _Group(NamedTuple):
    """Examples of one rig, as a worker can send them. An unrolled network needs their scan and its grid."""

    inputs: Floats
    truths: Floats
    classes: Floats
    scanned: tuple[Scan, Grid] | None = None

    def problems(self) -> list[InverseProblem]:
        if self.scanned is None:
            return []
        scan, grid = self.scanned
        return [InverseProblem(frame[None], scan.acquisition, grid) for frame in scan.signals]


class ExampleSource:
    """Makes a recipe's examples. The same seed and round give the same ones.

    Parameters
    ----------
    masks
        The folder for the family "masks".
    pairs
        ``(pair, 2, row, column)``: inputs and truths, for a recipe with no rig.
    medium
        That the sound goes through.
    client
        Of a dask.distributed cluster, whose workers then simulate the scans.
    own
        The user's scans, for a refiner.

    Attributes
    ----------
    abandoned
        Setting it interrupts the examples that other threads are making.
    """

    def __init__(
        self,
        recipe: Recipe,
        masks: str | None = None,
        pairs: Floats | None = None,
        medium: Medium | None = None,
        client: Any = None,
        own: OwnScans | None = None,
    ) -> None:
        self._recipe = recipe
        self._network_input = recipe.architecture.network_input
        self._pairs = pairs
        self._medium = medium
        self._own = own
        self._mask_folder = masks
        self._masks = Masks(masks, recipe.mask_rows) if masks else None
        self._client = None if pairs is not None else client
        self._backend = backend_for("auto")
        self._fixed: Examples | None = None
        self.abandoned = threading.Event()

    def training(self, round_number: int) -> Examples:
        """Return the examples of a round."""
        if not self._recipe.fixed:
            return self._make(_TRAINING, round_number, self._recipe.examples)
        self._fixed = self._fixed or self._make(_TRAINING, 0, self._recipe.examples)
        return self._fixed

    def validation(self) -> Examples:
        """Return examples that are never trained on: at least two batches."""
        ratio = _PER_UNROLLED_VALIDATION if self._network_input.is_unrolled else _PER_VALIDATION
        recipe = self._recipe
        is_deciding = self._network_input is REFINEMENT and recipe.start_from
        fewest = recipe.batch * (_DECIDING_BATCHES if is_deciding else _VALIDATION_BATCHES)
        return self._make(_VALIDATION, 0, max(recipe.examples // ratio, fewest))

    def shuffler(self, round_number: int) -> np.random.Generator:
        """Return the random numbers that put a round's examples in order."""
        return np.random.default_rng([_TRAINING, self._recipe.seed, round_number, _SHUFFLING])

    def moves(self) -> tuple[Move, ...]:
        """Return the flips and turns that the examples may be augmented with."""
        rig = self._recipe.rig
        return UNMOVED if rig is None or self._recipe.fixed or self._medium else moves_for(rig)

    def _make(self, stream: int, round_number: int, count: int) -> Examples:
        if self._network_input is REFINEMENT:
            return self._refining(stream, round_number, count)
        size = self._group_size(count)
        jobs = [
            _Job(stream, round_number, first, min(first + size, count)) for first in range(0, count, size)
        ]
        groups = self._results(ExampleSource._group, jobs)
        return Examples(
            np.concatenate([group.inputs for group in groups]),
            np.concatenate([group.truths for group in groups]),
            np.concatenate([group.classes for group in groups]),
            [problem for group in groups for problem in group.problems()],
            [],
        )

    def _refining(self, stream: int, round_number: int, count: int) -> Examples:
        """Make examples that each have a rig, or a patch of one, of their own."""
        jobs = [_Job(stream, round_number, number, number + 1) for number in range(count)]
        examples = []
        for case in self._results(ExampleSource._case, jobs):
            self._stop_if_abandoned()
            examples.append(RefiningExample.of(case))
        starts = np.concatenate([to_numpy(example.start) for example in examples])
        truths = np.array([example.truth for example in examples])
        classes = np.arange(count, dtype=np.int32) % len(self._recipe.families)
        return Examples(unit_peak(starts)[..., None], truths[..., None], classes, [], examples, self._own)

    def _case(self, job: _Job) -> SimulatedCase:
        self._stop_if_abandoned()
        recipe = self._recipe
        assert recipe.rig
        validation = job.stream == _VALIDATION
        rng = job.generator(recipe.seed)
        rig = random_rig(rng, recipe.rig.snr) if recipe.rig.varied else patch_rig(recipe.rig, rng)
        if self._masks and recipe.families[job.first % len(recipe.families)] == MASKS:
            patch = self._masks.patch(rng, validation=validation, varied=False)
            scene = skimage.transform.rescale(patch, FINER)
        else:
            has_vessels = MASKS not in recipe.families  # otherwise the pictures may show anything
            masks = self._masks.pictures(validation=validation) if self._masks and has_vessels else []
            scene = random_scene(FINER * SIDE, rng, masks)
        return simulated_case(scene, rig, rng, self._medium, lambda _: self._stop_if_abandoned())

    def _group_size(self, count: int) -> int:
        recipe = self._recipe
        if recipe.fixed and recipe.rig and recipe.rig.radius_error:
            return 1  # the radius paper has a radius for each example
        return _SMALL_GROUP if count < _LARGE_ROUND else _LARGE_GROUP

    def _results(self, make: Callable[["ExampleSource", _Job], Result], jobs: list[_Job]) -> list[Result]:
        """Return what a method makes of each job, here or on the cluster."""
        if self._client is None:
            with ThreadPoolExecutor(1 if self._backend.xp is np else _GPU_THREADS) as pool:
                return list(pool.map(partial(make, self), jobs))
        source = (self._recipe, self._mask_folder, self._medium)
        futures = [self._client.submit(_on_worker, make, *source, job, pure=False) for job in jobs]
        while not all(future.done() for future in futures):
            self.abandoned.wait(_POLL_SECONDS)
            self._stop_if_abandoned()
        return list(self._client.gather(futures))

    def _group(self, job: _Job) -> _Group:
        self._stop_if_abandoned()
        recipe = self._recipe
        validation = job.stream == _VALIDATION
        rng = job.generator(recipe.seed)
        classes = np.arange(job.first, job.last, dtype=np.int32) % len(recipe.families)
        if recipe.rig is None:
            assert self._pairs is not None
            return _Group(*pair_patches(self._pairs, len(classes), rng, validation=validation), classes)
        objects = [self._object(recipe.families[i], recipe.rig, rng, validation=validation) for i in classes]
        truths = np.array(objects, np.float32)
        if self._network_input.images is None:
            return _Group(truths[..., None], truths[..., None], classes)
        if self._network_input.is_tiled:
            tiles = scene_tiles(
                truths,
                recipe.rig,
                rng,
                self._backend,
                medium=self._medium,
                progress=lambda _: self._stop_if_abandoned(),
            )
            return _Group(*tiles, classes)
        rig = recipe.rig.draw(rng)
        scan = training_scan(
            truths,
            rig,
            rng,
            self._backend,
            medium=self._medium,
            cleaning_errors=self._network_input.is_equalised,
            progress=lambda _: self._stop_if_abandoned(),
        )
        inputs = self._network_input.of(Frames(scan.signals, scan, rig.grid, self._backend))
        if not self._network_input.is_unrolled:
            return _Group(inputs, truths[..., None], classes)
        return _Group(
            inputs, truths[..., None], classes, (replace(scan, signals=to_numpy(scan.signals)), rig.grid)
        )

    def _object(self, family: str, rig: Rig, rng: np.random.Generator, *, validation: bool) -> Floats:
        if family == MASKS and self._masks:
            return self._masks.patch(rng, validation=validation, varied=rig.varied)
        if self._recipe.fixed:
            return to_numpy(phantom(cast(Family, family)).data)
        return random_object(family, rng)

    def _stop_if_abandoned(self) -> None:
        if self.abandoned.is_set():
            raise InterruptedError


def _on_worker(
    make: Callable[[ExampleSource, _Job], Result],
    recipe: Recipe,
    masks: str | None,
    medium: Medium | None,
    job: _Job,
) -> Result:
    return make(ExampleSource(recipe, masks, medium=medium), job)
