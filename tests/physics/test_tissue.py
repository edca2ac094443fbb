import numpy as np
import pytest
from helpers import error, peak

import napari_patsr as pat

RING = pat.Ring(6e-3, 12, 7)
GRID = pat.Grid((90, 96), 0.15e-3, (0.2e-3, 0))


@pytest.fixture(scope="module")
def ring_tissue(data):
    with np.load(data / "kwave" / "ring_tissue.npz") as stored:
        grid = pat.Grid((384, 384), 1e-4, (-0.5e-4, -0.5e-4))
        return pat.Medium.from_k_wave(
            grid, *(stored[name] for name in ("sound_speed", "density", "alpha_coeff", "alpha_power"))
        )


def test_against_k_wave(kwave, ring_tissue):
    scan, truth, _ = kwave("ring_tissue")
    ours = pat.simulate(truth, scan.detectors, sampling_rate=100e6, samples=1600, medium=ring_tissue)
    assert error(ours.signals, scan.signals) < 0.01
    assert "medium=medium" in ours.settings.to_python()


def test_time_reversal_beats_back_projection_at_any_speed(kwave, ring_tissue):
    scan, _, truth = kwave("ring_tissue")
    image = pat.reconstruct(scan, grid=truth.grid, method="time-reversal", medium=ring_tissue)
    others = (
        pat.reconstruct(pat.calibrate(scan, sound_speed=c), grid=truth.grid, method="fbp")
        for c in range(1480, 1580, 5)
    )
    assert error(image.data, truth.data) < 0.1 < 0.25 < min(error(other.data, truth.data) for other in others)


@pytest.mark.parametrize("medium", [None, pat.Medium(pat.Grid((30, 30), 0.9e-3))])
def test_time_reversal_needs_no_fine_medium(small_scan, blobs, medium):
    image = pat.reconstruct(small_scan, grid=blobs.grid, method="time-reversal", medium=medium)
    assert error(image.data, pat.reconstruct(small_scan, grid=blobs.grid).data) < 0.1
    assert peak(image) == pytest.approx((2.1e-3, -1.2e-3), abs=1e-4)


@pytest.mark.parametrize(
    ("pixel", "more"),
    [
        (0.15e-3, {}),
        (0.11e-3, {"time_offset": -1e-6, "sampling_rate": 17e6}),
        (0.4e-3, {}),
        (0.15e-3, {"transducer": pat.Transducer(2e6, width=1e-3)}),
    ],
)
def test_a_uniform_medium_gives_the_exact_answer(blobs, pixel, more):
    medium = pat.Medium(pat.Grid((round(15e-3 / pixel),) * 2, pixel), 1540, 1100)
    exact = pat.simulate(blobs, RING, samples=500, sound_speed=1540, **more)
    assert np.array_equal(
        pat.simulate(blobs, RING, samples=500, medium=medium, **more).signals, exact.signals
    )
    solved = pat.simulate(blobs, RING, samples=500, medium=medium, solver="k-space", **more)
    assert 0 < error(solved.signals, exact.signals) < 0.01


@pytest.mark.parametrize("detectors", [RING, pat.Line(1e-3, 13, (0, -1e-3))])
def test_the_boundary_reflects_under_60_decibels(detectors):
    point = pat.Image(np.ones((3, 3)), pat.Grid((3, 3), 0.15e-3, (1e-3, 0)))
    near = pat.simulate(point, detectors, samples=700, solver="k-space").signals
    density = np.full((191, 191), 1000)
    density[0, 0] = 1001  # so that none of the medium is left out; its edges are too far away to be detected
    medium = pat.Medium(pat.Grid((191, 191), 0.15e-3, (1e-3, 0)), density=density)
    far = pat.simulate(point, detectors, samples=700, medium=medium)
    assert np.abs(near - far.signals).max() < 1e-3 * np.abs(near).max()


def plane_wave(medium, places):
    """A pulse from x = -3 mm, recorded before the ends of its line source are."""
    line = pat.Image(np.ones((200, 1)), pat.Grid((200, 1), 0.15e-3, (-3e-3, 0)))
    return pat.simulate(line, pat.Detectors([(x, 0) for x in places]), samples=330, medium=medium).signals


WIDE = pat.Grid((204, 70), 0.15e-3)


def test_bone_reflects_and_transmits_as_its_impedance_says():
    bone = np.broadcast_to(WIDE.x > 0, WIDE.shape)
    before, inside = plane_wave(
        pat.Medium(WIDE, np.where(bone, 2800, 1500), np.where(bone, 1900, 1000)), (-1.5e-3, 2e-3)
    )
    reflection = (2800 * 1900 - 1.5e6) / (2800 * 1900 + 1.5e6)
    assert before[100:200].sum() / before[:100].sum() == pytest.approx(reflection, rel=0.01)
    assert inside[:200].sum() / before[:100].sum() == pytest.approx(1 + reflection, rel=0.01)


@pytest.mark.parametrize("power", [0.6, 0.999, 1, 1.001, 1.5, 2])
def test_absorption_and_dispersion_follow_the_power_law(power):
    near, far = np.fft.rfft(
        plane_wave(pat.Medium(WIDE, absorption=2, absorption_power=power), (-1e-3, 3e-3)), 1000
    )
    megahertz, ratio = np.array([1.0, 2.0]), (far / near)[[20, 40]]
    loss = 2 * megahertz**power * 0.4 / 8.686  # nepers in 4 mm
    assert -np.log(np.abs(ratio)) == pytest.approx(loss, rel=0.04)
    if power == 1:
        lead = 2 / np.pi * np.log(megahertz) * loss
    else:
        lead = -np.tan(np.pi * power / 2) * (loss - loss[0] * megahertz)
    assert np.angle(ratio * np.exp(2j * np.pi * megahertz * 4 / 1.5)) == pytest.approx(lead, abs=0.015)


@pytest.mark.parametrize("power", [0.99, 1.001])
def test_signals_are_continuous_in_the_absorption_power(blobs, power):
    labels = pat.Image(np.hypot(GRID.x - 1e-3, GRID.y[:, None]) // 2e-3, GRID)
    tissues = {1: "bone", 2: "skin", 3: "fat", 4: "fat", 5: "fat"}
    near, at_one = (
        pat.simulate(blobs, RING, samples=300, medium=pat.Medium.from_labels(labels, tissues, y)).signals
        for y in (power, 1)
    )
    assert 0 < error(near, at_one) < abs(power - 1)


def test_detectors_keep_their_order_and_frames_add(blobs, rng):
    labels = pat.Image(np.hypot(GRID.x - 1e-3, GRID.y[:, None]) // 2e-3 == 1, GRID)
    medium, order = pat.Medium.from_labels(labels, {1: "bone"}), rng.permutation(12)
    stack = pat.Image([blobs.data, blobs.data[::-1], blobs.data + 2 * blobs.data[::-1]], blobs.grid)
    first, second, both = pat.simulate(stack, RING, samples=300, medium=medium).signals
    assert error(both, first + 2 * second) < 1e-4
    shuffled = pat.simulate(blobs, pat.Detectors(RING.positions[order]), samples=300, medium=medium)
    assert error(shuffled.signals, first[order]) < 5e-3


def test_the_wave_is_kept_in_place(blobs):
    kept = []
    pat.simulate(blobs, RING, samples=300, medium=pat.Medium(GRID), on_wave=kept.append)
    (wave,) = kept
    assert wave.axes[0].name == "time"
    assert pat.compare(pat.Image(wave.data[0], wave.grid), blobs).correlation > 0.99
    assert np.abs(wave.data[-1]).max() < 0.3


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda _: pat.Medium(GRID, np.full((90, 96), 1500), np.ones((90, 95))), "shape"),
        (lambda _: pat.Medium(GRID, np.eye(90, 96) * 1500), "lowest sound speed is 0"),
        (lambda _: pat.Medium(GRID, density=-1), "density is -1"),
        (lambda _: pat.Medium.from_labels(pat.Image(np.eye(90, 96), GRID), {}), "label 1 has no tissue"),
        (
            lambda blobs: pat.simulate(blobs, pat.Ring(8e-3, 8), medium=pat.Medium(GRID)),
            "detector at .* outside",
        ),
        (lambda blobs: pat.simulate(blobs, RING, medium=pat.Medium(GRID, absorption=1), waves=3), "2D waves"),
        (
            lambda _: pat.simulate(
                pat.Image(np.ones((4, 4)), pat.Grid((4, 4), 2e-7)),
                RING,
                samples=99,
                medium=pat.Medium(GRID, absorption=1),
            ),
            "too large",
        ),
    ],
)
def test_refusals(blobs, job, words):
    with pytest.raises(pat.PatsrError, match=words):
        job(blobs)
