"""Each version_N was written by release 0.N: networks with random weights and their outputs, and a run."""

import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import error

import napari_patsr as pat
from napari_patsr.io.formats.npy import load_arrays, save_arrays
from napari_patsr.kernels.device import CPU
from napari_patsr.learning.inference.runtime import run_network
from napari_patsr.learning.networks.registry import NETWORKS
from napari_patsr.learning.store.arrays import load_weights, save_model
from napari_patsr.learning.store.cards import load_card
from napari_patsr.learning.training.checkpoints import load_checkpoint
from napari_patsr.learning.training.fitting.keras_network import KerasNetwork

FIXTURES = Path(__file__).parents[1]
MODELS = sorted(output.parent for output in FIXTURES.glob("version_*/*/output.npy"))
KERAS_ORDERS = {"recurrent": 3319056107, "dudounet": 1973659473, "ynet": 2725902918, "deunet": 3993499472}


def output_of(folder, expected):
    architecture = pat.model_card(folder).recipe.architecture
    rows, columns = (128, 128) if expected.ndim == 2 else expected.shape[1:3]
    shapes = [(1, rows, columns, architecture.network_input.channels), (1, rows // 2, columns // 2, 4)]
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, np.float32) for shape in shapes]
    return run_network(folder, CPU, inputs[: 1 + architecture.network_input.is_unrolled])[0]


def flat(folder):
    return np.concatenate([array.ravel() for _, array in sorted(load_weights(folder).items())])


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_an_earlier_model_predicts_as_it_did_and_again_when_stored_by_name(folder, tmp_path):
    expected = np.load(folder / "output.npy")
    card, version = load_card(folder)
    assert folder.parent.name == f"version_{version}"
    assert error(output_of(folder, expected), expected) < 1e-5
    save_model(tmp_path, card, dict(sorted(load_weights(folder).items())))
    assert load_card(tmp_path) == (card, 4)
    assert error(output_of(tmp_path, expected), expected) < 1e-5


@pytest.mark.parametrize(("name", "checksum"), KERAS_ORDERS.items())
def test_keras_orders_the_weights_as_release_0_2_stored_them(name, checksum):
    network = KerasNetwork(pat.Architecture(name, (8, 16, 24), 2, view=NETWORKS[name].network_inputs[0].name))
    assert zlib.crc32(str([weight.shape for weight in network.weights().values()]).encode()) == checksum


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_earlier_checkpoint_ends_in_the_model_that_its_release_made(version, tmp_path):
    """The first has only its best weights left to store. The others have a round to go."""
    run = FIXTURES / f"version_{version}" / "run"
    folder = shutil.copytree(run / "unfinished", tmp_path / "run")
    assert load_checkpoint(folder).version == version
    pat.train(folder, resume=True)
    assert error(flat(folder), flat(run / "finished")) < 2e-3


@pytest.fixture
def named(tmp_path):
    shipped = pat.models()["dunet"]
    (folder := tmp_path / "mine").mkdir()
    save_model(folder, pat.model_card(shipped), load_weights(shipped))
    return folder


FAULTS = {
    "missing": (lambda arrays, name: arrays.pop(name), "{}' is missing"),
    "misshapen": (lambda arrays, name: arrays.update({name: np.zeros(5)}), r"{}' has the shape \(5,\)"),
    "left over": (lambda arrays, name: arrays.update({f"{name}2": np.zeros(5)}), "{}2' belongs to no layer"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_weight_is_refused_by_name(fault, named, blobs):
    spoil, words = FAULTS[fault]
    assert pat.correct(blobs, model=named).data.any()
    arrays = load_arrays(named / "weights.npz")
    spoil(arrays, "bridge.dense.2.first.gamma")
    save_arrays(named / "weights.npz", arrays)
    with pytest.raises(
        pat.PatsrError, match=r"mine/weights\.npz.*" + words.format("bridge.dense.2.first.gamma")
    ):
        pat.correct(blobs, model=named)


@pytest.mark.parametrize("other", ["dunet", "recurrent"])
def test_another_networks_weights_are_refused_in_an_earlier_model(other, vessels, tmp_path):
    folder = shutil.copytree(pat.models()["focused"], tmp_path / "model")
    shutil.copy(pat.models()[other] / "weights.npz", folder)
    with pytest.raises(pat.PatsrError, match="not those of the network"):
        pat.correct(vessels[1], model=folder)


def test_a_checkpoint_has_names_and_refuses_a_wrong_array_by_its_name(tiny, tmp_path):
    def stop(update):
        if update.losses:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pat.train(tmp_path, tiny, progress=stop)
    good = load_arrays(tmp_path / "checkpoint.npz")
    for spoil, words in FAULTS.values():
        arrays = dict(reversed(good.items()))
        spoil(arrays, "state optimizer.velocity.head.bias")
        save_arrays(tmp_path / "checkpoint.npz", arrays)
        with pytest.raises(
            pat.PatsrError, match=r"checkpoint\.npz.*" + words.format("optimizer.velocity.head.bias")
        ):
            pat.train(tmp_path, resume=True)
