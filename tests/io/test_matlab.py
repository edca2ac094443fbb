import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import tifffile
from scanner_files import MATLAB_VERSIONS, cell, save_matlab, structs

import napari_patsr as pat
from napari_patsr.io import stored

FRAMES = np.random.default_rng(0).standard_normal((6, 12, 40)).astype(np.float32)
ONE = FRAMES[0]
PICTURE = np.random.default_rng(1).random((30, 90))
RIG = {"detectors": pat.Ring(0.04), "sampling_rate": 50e6}
WRITTEN_BY_OTHERS = Path(__file__).with_name("matlab")


@pytest.fixture(params=MATLAB_VERSIONS)
def read(request, tmp_path):
    def read(variables, **arguments):
        return pat.read(save_matlab(tmp_path / "a.mat", variables, request.param), **RIG | arguments)

    return read


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (cell(*FRAMES), FRAMES),
        (cell(*FRAMES.swapaxes(1, 2), shape=(-1, 1)), FRAMES),
        (cell(*FRAMES, shape=(3, 2)), FRAMES.reshape(2, 3, 12, 40).swapaxes(0, 1)),
        (cell(cell(*FRAMES[:3]), cell(*FRAMES[3:])), FRAMES.reshape(2, 3, 12, 40).swapaxes(0, 1)),
        (cell(ONE), ONE),
        (cell(*ONE), ONE),
        (cell("note", ONE, 5.0), ONE),
        (cell(*[ONE] * 100), [ONE] * 100),
        (cell(*[ONE] * 12), [ONE] * 12),
        (structs(*({"rf": frame, "note": "a" * (i + 1)} for i, frame in enumerate(FRAMES))), FRAMES),
        (cell(*({"daq": {"rf": frame}} for frame in FRAMES)), FRAMES),
        (FRAMES.T, FRAMES),
        (np.moveaxis(FRAMES, 0, -1), FRAMES),
        (FRAMES, FRAMES),
        (scipy.sparse.csc_array(ONE.clip(0).astype(float)), ONE.clip(0)),
    ],
    ids=range(15),
)
@pytest.mark.parametrize("count", [None, 12])
def test_frames_in_cells_structs_and_last_axes(read, value, expected, count):
    scan = read({"data": value, "title": "mouse 3"}, detectors=pat.Ring(0.04, count))
    assert np.array_equal(scan.signals, expected)


def test_a_probe_needs_its_count_to_tell_frames_from_firings(read):
    with pytest.raises(pat.PatsrError, match="number of detectors"):
        read({"data": FRAMES.T}, detectors=pat.Line(3e-4))
    assert np.array_equal(read({"data": FRAMES.T}, detectors=pat.Line(3e-4, 12)).signals, FRAMES)
    assert np.array_equal(read({"data": cell(*FRAMES)}, detectors=pat.Line(3e-4)).signals, FRAMES)


def test_as_many_frames_as_detectors_still_come_last(read):
    frames = np.concatenate([FRAMES, -FRAMES])
    assert np.array_equal(read({"data": frames.T}, detectors=pat.Ring(0.04, 12)).signals, frames)


@pytest.mark.parametrize(
    "variables",
    [
        {"s": structs({"rf": FRAMES[0], "lambda": 700.0}, {"rf": FRAMES[1], "lambda": 850.0})},
        {"rf": cell(*FRAMES[:2]), "wavelengths": [700e-9, 850e-9]},
        {"s": {"rf": FRAMES[:2].T}, "wl": [700.0, 850.0]},
    ],
)
def test_listed_wavelengths_name_the_frames(read, variables):
    scan = read(variables)
    assert scan.axes == (pat.Axis("wavelength", (7e-7, 8.5e-7)),)
    assert np.array_equal(scan.signals, FRAMES[:2])


def test_a_part_is_read_by_name(read):
    variables = {"rf": cell(ONE, FRAMES[1, :, :30]), "s": structs(*({"rf": frame} for frame in FRAMES))}
    with pytest.raises(pat.PatsrError, match=r"rf\{1\}.*rf\{2\}.*s\.rf"):
        read(variables)
    with pytest.raises(pat.PatsrError, match="differ in size"):
        read(variables, variable="rf")
    with pytest.raises(pat.PatsrError, match=r"no numeric variable 'fr'.*s\.rf \(12, 40, 6\)"):
        read(variables, variable="fr")
    assert read(variables, variable="rf{2}").signals.shape == (12, 30)
    assert np.array_equal(read(variables, variable="s.rf{3}").signals, FRAMES[2])
    assert np.array_equal(read(variables, variable="s/rf").signals, FRAMES)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (ONE + 1j * ONE.astype(float), "complex"),
        (ONE > 0, "logical"),
        (np.full((30, 90, 3), 9, "u1"), "colour"),
    ],
)
@pytest.mark.parametrize("variable", [None, "data"])
def test_what_is_no_signal_is_refused_as_what_it_is(read, value, words, variable):
    with pytest.raises(pat.PatsrError, match=f"'data' is .*{words}"):
        read({"data": value}, variable=variable)


def test_masks_pictures_and_spectra_do_not_hide_the_signals(read):
    others = {
        "roi": PICTURE > 0.5,
        "photo": np.full((30, 90, 3), 9, "u1"),
        "f": np.fft.fft(ONE.astype(float)),
    }
    assert np.array_equal(read({"data": ONE, **others}).signals, ONE)


@pytest.mark.parametrize(
    "variables",
    [
        {"iq": ONE + 1j * ONE.astype(float), "result": PICTURE},
        {"rf": cell(*FRAMES), "result": PICTURE},
        {"rf": scipy.sparse.csc_array(ONE.astype(float)), "result": PICTURE},
        {"traces": cell(*(trace[i:] for i, trace in enumerate(ONE))), "result": PICTURE},
        {"s": {"reconImage": PICTURE}},
    ],
    ids=range(5),
)
def test_a_stray_image_is_not_taken_for_the_signals(read, variables):
    with pytest.raises(pat.PatsrError, match=r"(?i)name (it as )?the variable"):
        read(variables)


@pytest.mark.parametrize("version", ["7", "7.3"])
def test_strings_dates_and_tables(version):
    """mat-io wrote these files, with `sino` as np.arange(96).reshape(4, 24)."""
    sino = np.arange(96).reshape(4, 24)
    assert np.array_equal(
        pat.read(WRITTEN_BY_OTHERS / f"string_and_date_v{version}.mat", **RIG).signals, sino
    )
    with pytest.raises(pat.PatsrError, match="'when' is datetime data"):
        pat.read(WRITTEN_BY_OTHERS / f"string_and_date_v{version}.mat", variable="when", **RIG)
    with_table = WRITTEN_BY_OTHERS / f"table_v{version}.mat"
    assert np.array_equal(pat.read(with_table, variable="sino", **RIG).signals, sino)
    with pytest.raises(pat.PatsrError, match=r"'log' is a MATLAB table.*'sino'"):
        pat.read(with_table, **RIG)


def test_strings_that_matlab_wrote(data):
    assert pat.read(data / "formats" / "matrix_beside_string.mat", **RIG).signals.shape == (16, 200)


@pytest.mark.parametrize(
    "value", [cell(*FRAMES.swapaxes(1, 2)), FRAMES.T, structs(*({"rf": f} for f in FRAMES))]
)
def test_a_large_stack_of_version_7_3_stays_in_its_file(tmp_path, monkeypatch, value):
    monkeypatch.setattr(stored, "_EAGER", 1000)
    scan = pat.read(save_matlab(tmp_path / "a.mat", {"data": value}, "7.3"), **RIG)
    assert scan.signals.numblocks == (6, 1, 1)
    assert np.array_equal(pickle.loads(pickle.dumps(scan.signals))[4].compute(), FRAMES[4])


def test_other_array_files_tell_kinds_apart_too(tmp_path):
    np.savez(tmp_path / "a.npz", p=ONE, roi=PICTURE > 0.5)
    assert np.array_equal(pat.read(tmp_path / "a.npz", **RIG).signals, ONE)
    np.savez(tmp_path / "b.npz", iq=ONE * 1j, result=PICTURE)
    with pytest.raises(pat.PatsrError, match="'iq' is complex"):
        pat.read(tmp_path / "b.npz", **RIG)


def test_no_series_of_a_tiff_is_dropped(tmp_path):
    for frame in FRAMES:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert np.array_equal(pat.read(tmp_path / "a.tif", **RIG).signals, FRAMES)
    tifffile.imwrite(tmp_path / "a.tif", PICTURE, append=True)
    with pytest.raises(pat.PatsrError, match="several matrices"):
        pat.read(tmp_path / "a.tif", **RIG)
    assert np.array_equal(pat.read(tmp_path / "a.tif", variable="2", **RIG).signals, FRAMES[1])


def test_a_logical_sparse_array_from_octave_is_no_damage():
    scan = pat.read(WRITTEN_BY_OTHERS / "octave_mask_v6.mat", **RIG)
    assert np.array_equal(scan.signals, np.arange(1, 97).reshape(24, 4).T)
    with pytest.raises(pat.PatsrError, match="'s' holds one of Octave's logical sparse arrays"):
        pat.read(WRITTEN_BY_OTHERS / "octave_mask_in_struct_v7.mat", **RIG)


def test_angles_and_times_beside_the_signals_are_reported(read, tmp_path, caplog):
    variables = {"rf": ONE, "theta": -30.0 * np.arange(12), "t": np.arange(40.0), "gain": np.ones(12)}
    np.savez(tmp_path / "a.npz", **variables)
    read(variables)
    pat.read(tmp_path / "a.npz", **RIG)
    assert [caplog.text.count(f"{name!r} is not used") for name in ("theta", "t", "gain")] == [2, 2, 0]
