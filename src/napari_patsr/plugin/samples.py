"""The entries under File > Open Sample: each fixed phantom, scanned on the radius paper's rig."""

from functools import partial

from ..core import paper
from ..physics.phantoms import Family, phantom
from ..physics.simulation import simulate
from .appearance import LayerData, layer_data


def _sample(family: Family) -> list[LayerData]:
    truth = phantom(family)
    scan = simulate(truth, samples=paper.SAMPLES, transducer=paper.TRANSDUCER, snr=paper.SNR, seed=0)
    return [layer_data(scan), layer_data(truth)]


two_point = partial(_sample, "two-point")
multi_ellipse = partial(_sample, "multi-ellipse")
vasculature = partial(_sample, "vasculature")
