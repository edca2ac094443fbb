from dataclasses import replace

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.learning.data.own_scans import CalibratedScan, OwnScans
from napari_patsr.reconstruction.iterative.held_out import split


@pytest.fixture(scope="module")
def own(blobs):
    scan = pat.simulate(blobs, pat.Ring(12e-3, 24), sampling_rate=10e6, transducer=pat.Transducer(1.5e6, 1))
    stack = replace(scan, signals=scan.signals * np.arange(1, 5)[:, None, None])
    return OwnScans([CalibratedScan(stack, blobs.grid, is_estimated=False)])


def test_training_sees_neither_the_detectors_nor_the_frame_that_validate(own, rng):
    (validation,) = own.validation
    assert np.array_equal(validation.withheld.detectors, split(24)[1])
    for example in (own.example(rng) for _ in range(6)):
        groups = [
            problem.detectors for problem in (example.all.problem, example.withheld, validation.withheld)
        ]
        assert sorted(np.concatenate(groups)) == list(range(24))
        assert example.frame is not validation.frame


def test_the_target_lies_toward_the_truth(own, blobs, rng):
    example = own.example(rng)
    start = np.full_like(example.start, 1e-9)
    (target,) = example.target(example._replace(start=start).refinement())
    assert np.corrcoef(target.ravel(), blobs.data.ravel())[0, 1] > 0.3
