import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.learning.architecture import DUNET, UNET, UNETC
from napari_patsr.learning.networks import keras
from napari_patsr.learning.networks.building import build
from napari_patsr.learning.networks.layers import Transposed


def test_the_papers_dunet_has_its_sizes():
    model = build(DUNET)
    widths = [layer.output.shape[-1] for layer in model.operations if hasattr(layer.output, "shape")]
    assert max(widths) == 1024
    assert model.count_params() == pytest.approx(14e6, rel=0.01)


@pytest.mark.parametrize(
    ("architecture", "shape"),
    [(UNET, (2, 128, 128, 1)), (UNETC, (2, 3)), (pat.Architecture("dunet", (4, 8), 2), (2, 128, 128, 1))],
)
def test_each_network_builds_and_answers(architecture, shape, rng):
    answer = np.array(
        keras.tree.flatten(build(architecture)([rng.standard_normal((2, 128, 128, 1), np.float32)]))[0]
    )
    assert answer.shape == shape
    assert (answer.min() >= 0) == (architecture.network != "unet")


@pytest.mark.parametrize("size", [2, 3])
def test_a_transposed_convolution_stamps_its_kernel(size):
    layer = Transposed(3, size, 2, use_bias=False, kernel_initializer="glorot_normal", dtype="float32")
    spot = np.zeros((2, 4, 5, 2), np.float32)
    spot[1, 1, 3, 1] = 1
    enlarged, expected = np.array(layer(spot)), np.zeros((2, 8, 10, 3))
    expected[1, 4 - size : 4, 8 - size : 8] = layer.kernel.numpy()[:, :, 1]
    assert np.allclose(enlarged, expected)
