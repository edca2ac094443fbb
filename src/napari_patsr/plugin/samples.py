"""The entries under File > Open Sample: the fixed phantoms, scanned on the papers' rigs."""

from functools import partial

from ..core import paper
from ..core.choices import Family
from ..learning.rigs import LINE
from ..phantoms.families import USUAL_OVERSAMPLING, phantom
from ..physics.simulation import simulate
from ..pipeline.gas_challenge import gas_challenge
from .layers.appearance import LayerData, layer_data


def _sample(family: Family) -> list[LayerData]:
    truth = phantom(family)
    source = phantom(family, grid=truth.grid.finer(USUAL_OVERSAMPLING))
    scan = simulate(source, samples=paper.SAMPLES, transducer=paper.TRANSDUCER, snr=paper.SNR, seed=0)
    return [layer_data(scan), layer_data(truth)]


def limited_view() -> list[LayerData]:
    """Return vessels under the limited-view benchmark's line."""
    truth = phantom("vasculature", 3, grid=LINE.grid)
    source = phantom("vasculature", 3, grid=LINE.grid.finer(USUAL_OVERSAMPLING))
    scan = simulate(source, acquisition=LINE.acquisition, samples=LINE.samples, snr=LINE.snr[0], seed=0)
    return [layer_data(scan), layer_data(truth)]


def oxygenation() -> list[LayerData]:
    """Return a scan of four wavelengths through a gas challenge."""
    return [layer_data(gas_challenge().scan, "Gas challenge")]


two_point = partial(_sample, "two-point")
multi_ellipse = partial(_sample, "multi-ellipse")
vasculature = partial(_sample, "vasculature")
