"""Weights by name: a layer's name, a dot, and one of the parts below."""

from collections.abc import Collection, Mapping

from ...core.arrays import Floats
from ...core.errors import PatsrError

Weights = Mapping[str, Floats]

PLAIN_PARTS = ("kernel", "bias")
BATCH_NORM_PARTS = ("kernel", "gamma", "beta", "moving_mean", "moving_variance")
MISMATCH = "The weights are not those of the network"


def weight_names(layer: str, *, batch_norm: bool) -> list[str]:
    """Return the names of a layer's weights."""
    return [f"{layer}.{part}" for part in (BATCH_NORM_PARTS if batch_norm else PLAIN_PARTS)]


def weight_named(weights: Weights, name: str, shape: tuple[int, ...]) -> Floats:
    """Return a weight, or refuse one that is missing or misshapen."""
    if name not in weights:
        raise PatsrError(f"{MISMATCH}: {name!r} is missing.")
    if weights[name].shape != shape:
        raise PatsrError(f"{MISMATCH}: {name!r} has the shape {weights[name].shape}, not {shape}.")
    return weights[name]


def require_all_used(weights: Weights, used: Collection[str]) -> None:
    """Refuse a weight that no layer took."""
    if unused := [name for name in weights if name not in used]:
        raise PatsrError(f"{MISMATCH}: {unused[0]!r} belongs to no layer.")
