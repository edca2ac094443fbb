import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import napari_patsr as pat


def gaussian(grid, sigma=0.5e-3):
    return pat.Image(np.exp(-((grid.x - 1e-3) ** 2 + (grid.y[:, None] + 5e-4) ** 2) / (2 * sigma**2)), grid)


def test_scores_are_scikit_images(blobs, rng):
    noisy = pat.Image(blobs.data + 0.05 * rng.standard_normal(blobs.grid.shape), blobs.grid)
    scores, span = pat.compare(noisy, blobs), float(np.ptp(blobs.data))
    assert scores.psnr == pytest.approx(
        peak_signal_noise_ratio(blobs.data, noisy.data, data_range=span), rel=1e-4
    )
    assert scores.ssim == pytest.approx(
        structural_similarity(blobs.data, noisy.data, data_range=span), rel=1e-3
    )
    assert scores.correlation == pytest.approx(np.corrcoef(noisy.data.ravel(), blobs.data.ravel())[0, 1])
    assert scores.gain is None


def test_only_arbitrary_units_get_a_gain_and_never_a_negative_one(blobs):
    scores = pat.compare(pat.Image(4 * blobs.data, blobs.grid, arbitrary_units=True), blobs)
    assert scores.gain == pytest.approx(0.25)
    assert "gain" in str(scores)
    assert pat.compare(pat.Image(4 * blobs.data, blobs.grid), blobs).psnr < 20
    assert pat.compare(pat.Image(-blobs.data, blobs.grid, arbitrary_units=True), blobs).gain == 0
    assert pat.compare(pat.Image(0 * blobs.data, blobs.grid), blobs).correlation == 0


@pytest.mark.parametrize("grid", [pat.Grid((301, 260), 3e-5, (1e-3, 0)), pat.Grid((50, 61), 1.3e-4)])
def test_other_grids_are_resampled_in_place(grid):
    assert pat.compare(gaussian(grid), gaussian(pat.Grid((64, 64), 1e-4))).psnr > 55


def test_fwhm_of_a_gaussian_on_a_pedestal():
    image = gaussian(pat.Grid((200, 200), 5e-5))
    raised = pat.Image(image.data + 3, image.grid)
    assert pat.fwhm(raised, (-1e-3, -2.5e-3), (3e-3, 1.5e-3)) == pytest.approx(2.3548 * 0.5e-3, rel=0.005)


def test_contrast_to_noise(rng):
    region = np.zeros((200, 200), bool)
    region[20:90, 100:] = True
    image = pat.Image(1 + 3 * region + 0.5 * rng.standard_normal(region.shape), pat.Grid(region.shape, 1e-4))
    assert pat.contrast_to_noise(image, region) == pytest.approx(6, rel=0.02)


def test_refusals(blobs):
    grid = blobs.grid
    with pytest.raises(pat.PatsrError, match="flat"):
        pat.compare(blobs, pat.Image(np.ones(grid.shape), grid))
    with pytest.raises(pat.PatsrError, match="NaN"):
        pat.compare(pat.Image(blobs.data * np.nan, grid), blobs)
    with pytest.raises(pat.PatsrError, match="overlap"):
        pat.compare(pat.Image(blobs.data, pat.Grid(grid.shape, 1e-4, (0.1, 0))), blobs)
    with pytest.raises(pat.PatsrError, match="longer line"):
        pat.fwhm(blobs, (2.1e-3, -1.2e-3), (4e-3, -1.2e-3))
    with pytest.raises(pat.PatsrError, match="cover"):
        pat.contrast_to_noise(blobs, np.zeros(grid.shape, bool))
