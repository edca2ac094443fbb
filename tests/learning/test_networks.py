import shutil
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import error

import napari_patsr as pat
from napari_patsr.kernels.device import CPU
from napari_patsr.learning.inference.runtime import predict
from napari_patsr.learning.networks.architecture import CHANNELS, DUNET
from napari_patsr.learning.store.cards import Card, save_model
from napari_patsr.learning.training.fitting import keras
from napari_patsr.learning.training.fitting.keras_layers import Transposed, build

KERAS_ORDERS = {
    "recurrent": 3319056107,
    "dudounet": 1973659473,
    "ynet": 2725902918,
    "deunet": 3993499472,
}  # checksums, from release 0.2.0
VIEWS = {"recurrent": "misfit", "autoencoder": "truth"} | dict.fromkeys(
    ("dudounet", "ynet", "deunet"), "dual"
)


def test_the_papers_dunet_has_its_sizes():
    model = build(DUNET).model
    widths = [layer.output.shape[-1] for layer in model.operations if hasattr(layer.output, "shape")]
    assert max(widths) == 1024
    assert model.count_params() == pytest.approx(14e6, rel=0.01)


@pytest.mark.parametrize("fold", [1, 2, 4])
@pytest.mark.parametrize("name", ["dunet", "unetc", "unet", "plain-unet", *VIEWS])
def test_a_stored_network_answers_as_keras_does(name, fold, tiny, rng, tmp_path):
    architecture = pat.Architecture(name, (4, 8), fold, view=VIEWS.get(name, "das"))
    network = build(architecture)
    network.load(
        [
            w.astype(np.float16) if w.ndim > 1 else w + rng.uniform(0.1, 0.3, w.shape)
            for w in network.weights()
        ]
    )
    save_model(
        tmp_path, Card(replace(tiny, architecture=architecture), 1e-4, "", "", "", 0), network.weights()
    )
    rows, columns = (128, 128) if name == "unetc" else (16, 24)
    shapes = [(2, rows, columns, CHANNELS[architecture.view]), (2, rows // fold, columns // fold, 4)]
    inputs = [rng.standard_normal(shape, np.float32) for shape in shapes[: len(network.model.inputs)]]
    expected = keras.tree.flatten(network.model(inputs))
    for ours, theirs in zip(predict(tmp_path, CPU, inputs), expected, strict=True):
        assert ours == pytest.approx(np.array(theirs), abs=2e-5)


def test_a_branched_model_of_version_2_answers_as_it_did():
    folder = Path(__file__).with_name("version_2")
    inputs = np.random.default_rng(0).standard_normal((1, 8, 12, 2), np.float32)
    assert error(predict(folder, CPU, [inputs])[0], np.load(folder / "answer.npy")) < 1e-5


@pytest.mark.parametrize(("name", "expected"), KERAS_ORDERS.items())
def test_keras_orders_the_weights_as_checkpoints_and_version_2_have_them(name, expected):
    network = build(pat.Architecture(name, (8, 16, 24), 2, view=VIEWS[name]))
    assert zlib.crc32(str([tuple(w.shape) for w in network.model.weights]).encode()) == expected


def test_another_networks_weights_are_refused(vessels, tmp_path):
    folder = shutil.copytree(pat.models()["focused"], tmp_path / "model")
    shutil.copy(pat.models()["dunet"] / "weights.npz", folder)
    with pytest.raises(pat.PatsrError, match="not those of the network"):
        pat.correct(vessels[1], model=folder)


def test_the_shipped_models_run_without_keras():
    script = """
import sys, napari_patsr as pat
from napari_patsr.learning.inference.runtime import load_weights
for folder in (card.parent for model in pat.models().values() for card in model.rglob("card.json")):
    load_weights(folder, pat.model_card(folder).recipe.architecture)
pat.correct(pat.phantom("vasculature"))
print(*{"keras", "tensorflow"} & set(sys.modules), end="")
"""
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout


@pytest.mark.parametrize("size", [2, 3])
def test_a_transposed_convolution_stamps_its_kernel(size):
    layer = Transposed(3, size, 2, use_bias=False, kernel_initializer="glorot_normal", dtype="float32")
    spot = np.zeros((2, 4, 5, 2), np.float32)
    spot[1, 1, 3, 1] = 1
    enlarged, expected = np.array(layer(spot)), np.zeros((2, 8, 10, 3))
    expected[1, 4 - size : 4, 8 - size : 8] = layer.kernel.numpy()[:, :, 1]
    assert np.allclose(enlarged, expected)
