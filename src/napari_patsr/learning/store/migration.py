"""Names for the weights of model versions 1 to 3, which kept them only in order.

Version 3 has the order in which release 0.3 made its layers. That is written out here, so that it does not
depend on today's networks. Versions 1 and 2 have Keras's order, which differs where a network has branches.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from ...core.arrays import Floats
from ...core.errors import PatsrError
from ..networks.architecture import Architecture
from ..networks.weights import BATCH_NORM_PARTS, MISMATCH, Weights, weight_names

FIRST_WITH_NAMES = 4
_LAST_IN_KERAS_ORDER = 2
_BRANCHED = ("recurrent", "dudounet", "ynet", "deunet")


def named_weights(arrays: Sequence[Floats], architecture: Architecture, version: int) -> Weights:
    """Name the weights of a model of an earlier `version`."""
    if version <= _LAST_IN_KERAS_ORDER and architecture.network in _BRANCHED:
        from ..training.fitting.keras_network import KerasNetwork

        return in_order(KerasNetwork(architecture).weights(), arrays)
    layers = _LAYERS[architecture.network](len(architecture.widths))
    kernels = [i for i, array in enumerate(arrays) if array.ndim > 1]
    if len(kernels) != len(layers):
        raise PatsrError(f"{MISMATCH}: they are of {len(kernels)} layers, and it has {len(layers)}.")
    names = []
    for layer, (start, stop) in zip(layers, pairwise([*kernels, len(arrays)]), strict=True):
        names += weight_names(layer, batch_norm=stop - start == len(BATCH_NORM_PARTS))
    return in_order(names, arrays)


def in_order(names: Iterable[str], arrays: Sequence[Floats]) -> Weights:
    """Give each of `arrays` the name in its place."""
    names = list(names)
    if len(names) != len(arrays):
        raise PatsrError(f"{MISMATCH}: there are {len(arrays)}, and it has {len(names)}.")
    return dict(zip(names, arrays, strict=True))


def _within(name: str, *parts: str) -> list[str]:
    return [f"{name}.{part}" for part in parts]


def _at_levels(name: str, levels: Iterable[int], *parts: str) -> list[str]:
    return [layer for level in levels for layer in _within(f"{name}.{level}", *parts)]


def _twice(*names: str) -> list[str]:
    return [layer for name in names for layer in _within(name, "first", "second")]


def _encoder(name: str, levels: int) -> list[str]:
    return _at_levels(name, range(levels), "first", "second")


def _decoder(levels: int) -> list[str]:
    return [*_at_levels("decoder", reversed(range(levels - 1)), "up", "first", "second"), "head"]


def _unet(levels: int) -> list[str]:
    return [*_encoder("encoder", levels), *_decoder(levels)]


def _ynet(levels: int) -> list[str]:
    return [*_encoder("das", levels), *_encoder("k_space", levels), *_decoder(levels)]


def _deunet(levels: int) -> list[str]:
    spatial = [f"spatial.{level}" for level in range(levels)]
    fusion = _at_levels("fusion", range(levels), "mix", "squeeze", "excite")
    return [*spatial, *_encoder("context", levels), *fusion, *_decoder(levels)]


def _autoencoder(levels: int) -> list[str]:
    return [*_encoder("encoder", levels), "latent", *_decoder(levels)]


def _dudounet(levels: int) -> list[str]:
    block = [*_twice("skip"), "deep_image", *_twice("from_spectrum", "deep_spectrum")]
    block += ["narrow_image", *_twice("from_image"), "image", "spectrum"]
    blocks = _at_levels("sharing", range(levels - 1), *block)
    return ["stem.image", "stem.spectrum", *blocks, *_twice("latent", "mean"), *_decoder(levels)]


def _dunet(levels: int) -> list[str]:
    dense = _at_levels("dense", range(4), "first", "second")
    encoder = _at_levels("encoder", range(levels - 1), *dense, "mix", "down")
    decoder = _at_levels("decoder", reversed(range(levels - 1)), "mix", "up", "merge", *dense)
    return ["stem", *encoder, *_within("bridge", *dense), *decoder, "head"]


def _recurrent(levels: int) -> list[str]:
    encoder = _at_levels("encoder", range(levels - 1), "first", "second", "down")
    return ["stem", "memory", *encoder, *_twice("bridge"), *_decoder(levels)]


# The layers of each network of release 0.3, from its number of levels.
_LAYERS: dict[str, Callable[[int], list[str]]] = {
    "dunet": _dunet,
    "unetc": _unet,
    "unet": _unet,
    "plain-unet": _unet,
    "dudounet": _dudounet,
    "ynet": _ynet,
    "deunet": _deunet,
    "autoencoder": _autoencoder,
    "recurrent": _recurrent,
}
