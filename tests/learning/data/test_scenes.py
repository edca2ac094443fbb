from dataclasses import replace

import numpy as np

import napari_patsr as pat
from napari_patsr.core.progress import ignore
from napari_patsr.kernels.device import CPU
from napari_patsr.learning.data.scenes import scene_tiles


def test_each_tile_shows_its_own_object_at_its_share_of_the_scene(rng):
    rig = pat.RECIPES["dudounet-probe"][""].rig
    rig = replace(
        rig, detectors=pat.Line(0.4e-3, 48), grid=pat.Grid((128, 256), 0.1e-3, (0, 8e-3)), samples=700
    )
    objects = np.zeros((2, 128, 128), np.float32)
    objects[0, 30:33, 50:80] = objects[1, 90:93, 40:70] = 1
    inputs, truths = scene_tiles(objects, rig, rng, CPU, medium=None, progress=ignore)
    assert (truths.max(), np.abs(inputs[..., 1]).max()) == (1, 1)
    assert np.array_equal(truths[..., 0] > 0, objects > 0)
    brighter = truths.max(axis=(1, 2, 3)).argmax()
    assert objects[brighter].flat[inputs[brighter, ..., 1].argmax()] == 1
