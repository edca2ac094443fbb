import numpy as np

from napari_patsr.phantoms.scenes import random_scene


def test_scenes_are_seeded_and_run_from_sparse_to_dense():
    scenes = np.array([random_scene(48, np.random.default_rng(seed)) for seed in range(30)])
    assert np.array_equal(scenes[7], random_scene(48, np.random.default_rng(7)))
    assert scenes.min() == 0
    assert (scenes.max(axis=(1, 2)) == 1).all()
    filled = (scenes > 0.01).mean(axis=(1, 2))
    assert filled.min() < 0.05
    assert filled.max() > 0.6
