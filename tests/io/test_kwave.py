import h5py
import numpy as np
import pytest
from scanner_files import RATE, save_kwave

import napari_patsr as pat

SIZE = (160, 141)
GRID = pat.Grid((40, 40), 1.5e-4)
TRUTH = pat.Image(np.exp(-(np.hypot(GRID.x - 1.5e-3, GRID.y[:, None] + 0.8e-3) ** 2) / 4e-4**2), GRID)


@pytest.fixture(scope="module")
def ring():
    """A mask's indices from 1, and the pressure as (1, time, sensor)."""
    points = np.rint(pat.Ring(6e-3, 64).positions / 1e-4).astype(int) + np.array(SIZE) // 2
    mask = np.zeros(SIZE, bool)
    mask[*points.T] = True
    y, x = np.nonzero(mask.T)
    sensors = pat.Detectors((np.column_stack([x, y]) - np.array(SIZE) // 2) * 1e-4)
    signals = pat.simulate(TRUTH, sensors, sampling_rate=RATE, samples=400).signals
    return (np.flatnonzero(mask.ravel(order="F")) + 1).astype("u8")[None, None], signals.T[None]


def test_the_mask_gives_the_sensors_and_a_late_start_the_offset(tmp_path, ring):
    indices, pressure = ring
    scan = pat.read(
        save_kwave(tmp_path / "a.h5", "output", SIZE, 400, p=pressure[:, 40:], sensor_mask_index=indices)
    )
    assert (scan.sampling_rate, scan.time_offset, scan.waves) == (RATE, pytest.approx(1e-6), 2)
    image = pat.reconstruct(scan, grid=GRID)
    assert image.unit == "pressure"
    ideal = pat.simulate(TRUTH, pat.Ring(6e-3, 64), sampling_rate=RATE, samples=400)
    assert np.abs(image.data - pat.reconstruct(ideal, grid=GRID).data).max() < 0.02


def test_without_a_mask_the_input_file_serves_and_a_ring_is_refused(tmp_path, ring):
    indices, pressure = ring
    output = save_kwave(tmp_path / "run_output.h5", "output", SIZE, 400, p=pressure)
    with pytest.raises(pat.PatsrError, match="does not state its detectors"):
        pat.read(output)
    with pytest.raises(pat.PatsrError, match=r"column-major.*--copy_sensor_mask"):
        pat.read(output, detectors=pat.Ring(6e-3))
    setup = {"sensor_mask_index": indices, "c0": np.full((1, 1, 1), 1520, "f4")}
    save_kwave(tmp_path / "run_input.h5", "input", SIZE, 399, **setup)
    with pytest.raises(pat.PatsrError, match="does not state its detectors"):
        pat.read(output)
    save_kwave(tmp_path / "run_input.h5", "input", SIZE, 400, **setup)
    scan = pat.read(output)
    assert (scan.sound_speed, scan.detectors.circle.radius) == (1520, pytest.approx(6e-3, abs=5e-5))
    with pytest.raises(pat.PatsrError, match="input file, which holds no signals"):
        pat.read(tmp_path / "run_input.h5")


def test_sensors_in_order_round_a_ring_may_be_called_one(tmp_path):
    signals = pat.simulate(TRUTH, pat.Ring(6e-3, 32), sampling_rate=RATE, samples=400).signals
    path = save_kwave(tmp_path / "a.h5", "output", SIZE, 400, p=signals.T[None])
    assert np.array_equal(pat.read(path, detectors=pat.Ring(6e-3)).signals, signals)


@pytest.mark.parametrize(("row", "facing"), [(11, 1), (131, -1)])
def test_a_cuboid_is_a_line_that_faces_the_middle(tmp_path, rng, row, facing):
    signals = rng.standard_normal((21, 50), np.float32)
    corners = np.array([[[71, row, 1, 91, row, 1]]], "u8")
    datasets = {"p/1": signals.T[:, None, None], "sensor_mask_corners": corners}
    scan = pat.read(save_kwave(tmp_path / "a.h5", "output", SIZE, 50, **datasets))
    assert np.array_equal(scan.signals, signals)
    assert scan.detectors.positions == pytest.approx(pat.Line(1e-4, 21, (0, -6e-3 * facing)).positions)
    assert scan.detectors.facing.tolist() == [0, facing]


def test_a_field_is_not_taken_for_signals(tmp_path):
    with pytest.raises(pat.PatsrError, match="--p_raw"):
        pat.read(save_kwave(tmp_path / "a.h5", "output", SIZE, 50, p_final=np.ones((1, 40, 100))))


def test_another_programs_p_and_dt_are_a_bare_matrix(tmp_path, rng):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.attrs["file_type"] = "output"
        file.update(p=rng.standard_normal((1, 8, 50)), dt=1 / RATE)
    assert pat.read(tmp_path / "a.h5", detectors=pat.Ring(6e-3), sampling_rate=RATE).signals.shape == (8, 50)
