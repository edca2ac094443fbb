import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.kernels.device import CPU
from napari_patsr.learning.inference.runtime import run_network
from napari_patsr.learning.networks.architecture import DUNET
from napari_patsr.learning.networks.network import Network
from napari_patsr.learning.networks.refiner import CONDITIONS
from napari_patsr.learning.networks.registry import NETWORKS
from napari_patsr.learning.store.arrays import load_weights, save_model
from napari_patsr.learning.store.cards import Card
from napari_patsr.learning.training.fitting import keras
from napari_patsr.learning.training.fitting.keras_network import Fourier, KerasNetwork, Transposed


class Tiny(Network):
    name = "tiny"

    def outputs(self, layers, inputs):
        hidden = layers.convolve("hidden", inputs[0], self.widths[0], 3)
        return [layers.convolve("head", hidden, 1, 3, relu=False)]


def test_a_new_network_is_one_class_and_one_registration(tiny, blobs, monkeypatch):
    monkeypatch.setitem(NETWORKS, Tiny.name, Tiny)
    recipe = replace(
        tiny, architecture=pat.Architecture("tiny", (4, 4)), rounds=6, learning_rate=0.03, decay=False
    )
    updates = []
    folder = pat.train("mine", recipe, progress=updates.append)
    assert updates[-1].losses[-1][1] < updates[-1].losses[0][1]
    assert set(load_weights(folder)) == {"hidden.kernel", "hidden.bias", "head.kernel", "head.bias"}
    assert pat.model_card("mine").recipe.architecture == recipe.architecture
    truth = pat.phantom("multi-ellipse", 5)
    scan = pat.simulate(truth, acquisition=recipe.rig.acquisition, samples=recipe.rig.samples)
    image = pat.correct(scan, model="mine", refocus=False, check=False)
    assert (image.report.model, image.grid) == ("mine", truth.grid)
    assert pat.compare(image, truth).correlation > 0.2


def test_two_layers_cannot_share_a_name(monkeypatch):
    class Twins(Tiny):
        def outputs(self, layers, inputs):
            return super().outputs(layers, super().outputs(layers, inputs))

    monkeypatch.setitem(NETWORKS, "tiny", Twins)
    with pytest.raises(ValueError, match=r"hidden\.kernel"):
        KerasNetwork(pat.Architecture("tiny", (4, 4)))


def test_reordering_layers_does_not_scramble_their_weights(tiny, rng, tmp_path, monkeypatch):
    class Branches(Network):
        order = ("left", "right")

        def outputs(self, layers, inputs):
            made = {name: layers.convolve(name, inputs[0], 1, 3, relu=False) for name in self.order}
            return [made["left"] - made["right"]]

    monkeypatch.setitem(NETWORKS, "branches", Branches)
    architecture = pat.Architecture("branches", (4, 4))
    trained = KerasNetwork(architecture)
    save_model(
        tmp_path, Card(replace(tiny, architecture=architecture), 1e-4, "", "", "", 0), trained.weights()
    )
    inputs = [rng.standard_normal((2, 8, 8, 1), np.float32)]
    expected = np.array(trained.model(inputs))
    Branches.order = ("right", "left")
    reordered = KerasNetwork(architecture)
    reordered.load(load_weights(tmp_path))
    assert np.array(reordered.model(inputs)) == pytest.approx(expected, abs=5e-3)
    assert run_network(tmp_path, CPU, inputs)[0] == pytest.approx(expected, abs=5e-3)


def test_the_papers_dunet_has_its_sizes():
    model = KerasNetwork(DUNET).model
    widths = [layer.output.shape[-1] for layer in model.operations if hasattr(layer.output, "shape")]
    assert max(widths) == 1024
    assert model.count_params() == pytest.approx(14e6, rel=0.01)


@pytest.mark.parametrize("fold", [1, 2, 4])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_stored_network_predicts_as_keras_does(name, fold, tiny, rng, tmp_path):
    architecture = pat.Architecture(name, (4, 8), fold, view=NETWORKS[name].network_inputs[0].name)
    network = KerasNetwork(architecture)
    network.load(
        {
            name: w.astype(np.float16) if w.ndim > 1 else w + rng.uniform(0.1, 0.3, w.shape)
            for name, w in network.weights().items()
        }
    )
    save_model(
        tmp_path, Card(replace(tiny, architecture=architecture), 1e-4, "", "", "", 0), network.weights()
    )
    rows, columns = (128, 128) if NETWORKS[name].classifies else (16, 24)
    shapes = [(2, rows, columns, architecture.network_input.channels), (2, rows // fold, columns // fold, 4)]
    if name == "refiner":
        shapes[1] = (2, 1, 1, CONDITIONS)
    inputs = [rng.standard_normal(shape, np.float32) for shape in shapes[: len(network.model.inputs)]]
    expected = keras.tree.flatten(network.model(inputs))
    for ours, theirs in zip(run_network(tmp_path, CPU, inputs), expected, strict=True):
        assert ours == pytest.approx(np.array(theirs), abs=2e-5)


@pytest.mark.parametrize("network", ["plain-unet", "ynet", "deunet", "dudounet"])
def test_each_network_uses_both_inputs(network, rng):
    model, x = (
        KerasNetwork(pat.Architecture(network, (8, 8, 8), view="dual")).model,
        rng.random((2, 16, 24, 2), np.float32),
    )
    model.set_weights([w + 0.5 * (w.shape == (1,)) for w in model.get_weights()])  # clear of the clipping
    predictions = [keras.tree.flatten(model([x * keep]))[0] for keep in np.float32([(1, 1), (0, 1), (1, 0)])]
    assert not np.allclose(predictions[0], predictions[1])
    assert not np.allclose(predictions[0], predictions[2])


def test_fourier_is_the_centred_unitary_transform(rng):
    x = rng.standard_normal((2, 8, 12, 2), np.float32)
    spectrum = Fourier()(x)
    expected = np.fft.fftshift(np.fft.fft2(x[..., 0] + 1j * x[..., 1], norm="ortho"), (1, 2))
    assert np.allclose(np.array(spectrum) @ (1, 1j), expected, atol=1e-5)
    assert np.allclose(Fourier(inverse=True)(spectrum), x, atol=1e-5)


def test_the_shipped_models_run_without_keras():
    script = """
import sys, napari_patsr as pat
from napari_patsr.learning.store.arrays import load_weights
for folder in (card.parent for model in pat.models().values() for card in model.rglob("card.json")):
    load_weights(folder)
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
