from dataclasses import replace

import numpy as np
import pytest
from helpers import error

import napari_patsr as pat
from napari_patsr.core.stacks import frames_of

ENERGIES = np.array([[1.0, 2.0], [4.0, 3.0], [0.5, 6.0]])
SHOTS = pat.Shots(
    times=np.arange(6).reshape(3, 2) / 10,
    positions=[[0.05], [0.051], [0.052]],
    energies=ENERGIES,
    start=1.6e9,
)
AXES = ("position", pat.Axis("wavelength", (7e-7, 8.5e-7)))


@pytest.fixture
def study(small_scan):
    signals = small_scan.signals * ENERGIES[..., None, None]
    return pat.Scan(signals, acquisition=small_scan.acquisition, axes=AXES, shots=SHOTS)


def test_values_are_broadcast_and_axes_fill_in_their_own(study):
    assert study.shots.wavelengths.tolist() == [[7e-7, 8.5e-7]] * 3
    assert study.shots.positions[:, 1].tolist() == [0.05, 0.051, 0.052]
    assert study.pulse_energies == tuple(ENERGIES.ravel())
    with pytest.raises(ValueError, match="read-only"):
        study.shots.times[0, 0] = 1


def test_an_axis_overrules_only_the_values_that_contradict_it(study):
    retyped = replace(study, axes=(pat.Axis("time", (0, 0.2, 0.4)), pat.Axis("wavelength", (6e-7, 9e-7))))
    assert retyped.shots.wavelengths[2].tolist() == [6e-7, 9e-7]
    assert np.array_equal(retyped.shots.times, study.shots.times)


@pytest.mark.parametrize(
    ("shots", "words"),
    [
        ({"times": [0, 1, 2]}, r"times have the shape \(3,\)"),
        ({"energies": 0}, "positive"),
        ({"times": "a"}, "numbers"),
    ],
)
def test_wrong_shots_are_refused(study, shots, words):
    with pytest.raises(pat.PatsrError, match=words):
        replace(study, shots=pat.Shots(**shots))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("step", ["reconstruct", "correct"])
def test_shots_reach_the_image_which_is_per_unit_of_energy(study, blobs, step, lazy, tmp_path):
    image = getattr(pat, step)(study, grid=blobs.grid, lazy=lazy)
    assert image.shots == replace(study.shots, normalised=True)
    assert error(np.asarray(image.data[2, 0]), np.asarray(image.data[1, 1])) < 1e-3
    pat.write(tmp_path / "image.ome.tif", image)
    assert pat.read(tmp_path / "image.ome.tif").shots == image.shots


@pytest.mark.parametrize("lazy", [False, True])
def test_a_method_that_takes_signals_as_they_are_says_so(study, blobs, lazy):
    assert pat.reconstruct(study, grid=blobs.grid, method="das", lazy=lazy).shots == study.shots


def test_scans_compare_and_are_divided_only_once(study, small_scan, tmp_path):
    per_joule = pat.clean(pat.Scan(small_scan.signals, acquisition=small_scan.acquisition)).signals
    pat.write(tmp_path / "clean.hdf5", pat.clean(study))
    again = pat.clean(pat.read(tmp_path / "clean.hdf5"))
    assert again.pulse_energies is None
    assert np.array_equal(again.shots.energies, ENERGIES)
    assert error(again.signals[1, 0], per_joule) < 1e-5
    alone = frames_of(study)((2, 1))
    assert (alone.shots.wavelengths, alone.shots.times, alone.pulse_energies) == (8.5e-7, 0.5, (6,))
    assert error(pat.clean(alone).signals, per_joule) < 1e-5


def test_energies_can_be_given_late_or_set_aside(study, small_scan):
    assert not replace(small_scan, pulse_energies=[2]).cleaned
    assert replace(study, pulse_energies=None).shots == replace(study.shots, energies=None)


def test_replace_can_take_frames_from_a_stack(study, blobs):
    cleaned = pat.clean(study)
    assert replace(cleaned, signals=cleaned.signals[0, 0], axes=()).shots.wavelengths is None
    row = replace(study, signals=study.signals[0], axes=AXES[1:], pulse_energies=[1, 2])
    assert (row.shots.wavelengths.tolist(), row.shots.times) == ([7e-7, 8.5e-7], None)
    assert row.pulse_energies == (1, 2)
    assert replace(study, signals=study.signals[0, 0], axes=(), pulse_energies=None).frames == 1
    image = pat.reconstruct(cleaned, grid=blobs.grid)
    assert replace(image, data=image.data.mean(axis=(0, 1)), axes=()).shots.start == study.shots.start


def test_replace_does_not_lose_energies_that_are_yet_to_be_divided_by(study):
    with pytest.raises(pat.PatsrError, match="energies have the shape"):
        replace(study, signals=study.signals[0, 0], axes=())
