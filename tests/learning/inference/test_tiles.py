import numpy as np
import pytest

from napari_patsr.learning.inference.tiles import in_tiles


@pytest.mark.parametrize("shape", [(128, 128), (40, 129), (301, 190)])
def test_tiles_of_the_training_size_join_into_the_whole(shape, rng):
    inputs = rng.random((*shape, 2), np.float32)

    def network(tiles):
        assert tiles.shape[1:] == (128, 128, 2)
        return tiles[..., 1]

    assert np.allclose(in_tiles(network, inputs), inputs[..., 1], atol=1e-5)


def test_tiles_that_disagree_leave_no_seam():
    def network(tiles):
        return np.arange(len(tiles))[:, None, None] % 2 * np.ones((128, 128))

    assert np.abs(np.diff(in_tiles(network, np.zeros((128, 320, 2))))).max() < 0.03
