import pickle
import shutil

import h5py
import nptdms
import numpy as np
import pytest
import scipy.io
import tifffile
from helpers import error, peak

import napari_patsr as pat
from napari_patsr.io import stored

SIGNALS = np.random.default_rng(0).integers(-2000, 2000, (12, 40)).astype(np.int16)
RING = {"detectors": pat.Ring(0.04)}
RIG = RING | {"sampling_rate": 50e6}


@pytest.mark.parametrize("name", ["arc_mouse_patato.hdf5", "Scan_9", "Scan_9/Scan_9.msot"])
def test_the_mouse_matches_the_image_in_its_file(data, name):
    scan = pat.read(data / "measured" / name)
    with h5py.File(data / "measured" / "arc_mouse_patato.hdf5") as file:
        theirs = file["recons/Reference Backprojection/0"][0, :, 0]
    assert scan.sound_speed == pytest.approx(1469, abs=1)
    assert [axis.values for axis in scan.axes] in ([], [(700e-9, 730e-9)])
    truth = pat.Image(theirs if scan.axes else theirs[0], pat.Grid((333, 333), 75e-6))
    assert pat.compare(pat.reconstruct(scan), truth).correlation > 0.9


def test_a_multiplexed_probe_gives_a_compact_spot(data):
    path = data / "measured" / "linear_point_target.mat"
    scan = pat.read(path, detectors=pat.Line(0.3e-3, 128), sampling_rate=40e6, sound_speed=1400)
    assert np.array_equal(scan.signals[32 * 2 + 5], scipy.io.loadmat(path)["AdcData_frame000"][5, :, 2])
    corrected = pat.correct(scan)
    assert corrected.report.verdict == "consistent"
    for image in (pat.reconstruct(scan), corrected):
        x, y = peak(image)
        assert pat.fwhm(image, (x - 3e-3, y), (x + 3e-3, y)) < 1.5e-3
        assert pat.fwhm(image, (x, y - 2e-3), (x, y + 2e-3)) < 0.5e-3


def test_positions_from_a_second_file(data, tmp_path):
    arcs = pat.read_positions(data / "formats" / "positions_two_arcs.mat")
    assert (arcs.count, arcs.circle.radius) == (512, pytest.approx(40.73e-3))
    rows = "".join(f"{i + 1};{i * 0.3:.1f};0;2,5\n".replace(".", ",") for i in range(12))
    (tmp_path / "probe.csv").write_text("element;x;y;z\n" + rows)
    assert pat.read_positions(tmp_path / "probe.csv", unit="mm").positions[3, 0] == pytest.approx(0.9e-3)
    with pytest.raises(pat.PatsrError, match="unit"):
        pat.read_positions(tmp_path / "probe.csv")


def test_raw_binary(tmp_path):
    (tmp_path / "scan.sig").write_bytes(bytes(512) + SIGNALS.astype(">i2").tobytes())
    scan = pat.read(tmp_path / "scan.sig", dtype=">i2", shape=(12, -1), header=512, **RIG)
    assert np.array_equal(scan.signals, SIGNALS)
    assert np.array_equal(pat.read(tmp_path / "scan.sig", rig=pat.rig_of(scan)).signals, SIGNALS)
    for layout, words in (
        ({"shape": (12, 40)}, "too long.*512 bytes are left"),
        ({"shape": (12, 41), "header": 512}, "24 bytes short"),
        ({"shape": (12, -1), "header": 3}, "whole"),
        ({}, "shape"),
    ):
        with pytest.raises(pat.PatsrError, match=words):
            pat.read(tmp_path / "scan.sig", dtype="int16", **layout, **RIG)


@pytest.mark.parametrize(
    ("tail", "layout", "words"),
    [
        (bytes(64), {"shape": (12, 40)}, None),
        (b"\xff" * 3, {"shape": (12, 40)}, None),
        (bytes(33), {"shape": (-1, 40)}, None),
        (b"checksum", {"shape": (12, 40), "padding": 8}, None),
        (bytes(48), {"shape": (12, -1), "padding": 48}, None),
        (b"checksum", {"shape": (12, 40)}, "too long.*padding"),
        (b"checksum", {"shape": (-1, 40)}, "whole traces"),
        (bytes(50), {"shape": (12, -1)}, "whole traces"),
        (bytes(48), {"shape": (12, -1)}, "ends in zeros"),
        (bytes(240), {"shape": (-1, 40)}, "ends in zeros"),
        (bytes(64), {"shape": (12, 40), "padding": 0}, "too long"),
        (b"", {"shape": (12, 40), "padding": 2000}, "no values"),
        (b"", {"shape": (-1, -1)}, "Only one"),
    ],
)
def test_raw_binary_with_padding(tmp_path, caplog, tail, layout, words):
    (path := tmp_path / "card.dat").write_bytes(b"head" + SIGNALS.tobytes() + tail)
    if words:
        with pytest.raises(pat.PatsrError, match=words) as refusal:
            pat.read(path, dtype="int16", header=4, **layout, **RIG)
        assert "short" not in str(refusal.value)
        return
    scan = pat.read(path, dtype="int16", header=4, **layout, **RIG)
    assert np.array_equal(scan.signals, SIGNALS)
    assert (f"{len(tail)} bytes after" in caplog.text) == ("padding" not in layout)
    assert np.array_equal(pat.read(path, rig=pat.rig_of(scan)).signals, SIGNALS)


@pytest.mark.parametrize("shape", [(12, -1), (-1, 40)])
def test_a_dead_last_channel_is_no_padding(tmp_path, shape):
    signals = SIGNALS * (np.arange(12) < 11)[:, None]
    signals.astype("<i2").tofile(tmp_path / "card.dat")
    assert np.array_equal(pat.read(tmp_path / "card.dat", dtype="<i2", shape=shape, **RIG).signals, signals)


def save_tdms(path, arrangement):
    timing = {"wf_increment": 2e-8, "wf_samples": 40}
    with nptdms.TdmsWriter(str(path)) as file:
        for i, trace in enumerate(SIGNALS):
            names = {
                "channels": ("scan", f"angle {i}"),
                "groups": (f"shot {i}", "A"),
                "appended": ("scan", "A"),
            }
            file.write_segment([nptdms.ChannelObject(*names[arrangement], trace, timing)])


@pytest.mark.parametrize("arrangement", ["channels", "groups", "appended"])
def test_tdms(tmp_path, arrangement):
    save_tdms(tmp_path / "scan.tdms", arrangement)
    scan = pat.read(tmp_path / "scan.tdms", **RING)
    assert np.array_equal(scan.signals, SIGNALS)
    assert scan.sampling_rate == 50e6


def lvm(segments):
    lines = [
        "LabVIEW Measurement\t",
        "Separator\tTab",
        "Decimal_Separator\t,",
        "X_Columns\tOne",
        "***End_of_Header***\t",
    ]
    for traces in segments:
        each = len(traces)
        lines += ["\t", f"Channels\t{each}" + "\t" * each, "Samples" + "\t40" * each + "\t"]
        lines += ["Delta_X" + "\t2,000000E-8" * each + "\t", "***End_of_Header***" + "\t" * each]
        lines += ["X_Value\t" + "Voltage\t" * each + "Comment"]
        lines += [
            "\t".join(f"{value:E}".replace(".", ",") for value in (i * 2e-8, *row))
            for i, row in enumerate(traces.T)
        ]
    return "\r\n".join([*lines, ""]).encode()


@pytest.mark.parametrize("segments", [SIGNALS[None], SIGNALS[:, None]])
def test_lvm_leaves_a_pickle_beside_it_alone(tmp_path, segments):
    (tmp_path / "scan.lvm").write_bytes(lvm(segments))
    (tmp_path / "scan.lvm.pkl").write_bytes(pickle.dumps({"Segments": 0}))
    scan = pat.read(tmp_path / "scan.lvm", **RING)
    assert np.array_equal(scan.signals, SIGNALS)
    assert scan.sampling_rate == 50e6


def one_header(shots, x_columns="No", names=None, between=""):
    """The rows of `shots`, (shot, channel, time), under the header of the first."""
    _, count, samples = shots.shape
    names = names or ["Voltage", *(f"Voltage_{i}" for i in range(count - 1))]
    gap = "\t" * (1 + (x_columns == "Multi"))

    def each(key, value):
        return f"{key}\t" + f"{value}{gap}" * count

    def row(time, values):
        x = "" if x_columns == "No" else f"{time:.6E}"
        return f"{x}\t" + (f"\t{x}\t" if x_columns == "Multi" else "\t").join(map(str, values))

    lines = ["LabVIEW Measurement\t", "Separator\tTab", "Multi_Headings\tNo", f"X_Columns\t{x_columns}"]
    lines += ["***End_of_Header***\t", "\t", f"Channels\t{count}" + gap * count, each("Samples", samples)]
    lines += [each("X0", "-1.0E-7"), each("Delta_X", "2.0E-8"), "***End_of_Header***\t"]
    lines += ["X_Value\t" + ("\tX_Value\t" if x_columns == "Multi" else "\t").join(names) + "\tComment"]
    blocks = ("".join(row(i * 2e-8, values) + "\n" for i, values in enumerate(shot.T)) for shot in shots)
    return "\n".join(lines) + "\n" + between.join(blocks)


@pytest.mark.parametrize("between", ["", "\t\n"])
@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize("shots", [SIGNALS[:, None], SIGNALS.reshape(2, 6, 40)], ids=["rotating", "array"])
def test_lvm_segments_under_one_header_are_shots(tmp_path, shots, x_columns, between):
    (tmp_path / "scan.lvm").write_text(one_header(shots, x_columns, between=between))
    scan = pat.read(tmp_path / "scan.lvm", **RING)
    assert np.array_equal(scan.signals, shots.squeeze())
    assert (scan.sampling_rate, scan.time_offset) == (50e6, pytest.approx(-1e-7))


def test_lvm_shots_of_two_channels(tmp_path):
    shots = np.stack([SIGNALS, SIGNALS[::-1]], axis=1)
    (path := tmp_path / "scan.lvm").write_text(one_header(shots, names=["PA", "Trigger"]))
    assert np.array_equal(pat.read(path, **RING).signals, SIGNALS)
    path.write_text(one_header(shots, names=["Left", "Right"]))
    with pytest.raises(pat.PatsrError, match="shots or the 2 channels"):
        pat.read(path, **RING)
    assert np.array_equal(pat.read(path, variable="Right", **RING).signals, SIGNALS[::-1])
    assert np.array_equal(pat.read(path, detectors=pat.Ring(0.04, 12)).signals, shots.swapaxes(0, 1))
    path.write_text("".join(one_header(shots).splitlines(True)[:-7]))
    with pytest.raises(pat.PatsrError, match="announces 40 samples and holds 33"):
        pat.read(path, **RING)


def test_a_file_that_labview_wrote(data):
    scan = pat.read(data / "formats" / "one_header.lvm", **RIG)
    assert scan.signals.shape == (2, 3, 8192)
    assert scan.signals[0, :, 0] == pytest.approx([0.052530, 0.234571, 0.244440])


def test_tdms_channels_are_what_they_are_named(tmp_path):
    signals = np.vstack([np.linspace(0.5, 0.6, 40), SIGNALS[1:]])
    channels = {"Time (us)": 3 + np.arange(40) * 0.02, "Trigger": SIGNALS[0], "Angle": np.arange(12) * -15.0}
    channels |= {f"ai{i}": trace for i, trace in enumerate(signals)}
    with nptdms.TdmsWriter(str(tmp_path / "scan.tdms")) as file:
        file.write_segment([nptdms.ChannelObject("scan", name, values) for name, values in channels.items()])
    scan = pat.read(tmp_path / "scan.tdms", **RING)
    assert np.allclose(scan.signals, signals)
    assert (scan.sampling_rate, scan.time_offset, scan.detectors.span) == (50e6, pytest.approx(3e-6), -180)


def oscilloscope(path, trace):
    path.write_text(
        "Model,X\nTIME,CH1\n" + "".join(f"{(i - 5) * 2e-8:.4e},{v}\n" for i, v in enumerate(trace))
    )


@pytest.mark.parametrize(
    ("name", "save", "more"),
    [
        (lambda i: f"Angle-{i}.CSV", oscilloscope, {}),
        (lambda i: f"at_{(i - 3) * 1.25:g}.txt", np.savetxt, {"sampling_rate": 50e6}),
        (
            lambda i: f"{i}.mat",
            lambda path, p: scipy.io.savemat(path, {"p": p, "t": np.arange(40)}),
            {"sampling_rate": 50e6},
        ),
        (
            lambda i: f"{i}.sig",
            lambda path, p: path.write_bytes(b"head" + p.tobytes()),
            {"dtype": "int16", "header": 4, **RIG},
        ),
    ],
)
def test_a_folder_with_one_file_an_angle(tmp_path, name, save, more):
    for i, trace in enumerate(SIGNALS):
        save(tmp_path / name(i), trace)
    (tmp_path / "notes.txt").write_text("the water was cold")
    scan = pat.read(tmp_path, **RING | more)
    assert np.array_equal(scan.signals, SIGNALS)
    assert (scan.sampling_rate, scan.time_offset) == (50e6, pytest.approx(0 if more else -1e-7))
    save(tmp_path / name(4), SIGNALS[4, :30])
    with pytest.raises(pat.PatsrError, match="has 30 samples"):
        pat.read(tmp_path, **RING | more)


def test_a_folder_with_a_missing_number_is_refused(tmp_path):
    for i in {*range(12)} - {7}:
        np.save(tmp_path / f"shot{i}.npy", SIGNALS[i])
    with pytest.raises(pat.PatsrError, match=r"between shot6\.npy and shot8\.npy"):
        pat.read(tmp_path, **RIG)


def save_hdf5(path, stack):
    with h5py.File(path, "w") as file:
        file["group/p"] = stack


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("b.npy", lambda path, stack: np.save(path, stack.T)),
        ("a.h5", save_hdf5),
        ("a.tif", tifffile.imwrite),
        ("b.tif", lambda path, stack: tifffile.imwrite(path, stack, compression="zlib")),
        (
            "a.hdf5",
            lambda path, stack: pat.write(path, pat.Scan(stack, pat.Ring(12e-3), 40e6), overwrite=True),
        ),
    ],
)
def test_a_large_stack_is_read_a_frame_at_a_time(tmp_path, monkeypatch, small_scan, blobs, name, save):
    monkeypatch.setattr(stored, "_EAGER", 1000)
    stack = small_scan.signals * np.arange(1, 6, dtype=np.float32)[:, None, None]
    save(tmp_path / name, stack)
    scan = pat.read(tmp_path / name, detectors=pat.Ring(12e-3, 128), sampling_rate=40e6)
    assert scan.signals.npartitions == pat.clean(scan).signals.npartitions == 5
    assert np.array_equal(scan.signals[3].compute(), stack[3])
    eager, lazy = (pat.reconstruct(scan, grid=blobs.grid, lazy=lazy) for lazy in (False, True))
    assert error(lazy.data[4].compute(), 5 * eager.data[0]) < 1e-4
    save(tmp_path / name, stack[:2])
    with pytest.raises(pat.PatsrError, match="was changed"):
        scan.signals[0].compute()


def test_a_rig_file_repeats_a_calibration(tmp_path, small_scan):
    for name, gain in (("monday.npy", 1), ("tuesday.npy", 2)):
        np.save(tmp_path / name, gain * small_scan.signals.T)
    scan = pat.read(tmp_path / "monday.npy", detectors=pat.Ring(13e-3), sampling_rate=40e6, leave_out=[3, 90])
    focused = pat.autofocus(pat.leave_out(scan, [3])).scan
    pat.write(tmp_path / "rig.json", pat.rig_of(focused))
    assert "monday" not in (tmp_path / "rig.json").read_text()
    assert (tmp_path / "rig.json").stat().st_size < 1000
    again = pat.read(tmp_path / "tuesday.npy", rig=tmp_path / "rig.json", sound_speed=pat.water_speed(25))
    assert np.array_equal(again.signals, 2 * np.delete(small_scan.signals, [3, 4, 90], axis=0))
    assert again.detectors.positions == pytest.approx(
        np.delete(small_scan.detectors.positions, [3, 4, 90], 0), abs=3e-5
    )
    assert again.sound_speed == pytest.approx(1496.7, abs=0.1)


@pytest.mark.parametrize("transducers", [2, 3, 8])
def test_each_transducer_gets_its_own_radius(transducers, rng):
    offsets = rng.uniform(-1e-3, 1e-3, transducers)
    ring, truth = pat.Ring(40e-3, 480, offsets=offsets), pat.phantom("vasculature", transducers)
    signals = pat.simulate(truth, ring, transducer=pat.Transducer(2.25e6), snr=20, seed=0).signals
    focus = pat.autofocus(pat.Scan(signals, pat.Ring(43e-3), 50e6), transducers=transducers)
    assert focus.radii == pytest.approx(40e-3 + offsets, abs=6e-5)


def test_pulse_energies_are_evened_out(small_scan):
    scan = pat.Scan(
        [small_scan.signals, 3 * small_scan.signals], small_scan.detectors, 40e6, pulse_energies=(1, 3)
    )
    first, second = pat.clean(pat.clean(scan)).signals
    assert error(second, first) < 1e-5


def test_scores_and_figures(tmp_path, blobs):
    pat.write(tmp_path / "scores.csv", {"=1+1": pat.compare(pat.Image(blobs.data / 2, blobs.grid), blobs)})
    header, row = (tmp_path / "scores.csv").read_text(encoding="utf-8-sig").splitlines()
    assert (header, row[:6]) == ("image,psnr,ssim,correlation,gain", "'=1+1,")
    for suffix, start in ((".png", b"\x89PNG"), (".pdf", b"%PDF"), (".svg", b"<?xml")):
        pat.write(tmp_path / f"figure{suffix}", {"<script>$x^$": blobs, "again": blobs})
        assert (content := (tmp_path / f"figure{suffix}").read_bytes()).startswith(start)
    assert b"2 mm" in content
    assert b"<script" not in content


def test_values_in_another_file_are_not_read(tmp_path):
    SIGNALS.tofile(tmp_path / "private")
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.create_dataset("p", (12, 40), "i2", external=[(str(tmp_path / "private"), 0, 960)])
    with pytest.raises(pat.PatsrError, match="other files"):
        pat.read(tmp_path / "scan.h5", **RIG)


@pytest.mark.parametrize("suffix", [".lvm", ".tdms", ".npz", ".npy", ".tif", ".json", ".msot"])
def test_a_damaged_file_gives_a_scan_or_a_refusal_that_names_it(tmp_path, suffix, rng, data):
    path, np_file = tmp_path / f"Scan_9{suffix}", tmp_path / "other.npy"
    np.save(np_file, SIGNALS)
    shutil.copyfile(data / "measured" / "Scan_9" / "Scan_9.bin", tmp_path / "Scan_9.bin")
    {
        ".lvm": lambda: path.write_bytes(lvm(SIGNALS[None])),
        ".tdms": lambda: save_tdms(path, "channels"),
        ".npz": lambda: np.savez(path, SIGNALS),
        ".npy": lambda: np.save(path, SIGNALS),
        ".tif": lambda: tifffile.imwrite(path, SIGNALS),
        ".json": lambda: pat.write(path, pat.rig_of(pat.read(np_file, **RIG))),
        ".msot": lambda: shutil.copyfile(data / "measured" / "Scan_9" / "Scan_9.msot", path),
    }[suffix]()
    whole, refusals = path.read_bytes(), []
    for turn in range(60):
        content = bytearray(whole[: rng.integers(len(whole))] if turn % 3 == 0 else whole)
        for place in rng.integers(len(content) or 1, size=3 * (turn % 3 > 0)):
            content[place] = rng.choice(list(b'09,\t"\n-\x00\xff'))
        path.write_bytes(content)
        try:
            scan = pat.read(np_file, rig=path) if suffix == ".json" else pat.read(path, **RIG)
            assert np.isfinite(scan.signals).all()
        except pat.PatsrError as refusal:
            refusals.append(str(refusal))
    assert len(refusals) >= 15
    assert all(text.startswith((path.name, np_file.name)) for text in refusals)


def test_a_rig_leaves_the_next_file_its_own_times_and_names(tmp_path):
    for name, start in (("a", 500), ("b", 750)):
        np.savetxt(
            tmp_path / f"{name}.csv",
            np.column_stack([(start + np.arange(40)) * 2e-8, SIGNALS.T]),
            delimiter=",",
        )
        scipy.io.savemat(tmp_path / f"{name}.mat", {name: SIGNALS, "spectrum": SIGNALS * 1j})
    assert pat.read(
        tmp_path / "b.csv", rig=pat.rig_of(pat.read(tmp_path / "a.csv", **RING))
    ).time_offset == pytest.approx(15e-6)
    assert np.array_equal(
        pat.read(tmp_path / "b.mat", rig=pat.rig_of(pat.read(tmp_path / "a.mat", **RIG))).signals, SIGNALS
    )


def test_a_time_column_with_too_few_digits_is_no_detector(tmp_path, rng):
    signals = rng.integers(99, size=(600, 8))
    np.savetxt(
        tmp_path / "a.csv",
        np.column_stack([(500 + np.arange(600)) * 2e-8, signals]),
        ["%.2E"] + ["%d"] * 8,
        ",",
    )
    scan = pat.read(tmp_path / "a.csv", **RIG)
    assert np.array_equal(scan.signals, signals.T)
    assert scan.time_offset == pytest.approx(10e-6, abs=2e-8)


def test_other_dead_channels_than_a_rigs_stay_on_their_detectors(tmp_path):
    signals = np.where(np.arange(12)[:, None] == 1, np.nan, SIGNALS)
    pat.write(tmp_path / "a.hdf5", pat.Scan(signals, ring := pat.Ring(0.04, 12), 50e6))
    rig = pat.rig_of(pat.read(tmp_path / "a.hdf5", leave_out=[1]))
    scan = pat.read(tmp_path / "a.hdf5", rig=rig, leave_out=[1, 7])
    assert np.allclose(scan.detectors.positions, np.delete(ring.positions, [1, 7], axis=0))


def test_a_rig_takes_the_waves_and_the_phase_from_a_raw_scans_fields(tmp_path):
    np.save(tmp_path / "a.npy", SIGNALS)
    rig = pat.rig_of(pat.Scan(SIGNALS, pat.Ring(0.04), 50e6, waves=3, phase=90))
    (tmp_path / "rig.json").write_text(rig.to_json(), encoding="utf-16")
    scan = pat.read(tmp_path / "a.npy", rig=tmp_path / "rig.json")
    assert (scan.waves, scan.phase) == (3, 90)
    (tmp_path / "rig.json").write_text(rig.to_json().replace("1500.0", "null"))
    with pytest.raises(pat.PatsrError, match="sound_speed has no value"):
        pat.read(tmp_path / "a.npy", rig=tmp_path / "rig.json")
