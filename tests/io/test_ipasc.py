import h5py
import numpy as np
import pacfish
import pytest
from helpers import peak
from scanner_files import RATE, save_ipasc

import napari_patsr as pat
from napari_patsr.io import stored

FRAMES = np.random.default_rng(0).standard_normal((3, 2, 8, 50)).astype(np.float32)
DATA = FRAMES.transpose(2, 3, 1, 0)
LINE = np.outer(np.arange(8) - 3.5, (3e-4, 0, 0))
ANGLES = np.arange(24) * np.pi / 12
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES])
TURN = np.random.default_rng(1).standard_normal((24, 50)).astype(np.float32)
NONE = np.zeros((24, 3))
ABOUT_Z = np.outer(ANGLES, (0, 0, 1))


@pytest.fixture
def read(tmp_path):
    return lambda *arguments, **tags: pat.read(save_ipasc(tmp_path / "a.hdf5", *arguments, **tags))


@pytest.mark.parametrize(
    ("positions", "orientation", "view", "middle", "facing"),
    [
        (np.add(LINE, (0, 0, 0.02)), (0, 0, -1), None, 0.02, (0, -1)),
        (np.add(LINE, (0, 0.01, 0.02)), (0, 1, 0), None, 0.01, (0, 1)),
        (LINE[:, [1, 0, 2]] + (0, 0, 0.01), (0, 0, -1), (0, 0, -0.01, 0.01, 0, 0.02), 0.01, (0, -1)),
        (np.add(LINE, (0, 0, 0.02)), None, (-0.01, 0.01, 0, 0, 0, 0.02), 0.02, (0, -1)),
        (LINE, (0, 0, -1), (-0.01, 0.01, 0, 0, 0, 0.02), 0, (0, 1)),  # as SIMPA writes it
    ],
)
def test_a_probe_looks_where_its_file_says(read, positions, orientation, view, middle, facing):
    detectors = read(DATA, positions, orientation, view).detectors
    assert detectors.positions == pytest.approx(pat.Line(3e-4, 8, (0, middle)).positions)
    assert detectors.normals == pytest.approx(np.tile(facing, (8, 1)))


@pytest.mark.parametrize("orientations", [-CIRCLE, (0, 1, 0), (0, 0, 1), (0, 0, 0), CIRCLE])
def test_a_ring_faces_its_field_of_view(read, orientations):
    view = (-0.01, 0.01, -0.01, 0.01, 0, 0)
    assert read(TURN, 0.04 * CIRCLE, orientations, view).detectors == pat.Ring(0.04, 24)


def test_tilted_elements_keep_their_normals(read):
    normals = np.roll(-CIRCLE, 1, axis=0)
    assert read(TURN, 0.04 * CIRCLE, normals).detectors.normals == pytest.approx(normals[:, :2])


@pytest.mark.parametrize(
    ("position", "poses"),
    [
        ((0.04, 0, 0), np.hstack([NONE, ABOUT_Z])),
        ((0.04, 0, 0), np.hstack([0.04 * (CIRCLE - CIRCLE[0]), NONE])),
        ((0.04, 0, 0), np.hstack([0.04 * (CIRCLE - CIRCLE[0]), ABOUT_Z])),
        ((0.04, 0, 0), np.hstack([0.04 * CIRCLE, ABOUT_Z])),
        ((0, 0, 0), np.hstack([0.04 * CIRCLE, ABOUT_Z])),
        ((0.04, 0, 0), np.hstack([NONE, -ABOUT_Z[:, [0, 2, 1]]])),
    ],
    ids=range(6),
)
def test_a_rotated_element_is_a_ring(read, position, poses):
    scan = read(TURN.T[None, :, None], [position], (-1, 0, 0), measurement_spatial_poses=poses)
    assert scan.detectors == pat.Ring(0.04, 24)
    assert np.array_equal(scan.signals, TURN)


def test_turns_of_two_elements_at_two_heights_with_an_energy_a_shot(read):
    poses = np.zeros((24, 6))
    poses[:, 5] = np.tile(ANGLES[:12], 2)
    poses[12:, 2] = 1e-3
    energies = np.linspace(1, 2, 24)
    data = np.tile(TURN.reshape(2, 12, 50), (1, 2, 1)).swapaxes(1, 2)[:, :, None] * energies
    tags = {"measurement_spatial_poses": poses, "measurements_per_image": 12, "pulse_energy": energies}
    scan = read(data, [(0.04, 0, 0), (-0.04, 0, 0)], **tags)
    assert (scan.detectors, scan.axes) == (pat.Ring(0.04, 24), (pat.Axis("position", (0, 1e-3)),))
    assert scan.signals / scan.shots.energies[:, None, None] == pytest.approx(
        np.array([TURN, TURN]), abs=1e-5
    )


def test_poses_that_cannot_be_used_are_reported(read, tmp_path, caplog):
    in_degrees = np.hstack([NONE, np.degrees(ABOUT_Z)])
    path = save_ipasc(
        tmp_path / "b.hdf5", TURN.T[None, :, None], [(0.04, 0, 0)], measurement_spatial_poses=in_degrees
    )
    with pytest.raises(pat.PatsrError, match="its detectors"):
        pat.read(path)
    assert "beyond a turn in radians" in caplog.text
    assert np.array_equal(pat.read(path, detectors=pat.Ring(0.04)).signals, TURN)
    freehand = np.outer(range(3), (1e-4, 1e-3, 0, 0.01, 0, 0))
    scan = read(DATA, LINE, (0, 0, 1), measurement_spatial_poses=freehand)
    assert "probe's own coordinates" in caplog.text
    assert scan.axes[0] == pat.Axis("position", (0, 1e-3, 2e-3))


EACH = np.arange(1.0, 7).reshape(3, 2)


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        (EACH.T, EACH),
        (EACH, EACH),
        (EACH.ravel(), EACH),
        ([1, 2, 3], [[1], [2], [3]]),
        ([1, 2], [1, 2]),
        (5, 5),
    ],
)
def test_energies_and_times_of_shots(read, tag, expected):
    shots = read(DATA, LINE, pulse_energy=tag, measurement_timestamps=np.add(tag, 1.6e9)).shots
    assert np.array_equal(shots.energies, np.broadcast_to(expected, (3, 2)))
    assert np.array_equal(shots.times + shots.start, shots.energies + 1.6e9)


def test_energies_by_element_accounted_for_or_unfit(read, caplog):
    energies = np.linspace(1, 2, 24).reshape(8, 3)
    scan = read(DATA * energies[:, None, None], LINE, pulse_energy=energies)
    assert scan.signals / scan.shots.energies[..., None, None] == pytest.approx(FRAMES, abs=1e-5)
    assert read(DATA, LINE, pulse_energy=[0]).pulse_energies is None
    assert read(DATA, LINE, pulse_energy=np.ones(5)).pulse_energies is None
    assert "pulse_energy is not used" in caplog.text


@pytest.mark.parametrize("eager", [2**26, 100])
@pytest.mark.parametrize(
    ("data", "wavelengths", "expected"),
    [
        (DATA, [700, 850], FRAMES),
        (DATA[..., 0], [700, 850], FRAMES[0]),
        (DATA[:, :, 0], [700], FRAMES[:, 0]),
        (DATA[..., 0, 0], [700], FRAMES[0, 0]),
    ],
)
@pytest.mark.parametrize("matlab", [False, True])
def test_missing_and_reversed_axes(read, monkeypatch, data, wavelengths, expected, matlab, eager):
    monkeypatch.setattr(stored, "_EAGER", eager)
    scan = read(data.T if matlab else data, LINE, sizes=data.shape, acquisition_wavelengths=wavelengths)
    assert np.array_equal(np.asarray(scan.signals), expected)
    assert np.unique(scan.shots.wavelengths) * 1e9 == pytest.approx(wavelengths)


def through_pacfish(scan, folder):
    """Return what PACFISH sees of a scan, and the scan from the copy that it makes, of the standard tags."""
    pat.write(folder / "ours.hdf5", scan, overwrite=True)
    theirs = pacfish.load_data(str(folder / "ours.hdf5"))
    pacfish.write_data(str(folder / "theirs.hdf5"), theirs)
    return theirs, pat.read(folder / "theirs.hdf5")


@pytest.mark.parametrize("measurements", [2, 3])
def test_the_standard_tags_hold_each_shot(tmp_path, measurements):
    each = EACH[:measurements]
    shots = pat.Shots(times=each - 1, energies=each, start=1.6e9)
    axes = (pat.Axis("position", np.arange(measurements) * 1e-3), pat.Axis("wavelength", (7e-7, 8.5e-7)))
    scan = pat.Scan(FRAMES[:measurements], pat.Line(3e-4), RATE, axes=axes, shots=shots)
    theirs, again = through_pacfish(scan, tmp_path)
    assert pacfish.ConsistencyChecker().check_acquisition_meta_data(theirs.meta_data_acquisition)
    assert (again.shots, again.axes) == (scan.shots, scan.axes)
    theirs, again = through_pacfish(pat.clean(scan), tmp_path)
    assert (theirs.get_pulse_energy(), again.pulse_energies) == (0, None)


def test_a_single_wavelength_goes_both_ways(read, tmp_path):
    scan = read(DATA[..., :1, :1], LINE, acquisition_wavelengths=[532e-9], pulse_energy=[0.02])
    theirs, again = through_pacfish(scan, tmp_path)
    assert (theirs.get_acquisition_wavelengths(), theirs.get_pulse_energy()) == (532e-9, 0.02)
    assert (again.signals.shape, again.shots) == ((8, 50), scan.shots)


@pytest.mark.parametrize("offset", [2e-6, 2.01e-6, -1e-6])
def test_other_programs_get_time_zero_and_we_lose_nothing(tmp_path, offset):
    grid = pat.Grid((41, 41), 1e-4, (1e-3, 6e-3))
    source = pat.Image(np.exp(-(np.hypot(grid.x - 2e-3, grid.y[:, None] - 7e-3) ** 2) / 4e-8), grid)
    made = pat.simulate(source, pat.Line(3e-4, 32), sampling_rate=RATE, samples=400, time_offset=offset)
    scan = pat.Scan(made.signals + 50, acquisition=made.acquisition)
    theirs, again = through_pacfish(scan, tmp_path)
    assert np.ptp(theirs.binary_time_series_data) < 1  # no step where the record starts
    assert theirs.get_sizes().tolist() == list(theirs.binary_time_series_data.shape)
    assert again.time_offset == 0
    assert peak(pat.reconstruct(again, grid=grid)) == pytest.approx((2e-3, 7e-3), abs=1.1e-4)
    ours = pat.read(tmp_path / "ours.hdf5")
    assert ours.time_offset == offset
    assert np.array_equal(ours.signals, scan.signals)


@pytest.mark.parametrize("offset", [5e-7, -5e-7])
def test_a_delayed_stack_stays_in_its_file(tmp_path, monkeypatch, offset):
    monkeypatch.setattr(stored, "_EAGER", 5000)
    pat.write(
        tmp_path / "a.hdf5",
        pat.Scan(FRAMES, pat.Line(3e-4), RATE, time_offset=offset, axes=("t", "wavelength")),
    )
    signals = pat.read(tmp_path / "a.hdf5").signals
    assert signals.numblocks == (3, 2, 1, 1)
    assert np.array_equal(signals.compute(), FRAMES)


def test_a_record_that_ends_before_the_shot_is_refused(tmp_path):
    with pytest.raises(pat.PatsrError, match="Check the time offset"):
        pat.write(tmp_path / "a.hdf5", pat.Scan(FRAMES, pat.Line(3e-4), RATE, time_offset=-1e-5))


def test_tags_in_another_file_are_not_read(tmp_path):
    np.ones(3).tofile(tmp_path / "private")
    with h5py.File(save_ipasc(tmp_path / "a.hdf5", DATA, LINE), "r+") as file:
        file.create_dataset(
            "meta_data/pulse_energy", (3,), "f8", external=[(str(tmp_path / "private"), 0, 24)]
        )
    with pytest.raises(pat.PatsrError, match="other files"):
        pat.read(tmp_path / "a.hdf5")
