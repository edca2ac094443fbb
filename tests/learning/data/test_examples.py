from dataclasses import replace

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.learning.data.augmentation import moves_for
from napari_patsr.learning.data.examples import ExampleSource
from napari_patsr.learning.training.task import PostProcessingTask


def test_examples_are_seeded_and_moves_keep_pairs_together(tiny):
    recipe = replace(
        tiny,
        rig=replace(tiny.rig, detectors=pat.Ring(20e-3, 128), transducer=pat.Transducer()),
        families=("multi-ellipse",),
        passes=8,
    )
    source = ExampleSource(recipe)
    first = source.training(0)
    assert np.array_equal(first.truths, ExampleSource(recipe).training(0).truths)
    assert not any(
        np.array_equal(first.truths[0], other.truths[0])
        for other in (source.training(1), source.validation())
    )
    alike = []
    PostProcessingTask(recipe).train_epoch(
        first,
        source.moves(),
        source.shuffler(0),
        lambda inputs, truths: alike.append(np.corrcoef(inputs[0].ravel(), truths.ravel())[0, 1]),
        None,
    )
    assert len(alike) == recipe.steps_a_round
    assert min(alike) > 0.6


@pytest.mark.parametrize(
    ("detectors", "count"),
    [
        (pat.Ring(20e-3, 30), 8),
        (pat.Ring(20e-3, 32, dead=[3]), 1),
        (pat.Ring(20e-3, 32, dead=[0]), 2),
        (pat.Line(1e-4, 32), 2),
        (pat.Detectors(pat.Line(1e-4, 32).positions[::-1]), 2),
        (pat.Line(1e-4, 32, dead=[3]), 1),
        (pat.Line(1e-4, 32, dead=[3, 28]), 2),
    ],
)
def test_examples_are_moved_only_as_the_rig_is_symmetric(detectors, count):
    assert len(moves_for(pat.Rig(detectors))) == count
