"""Folders with one file an angle. Each export is written here, after the layout that docs/files.md lists."""

import numpy as np
import pytest
import scipy.io

import napari_patsr as pat

SIGNALS = np.random.default_rng(5).standard_normal((9, 80)).round(3)
TIMES = -4e-7 + np.arange(80) * 8e-9
RING = {"detectors": pat.Ring(0.02)}


def rows(form, *columns):
    return "".join(form.format(*row) + "\n" for row in zip(*columns, strict=True))


def beside(settings, empty):
    return [*settings, *[empty] * (80 - len(settings))]


TDS = beside(
    [
        "Record Length,8.000000e+01,",
        "Sample Interval,8.000000e-09,",
        "Trigger Point,5e+01,",
        ",,",
        "Source,CH1,",
    ],
    ",,",
)
INFINIIUM = (
    ",Channel 1\nRevision:,0\nPoints:,80\nCount:,1\n"
    "XInc:,8.0E-09\nXOrg:,-4.0E-07\nXUnits:,Second\nTime:,14:23:42\n"
)
EXPORTS = {
    "Keysight InfiniiVision": lambda v: "x-axis,3\nsecond,Volt\n" + rows("{:+.5E},{:+.5E}", TIMES, v),
    "Keysight, with empty ends": lambda v: (
        "x-axis,1\nsecond,Volt\n-408.0E-09,\n" + rows("{:+.5E},{}", TIMES, v) + "+240.0E-09,\n"
    ),
    "Keysight Infiniium": lambda v: (
        INFINIIUM + "Time Tags (Channel 1),Channel 1\n" + rows("{:.8E},{}", TIMES, v)
    ),
    "Keysight Infiniium, values only": lambda v: INFINIIUM + "Data:\n" + rows("{}", v),
    "Tektronix TDS": lambda v: rows("{},{:17.12f},{:10.5f},", TDS, TIMES, v),
    "Tektronix, quoted": lambda v: rows(
        "{},{:.8E},{}",
        beside(['"Record Length",80,"Points"', '"Sample Interval",8E-009,s'], '"",,'),
        TIMES,
        v,
    ),
    "Tektronix MSO3000": lambda v: (
        "Model,MSO3012\nFirmware Version,2.40\n\nHorizontal Units,s,\nSample Interval,8e-09,\n"
        "Record Length,80,\nGating,0.0% to 100.0%,\n,,\nLabel,,\nTIME,CH2\n" + rows("{:.4e},{}", TIMES, v)
    ),
    "Tektronix 6 Series": lambda v: (
        "Model,MSO64\nSample Interval,8.00000000e-09\nRecord Length,80\nZero Index,50.0\n"
        "yPosition,0.00000000e+00\n\nLabels,\nTIME,REF7\n" + rows("{:.8e},{:.8e}", TIMES, v)
    ),
    "LeCroy": lambda v: (
        "LECROYHDO9404,30152,Waveform\nSegments,1,SegmentSize,80\nSegment,TrigTime,TimeSinceSegment1\n"
        "#1,28-Dec-2020 13:34:10,0     \nTime,Ampl\n" + rows("{:.6g},{}", TIMES, v)
    ),
    "LeCroy, no header": lambda v: rows("{:.6g} {}", TIMES, v),
    "Rigol DS1000E": lambda v: "X,CH1,\nSecond,Volt,\n" + rows("{:.7e},{:.5e},", np.float32(TIMES), v),
    "Rigol DS4000": lambda v: (
        "X,CH1,Start,Increment,\nSequence,Volt,-4.000000e-07,8.000000e-09,\n" + rows("{},{:e},", range(80), v)
    ),
    "Rigol, from sample 22": lambda v: (
        "X,CH1,Start,Increment,\nSequence,Volt,-5.76e-07,8e-09\n" + rows("{},{},", range(22, 102), v)
    ),
    "Rigol, saved by Excel": lambda v: (
        "sep=;\nx;ch1;start;increment;\nSequence;Volt;-4,00E-07;8,00E-09;\n"
        + rows("{};{};;;", range(80), v).replace(".", ",")
    ),
    "Rigol, screen": lambda v: "Time(s),CH1V\n" + rows("{:+e},{:+e}", TIMES, v),
    "Rigol, memory": lambda v: "CH1V,t0 =-4.000000e-07, tInc = 8.000000e-09,\n" + rows("{:+e},,", v),
    "Siglent X-E": lambda v: (
        "Record Length,Analog:80\nSample Interval,CH1:0.0000000080000\nVertical Units,CH1:V,,,\n"
        "Horizontal Units,us,,,\nSoftware Version,1.3.26,,,\nSource,CH1\nSecond,Volt\n"
        + rows("{: .11f},{:.5f}", TIMES, v)
    ),
    "Siglent X HD": lambda v: (
        "Record Length,Analog:80\nSample Interval,8.000000E-09\nSource,C1\nSecond,Value\n"
        + rows("{:E},{:E}", TIMES, v)
    ),
    "Siglent, settings beside": lambda v: (
        "Record Length,80,,Source,CH1\nSample Interval,8e-9,,Second,Volt\n"
        + rows("{},{:.11f},{}", beside(["Vertical Scale,CH1:1.00,"], ",,"), TIMES, v)
    ),
    "PicoScope": lambda v: "Time,Channel A\n(us),(mV)\n\n" + rows("{:.8f},{:.8f}", TIMES * 1e6, v),
    "PicoScope, German": lambda v: (
        "Zeit;Kanal A\n(ns);(V)\n\n" + rows("{:.8f};{:.8f}", TIMES * 1e9, v).replace(".", ",")
    ),
    "PicoScope, text": lambda v: "Time\tChannel B\n(ms)\t(V)\n\n" + rows("{:.8f}\t{:.8f}", TIMES * 1e3, v),
}
KEYSIGHT = EXPORTS["Keysight InfiniiVision"]


def save(folder, export=KEYSIGHT, name="scope_{}.csv".format):
    for i, trace in enumerate(SIGNALS):
        (folder / name(i)).write_bytes(export(trace).replace("\n", "\r\n").encode())
    return folder


def assert_scan(scan, signals=SIGNALS):
    assert np.allclose(scan.signals, signals, rtol=1e-6)
    assert (scan.sampling_rate, scan.time_offset) == (125e6, pytest.approx(-4e-7))


@pytest.mark.parametrize("model", EXPORTS)
def test_an_export_opens_with_its_rate_and_time_zero(tmp_path, model):
    assert_scan(pat.read(save(tmp_path, EXPORTS[model]), **RING))


def test_picoscopes_matlab_export(tmp_path):
    for i, trace in enumerate(SIGNALS):
        stored = {"A": trace[:, None], "Tstart": -4e-7, "Tinterval": np.float32(8e-9), "Length": 80}
        scipy.io.savemat(tmp_path / f"20240301-0001_{i + 1:02}.mat", stored)
    assert_scan(pat.read(tmp_path, **RING))


def test_a_vector_of_times_beside_each_trace(tmp_path):
    for i, trace in enumerate(SIGNALS):
        np.savez(tmp_path / f"{i}.npz", t=TIMES, p=trace)
    assert_scan(pat.read(tmp_path, **RING))


@pytest.mark.parametrize(
    "delays", [np.zeros(9), np.arange(9) * 0.1], ids=["from each trigger", "from the first"]
)
@pytest.mark.parametrize(
    "header",
    [
        "LECROYWR,1,Waveform\nSegments,9,SegmentSize,80\nSegment,TrigTime,TimeSinceSegment1\n"
        + "".join(f"#{i + 1},03-May-2017 11:41:40,{i / 10}\n" for i in range(9))
        + "Time,Ampl\n",
        "Model,MSO64\nSample Interval,8e-09\nRecord Length,80\nFastFrame Count,9\n\nTIME,CH1\n",
    ],
    ids=["LeCroy", "Tektronix"],
)
def test_the_segments_of_one_export_are_shots(tmp_path, header, delays):
    text = header + rows("{:.12e},{}", (delays[:, None] + TIMES).ravel(), SIGNALS.ravel())
    (tmp_path / "sequence.csv").write_text(text)
    assert_scan(pat.read(tmp_path / "sequence.csv", **RING))
    (tmp_path / "sequence.csv").write_text("".join(text.splitlines(True)[:-18]))
    with pytest.raises(pat.PatsrError, match="announces 9 segments"):
        pat.read(tmp_path / "sequence.csv", **RING)


@pytest.mark.parametrize(
    ("export", "name"),
    [
        (
            lambda v: "Time,Channel A,Channel B\n(us),(V),(V)\n\n" + rows("{:.5f},{},{}", TIMES * 1e6, -v, v),
            "channel b",
        ),
        (
            lambda v: (
                "X,CH1,CH4,Start,Increment,\nSequence,Volt,Volt,-4e-07,8e-09,\n"
                + rows("{},{},{},", range(80), -v, v)
            ),
            "CH4",
        ),
        (lambda v: "x-axis,1,4\nsecond,Volt,Volt\n" + rows("{:E},{},{}", TIMES, -v, v), "4"),
        (lambda v: "TIME,CH1,,TIME,CH2\n" + rows("{0:e},{1},,{0:e},{2}", TIMES, -v, v), "CH2"),
        (lambda v: rows("{0},{1:.12f},{2},,{0},{1:.12f},{3},", TDS, TIMES, -v, v), "2"),
    ],
    ids=["PicoScope", "Rigol", "Keysight", "Tektronix", "Tektronix TDS"],
)
def test_a_channel_is_chosen_by_name_or_number(tmp_path, export, name):
    save(tmp_path, export)
    with pytest.raises(pat.PatsrError, match=r"holds 2: 1.*Name one"):
        pat.read(tmp_path, **RING)
    assert_scan(pat.read(tmp_path, variable=name, **RING))
    assert_scan(pat.read(tmp_path, variable="1", **RING), -SIGNALS)


def test_a_trigger_needs_no_choosing(tmp_path, caplog):
    save(tmp_path, lambda v: "time,trigger,signal\n" + rows("{:e},{},{}", TIMES, 5 * (TIMES > 0), v))
    assert_scan(pat.read(tmp_path, **RING))
    assert "no signal: trigger" in caplog.text
    assert_scan(pat.read(tmp_path, variable="2", **RING))


def test_files_in_different_units_are_read_in_volts(tmp_path):
    save(tmp_path, EXPORTS["PicoScope"])
    (tmp_path / "scope_3.csv").write_text(EXPORTS["PicoScope"](SIGNALS[3] / 1e3).replace("mV", "V"))
    assert_scan(pat.read(tmp_path, **RING), SIGNALS / 1e3)
    (tmp_path / "scope_3.csv").write_text(
        EXPORTS["PicoScope"](SIGNALS[3]).replace(f"{SIGNALS[3, 0]:.8f}", "∞"), "utf-8"
    )
    with pytest.raises(pat.PatsrError, match=r"scope_3\.csv: Line 4 .*beyond its range"):
        pat.read(tmp_path, **RING)


@pytest.mark.parametrize(
    "name",
    [
        lambda i: f"shot ({i + 1}).csv" if i else "shot.csv",
        lambda i: f"shot({i}).csv" if i else "shot.csv",
        lambda i: f"20240301-0001 ({i + 1}).csv" if i else "20240301-0001.csv",
        lambda i: f"F{i + 7:04}CH1.CSV",
        lambda i: f"C2--Trace--{i + 95:05}.txt",
        lambda i: f"run3_{[9.1, 8.7, 9.3][i % 3]}mJ_{i + 8}.csv",
        lambda i: f"2024-03-01_10-{58 + i // 5}-{i % 5 * 13:02}.csv",
        lambda i: f"tek_20240301_10{58 + i // 5}{i % 5 * 13:02}.csv",
        lambda i: f"pos{(i - 4) * 5}.csv",
        lambda i: f"{round(i * 1.8)}.csv",
    ],
    ids=range(10),
)
def test_files_are_in_the_order_of_their_numbers(tmp_path, name):
    assert_scan(pat.read(save(tmp_path, name=name), **RING))


@pytest.mark.parametrize(
    "name", [lambda i: f"shot{i}_{60 - 20 * i}deg.csv", lambda i: f"{i:02} at {(60 - 20 * i) % 360}°.csv"]
)
def test_angles_in_the_names_give_the_geometry(tmp_path, name):
    scan = pat.read(save(tmp_path, name=name), **RING)
    assert_scan(scan)
    assert scan.detectors == pat.Ring(0.02, 9, start=60, span=-180)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("scope_8.csv", "scope_8_redo.csv", "scope_8_redo.csv may be a shot"),
        ("scope_0.csv", "first.csv", "first.csv may be a shot"),
        ("scope_0.csv", "scope.csv", "scope.csv"),
        ("scope_8.csv", "scope_8.txt", "scope_8.txt may be a shot"),
        ("scope_8.csv", "scope_8.xlsx", "scope_8.xlsx may be a shot"),
        ("scope_8.csv", "scope_8.csv.bak", "scope_8.csv.bak may be a shot"),
        ("scope_8.csv", "scope_7 (2).csv", r"scope_7 \(2\).csv"),
        ("scope_8.csv", "scope_07.csv", "same number"),
        ("scope_4.csv", "scope_9.csv", "between scope_3.csv and scope_5.csv"),
        ("scope_4.csv", "scope_40.csv", "missing"),
    ],
)
def test_no_renamed_file_is_left_out(tmp_path, old, new, words):
    (save(tmp_path) / old).rename(tmp_path / new)
    with pytest.raises(pat.PatsrError, match=words):
        pat.read(tmp_path, **RING)


@pytest.mark.parametrize("name", ["C{1}Trace{0:05}.csv", "F{0:04}CH{1}.CSV"])
def test_each_channels_own_files_are_not_mixed(tmp_path, name):
    for channel in (1, 2):
        save(tmp_path, name=lambda i: name.format(i, channel))  # noqa: B023
    with pytest.raises(pat.PatsrError, match=f"two series.*{name.format(0, 1)} and {name.format(0, 2)}"):
        pat.read(tmp_path, **RING)


def test_settings_and_pictures_beside_the_shots_are_logged(tmp_path, caplog):
    save(tmp_path)
    save(tmp_path, lambda _: "ANALOG\nCh 1 Scale 2.00V/, Pos 0.0V\n", "scope_{}.txt".format)
    (tmp_path / "scope_9.png").write_bytes(b"\x89PNG")
    (tmp_path / "angles.txt").write_text(rows("{}", range(0, 360, 40)))
    assert_scan(pat.read(tmp_path, **RING))
    assert "Left out as no shot: angles.txt, scope_0.txt" in caplog.text


def test_a_batch_takes_each_folder_for_a_scan(tmp_path):
    for name in ("one", "two"):
        (folder := tmp_path / "study" / name).mkdir(parents=True)
        save(folder, EXPORTS["Rigol DS4000"])
    rig = pat.rig_of(pat.read(folder, detectors=pat.Ring(0.3e-3)))
    assert [row.get("error") or None for row in pat.run_batch(rig, tmp_path / "study", tmp_path / "out")] == [
        None
    ] * 2


@pytest.mark.parametrize(
    "model",
    [
        "Keysight Infiniium, values only",
        "Tektronix TDS",
        "Tektronix, quoted",
        "LeCroy",
        "Rigol DS4000",
        "Rigol, memory",
        "PicoScope",
    ],
)
def test_a_damaged_export_gives_a_scan_or_is_refused_by_a_rule(tmp_path, rng, model):
    for i in range(4):
        (tmp_path / f"{i}.csv").write_text(text := EXPORTS[model](SIGNALS[i]))
    outcomes = set()
    for turn in range(60):
        content = bytearray(text.encode())
        content[rng.integers(150 if turn % 2 else len(content))] = rng.choice(list(b'09,;."\n e-\xff'))
        (tmp_path / "0.csv").write_bytes(content)
        try:
            outcomes.add(pat.read(tmp_path, **RING).signals.shape)
        except pat.PatsrError as refusal:
            outcomes.add(str(refusal) if "cannot be read" in str(refusal) else "refused")
    assert outcomes == {(4, 80), "refused"}
