import pickle

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile

import napari_patsr as pat
from napari_patsr.io.reading import one_recording

SIGNALS = np.random.default_rng(0).standard_normal((12, 40)).round(4)
RIG = {"detectors": pat.Ring(0.04), "sampling_rate": 50e6}


def table(delimiter=",", rows=SIGNALS, end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in np.asarray(rows).tolist())


def labelled(labels, delimiter=","):
    return "".join(
        f"{label}{delimiter}{row}\n"
        for label, row in zip(labels, table(delimiter, SIGNALS.T).splitlines(), strict=True)
    )


def save_v73(path, signals):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["sinogram"] = signals.T
        file["sinogram"].attrs["MATLAB_class"] = b"double"


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("name", "save"),
    [
        (
            "é scan.MAT",
            lambda path, signals: scipy.io.savemat(
                path, {"fs": 5e7, "t": np.arange(40), "xy": np.ones((12, 2)), "p": signals}, appendmat=False
            ),
        ),
        ("scan.mat", save_v73),
        ("scan.npy", np.save),
        ("scan.txt", np.savetxt),
        ("scan.npz", lambda path, signals: np.savez_compressed(path, fs=5e7, p=signals, note="text")),
        ("scan.tif", tifffile.imwrite),
        (
            "struct.mat",
            lambda path, signals: scipy.io.savemat(path, {"scan": {"fs": 5e7, "rf": {"p": signals}}}),
        ),
    ],
)
def test_bare_matrices(tmp_path, name, save, transposed):
    save(tmp_path / name, SIGNALS.T if transposed else SIGNALS)
    scan = pat.read(tmp_path / name, **RIG)
    assert np.array_equal(scan.signals, SIGNALS.astype(np.float32))
    assert (scan.detectors.count, scan.sound_speed) == (12, 1500)
    assert scan.settings.steps[0].arguments["time_axis"] == (0 if transposed else 1)


@pytest.mark.parametrize(
    "text",
    [
        table(", "),
        table("\t"),
        table(";").replace(".", ","),
        table("\t").replace(".", ","),
        table(" ").replace(".", ","),
        table(rows=[[f'"{value}"'.replace(".", ",") for value in row] for row in SIGNALS]),
        "\ufeff" + table(end="\r\n"),
        table(end="\r"),
        table(end=",\n\n,,,\n"),
        table().replace("-", "\N{MINUS SIGN}"),
        "Scan 3, 50 MHz\n12,40\n# a remark\n" + table() + "End of data\n",
        ",".join(f"s{i}" for i in range(40)) + "\n" + table(),
        table(rows=[range(40)]) + table(),
        "time," + ",".join(f"ch{i}" for i in range(12)) + "\n" + labelled(np.arange(40) * 2e-8),
        "," + table(rows=[range(12)]) + labelled(range(40)),
        "t;" + table(";", [np.arange(12) * 30.0]) + labelled(range(1, 41), ";"),
        labelled([f"row {i}" for i in range(40)]),
        table(rows=np.column_stack([SIGNALS.T, np.arange(40) * 0.02])),
    ],
    ids=range(18),
)
def test_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "scan.csv").write_bytes(text.encode())
    scan = pat.read(tmp_path / "scan.csv", **RIG)
    assert np.array_equal(scan.signals, SIGNALS.astype(np.float32))
    assert scan.time_offset == 0


def test_a_time_column_that_starts_before_the_shot_sets_the_offset(tmp_path):
    (tmp_path / "scan.csv").write_text(labelled((np.arange(40) - 10) * 0.02))
    assert pat.read(tmp_path / "scan.csv", **RIG).time_offset == pytest.approx(-0.2e-6)


def test_axes_are_settled_by_the_count_or_asked_for(tmp_path):
    np.save(tmp_path / "square.npy", SIGNALS[:, :16])
    with pytest.raises(pat.PatsrError, match="time axis"):
        pat.read(tmp_path / "square.npy", **RIG)
    assert pat.read(tmp_path / "square.npy", **RIG, time_axis=0).signals.shape == (16, 12)
    np.save(tmp_path / "stack.npy", np.stack([SIGNALS] * 5, axis=-1))
    assert pat.read(
        tmp_path / "stack.npy", detectors=pat.Ring(0.04, 40), sampling_rate=5e7
    ).signals.shape == (5, 40, 12)
    with pytest.raises(pat.PatsrError, match="13 detectors"):
        pat.read(tmp_path / "square.npy", detectors=pat.Ring(0.04, 13), sampling_rate=5e7)


def test_what_is_missing_is_asked_for(tmp_path):
    scipy.io.savemat(tmp_path / "two.mat", {"before": SIGNALS, "after": 2 * SIGNALS})
    with pytest.raises(pat.PatsrError, match=r"before.*after"):
        pat.read(tmp_path / "two.mat", **RIG)
    with pytest.raises(pat.PatsrError, match="detectors or sampling rate"):
        pat.read(tmp_path / "two.mat", variable="after")
    assert np.allclose(pat.read(tmp_path / "two.mat", variable="after", **RIG).signals, 2 * SIGNALS)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"just some words\nand more\n", "no table"),
        ("a.csv", table().encode()[:-30], "Line 12 has"),
        ("a.csv", table().replace(str(SIGNALS[0, 3]), "x").encode(), "Line 1 holds 'x'"),
        ("a.csv", table().replace(str(SIGNALS[0, 0]), "x").encode(), "Line 1 holds 'x'"),
        ("a.csv", table().replace(str(SIGNALS[4, 3]), "nan").encode(), "NaN"),
        ("a.csv", table(";", [["1,234", "12", "-2,001", "5", "7"]] * 12).encode(), "thousands"),
        ("a.csv", table().replace(str(SIGNALS[1, 0]), "#DIV/0!").encode(), "Line 2 holds '#DIV"),
        ("a.csv", ("a," * 40 + "dead\n" + table(end=",\n")).encode(), "'dead' is empty"),
        ("a.txt", SIGNALS.astype(np.float32).tobytes() + bytes(8), "raw binary"),
        ("a.npy", pickle.dumps(SIGNALS), "cannot be read"),
        ("a.mat", b"not a MATLAB file" * 20, "cannot be read"),
        ("a.hdf5", b"not HDF5", "cannot be read"),
        ("a.xlsx", b"PK", "Scans are read from"),
    ],
    ids=range(14),
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pat.PatsrError, match=f"^{name}: .*{words}"):
        pat.read(tmp_path / name, **RIG)


def test_pickles_and_huge_headers_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}] * 5] * 5, object))
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("signals", (10**6, 10**7), "f4", chunks=(8, 8))
    for name, words in (("objects.npy", "objects"), ("huge.h5", "too large"), ("absent.mat", "no such file")):
        with pytest.raises(pat.PatsrError, match=words):
            pat.read(tmp_path / name, **RIG)


def test_a_damaged_table_gives_a_scan_or_a_refusal(tmp_path, rng):
    outcomes = set()
    for _ in range(200):
        content = bytearray(table().encode())
        for place in rng.integers(len(content), size=rng.integers(1, 4)):
            content[place] = rng.choice(list(b'0,;."\n e-\xff'))
        (tmp_path / "scan.csv").write_bytes(content)
        try:
            outcomes.add(pat.read(tmp_path / "scan.csv", **RIG).signals.shape)
        except pat.PatsrError:
            outcomes.add("refused")
    assert outcomes == {(12, 40), "refused"}


def test_a_published_text_file(data):
    scan = pat.read(
        data / "formats" / "circular_three_points.txt", detectors=pat.Ring(17e-3), sampling_rate=25e6
    )
    focus = pat.autofocus(scan)
    assert focus.radius == pytest.approx(15e-3, abs=5e-5)
    image = pat.reconstruct(focus.scan)
    bright = image.grid.x[(image.data > 0.6 * image.data.max()).any(axis=0)]
    assert set(np.round(bright * 1e3)) == {-8, 0, 8}


def shots(detectors, blobs, **timing):
    timing = {"sampling_rate": 40e6, "transducer": pat.Transducer(3e6), "snr": 30, "seed": 1} | timing
    return np.asarray(pat.simulate(blobs, detectors, **timing).signals)


@pytest.mark.parametrize("stored", [np.asarray, np.transpose, lambda signals: np.stack([signals] * 3)])
@pytest.mark.parametrize(
    ("detectors", "timing"),
    [
        (pat.Ring(12e-3, 1200), {"samples": 560}),
        (pat.Ring(30e-3, 900), {"samples": 300, "time_offset": 16e-6}),
        (pat.Ring(30e-3, 400), {"samples": 120, "time_offset": 12e-6, "sampling_rate": 8e6}),
        (pat.Line(20e-6, 1000, (0, -6e-3)), {"samples": 400}),
    ],
    ids=["ring", "late record", "slow digitiser", "line"],
)
def test_more_shots_than_samples_are_asked_about(tmp_path, blobs, detectors, timing, stored):
    signals = shots(detectors, blobs, **timing)
    np.save(path := tmp_path / "scan.npy", stored(signals))
    rig = {"sampling_rate": timing.get("sampling_rate", 40e6), "time_offset": timing.get("time_offset")}
    with pytest.raises(pat.PatsrError, match="number of detectors, or the time axis"):
        pat.read(path, detectors=detectors.with_count(None), **rig)
    scan = pat.read(path, detectors=detectors, **rig)
    assert np.array_equal(scan.signals.reshape(-1, *signals.shape)[0], signals)
    assert pat.read(path, rig=pat.rig_of(scan)).signals.shape == scan.signals.shape


def test_noise_with_more_shots_than_samples_is_asked_about(tmp_path, rng):
    np.save(tmp_path / "scan.npy", rng.integers(-99, 99, (3600, 1500), np.int8))
    with pytest.raises(pat.PatsrError, match="time axis"):
        pat.read(tmp_path / "scan.npy", **RIG)


@pytest.mark.parametrize(
    ("detectors", "timing"),
    [
        (pat.Ring(12e-3, 400), {"samples": 1000}),
        (pat.Ring(40e-3, 256), {"samples": 1024, "time_offset": 18e-6}),
        (pat.Line(0.1e-3, 128, (0, -6e-3)), {"samples": 640}),
        (pat.Line(0.2e-3, 256, (0, -6e-3)), {"samples": 1024}),
    ],
    ids=["small ring", "late record", "128 elements", "256 elements"],
)
def test_more_samples_than_shots_need_no_count(tmp_path, blobs, detectors, timing):
    signals = shots(detectors, blobs, **timing)
    np.save(tmp_path / "scan.npy", signals.T)
    rig = {"sampling_rate": 40e6, "time_offset": timing.get("time_offset")}
    assert np.array_equal(
        pat.read(tmp_path / "scan.npy", detectors=detectors.with_count(None), **rig).signals, signals
    )


@pytest.mark.parametrize(("name", "shape"), [("three_discs", (512, 2000)), ("letter_t", (175, 3500))])
def test_the_measured_matrices_need_no_count(data, name, shape):
    path = data / "measured" / f"circular_{name}.mat"
    assert pat.read(path, **RIG).signals.shape == shape
    assert one_recording(path).time_axis() == 1


def test_a_time_axis_that_rests_on_the_lengths_alone_is_asked_for(tmp_path, rng, caplog):
    np.save(path := tmp_path / "scan.npy", rng.standard_normal((720, 128)))
    pat.read(path, detectors=pat.Ring(40e-3), sampling_rate=40e6)  # 128 samples would reach nothing
    assert not caplog.text
    with pytest.raises(pat.PatsrError, match="more than one axis"):
        pat.read(path, detectors=pat.Ring(40e-3), sampling_rate=40e6, time_offset=25e-6)
    assert one_recording(path).time_axis(notes=(notes := [])) == 0
    assert len(notes) == 1
