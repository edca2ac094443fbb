import numpy as np
import rigs

import napari_patsr as pat
from napari_patsr.calibration.refit import Refit
from napari_patsr.reconstruction.iterative.least_squares import LeastSquares


def test_the_true_image_gives_back_uneven_gains_and_a_turned_phase(rng):
    case = rigs.case("half ring", "vessels", "wide", seed=1, pixels=48)
    scan = pat.clean(case.stated())
    problem = LeastSquares.of(scan.signals, scan.acquisition, case.truth.grid, "cpu")
    simulated = problem.operator.forward(case.truth.data[None])
    gains = rng.uniform(0.8, 1.2, len(scan.signals))
    data = (
        (simulated.view(np.complex64) * gains[:, None] * np.exp(0.3j)).astype(np.complex64).view(np.float32)
    )
    refit = Refit(problem)
    for _ in range(8):
        refit.update(problem, data, simulated, with_response=True)
    assert np.corrcoef(refit.gains, gains)[0, 1] > 0.98
    assert abs(np.average(np.angle(refit.response), weights=problem.gram) - 0.3) < 0.02
