import numpy as np
import pytest
from helpers import error

import napari_patsr as pat
from napari_patsr.cli.main import main

SIGNALS = np.random.default_rng(3).standard_normal((12, 60)).round(4)
RING = {"detectors": pat.Ring(0.03)}
RIG = RING | {"sampling_rate": 50e6}
MICROSECONDS = (12 + np.arange(60) * 0.02).round(2)
SECONDS = [f"{time:.2f}e-6" for time in MICROSECONDS]
CHANNELS = [f"CH{i + 1}" for i in range(12)]
SAMPLES = [f"s{i}" for i in range(60)]
PULSE = (np.arange(60) < 3) * 5


def rows(*lines, delimiter=","):
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def columns(*each, delimiter=","):
    return rows(*zip(*each, strict=True), delimiter=delimiter)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **rig):
        (tmp_path / "scan.csv").write_bytes(text.encode(encoding))
        return pat.read(tmp_path / "scan.csv", **rig)

    return read


def assert_signals(scan, signals=SIGNALS):
    assert np.array_equal(scan.signals, np.float32(signals))


TIMED = {
    "pandas": rows(["", "time", *CHANNELS]) + columns(range(60), SECONDS, *SIGNALS),
    "pandas, twice saved": rows(["", "Unnamed: 0", "t", *CHANNELS])
    + columns(range(60), range(60), SECONDS, *SIGNALS),
    "pandas, numbered": rows(["time_us", *range(12)]) + columns(MICROSECONDS, *SIGNALS),
    "pandas, time appended": rows([*range(12), "time_us"]) + columns(*SIGNALS, MICROSECONDS),
    "pandas, no names": rows(["", *range(13)]) + columns(range(60), SECONDS, *SIGNALS),
    "pandas, time as index": rows(["", *CHANNELS]) + columns(SECONDS, *SIGNALS),
    "R": rows([f'"{name}"' for name in ["time..us.", *CHANNELS]], delimiter=" ")
    + columns([f'"{i + 1}"' for i in range(60)], MICROSECONDS, *SIGNALS, delimiter=" "),
    "writetable": rows(["Time_ns_", *(f"rf_{i + 1}" for i in range(12))])
    + columns((MICROSECONDS * 1e3).round(), *SIGNALS),
    "writetable, no names": rows([f"Var{i + 1}" for i in range(13)]) + columns(SECONDS, *SIGNALS),
    "Origin": rows(
        ["Time", *["Amplitude"] * 12], ["µs", *["mV"] * 12], ["", *["second run"] * 12], delimiter="\t"
    )
    + columns(MICROSECONDS, *SIGNALS, delimiter="\t"),
    "savetxt": "# scan 4\n# t [us] "
    + " ".join(CHANNELS)
    + "\n"
    + columns(MICROSECONDS, *SIGNALS, delimiter="  "),
    "Excel, German": (
        rows(["Zeit in µs", *CHANNELS], delimiter=";") + columns(MICROSECONDS, *SIGNALS, delimiter=";")
    )
    .replace(".", ",")
    .replace("\n", ";;\r\n"),
    "Excel, from B3": ",,,\n"
    + rows(["", "Mouse 2"], ["", "time/µs", *CHANNELS])
    + columns([""] * 60, MICROSECONDS, *SIGNALS),
    "letters": rows(["A", *"BCDEFGHIJKTS"]) + columns(SECONDS, *SIGNALS),
    "trigger": rows(["Time (ms)", "Trigger", *CHANNELS])
    + columns((MICROSECONDS / 1e3).round(5), PULSE, *SIGNALS),
    "a rule under the header": rows(["Time (us)", "Trigger", *CHANNELS])
    + "-----\n# 11.98,0,1.5\n"
    + columns(MICROSECONDS, PULSE, *SIGNALS),
    "remarks": rows(["time", *CHANNELS, "Remarks"]) + columns(SECONDS, *SIGNALS, ["ok", "", '"a, b"'] * 20),
    "reversed": rows([*CHANNELS[::-1], "time"]) + columns(*SIGNALS[::-1], SECONDS),
    "lettered channels": rows(["time", *(f"Channel {letter}" for letter in "XWVUTSRQPONM")])
    + columns(SECONDS, *SIGNALS[::-1]),
    "sorted as text": rows(["time", *sorted(CHANNELS)]) + columns(SECONDS, *SIGNALS[np.argsort(CHANNELS)]),
    "a time for each channel": rows([name for channel in CHANNELS for name in ("time", channel)])
    + columns(*(column for trace in SIGNALS for column in (SECONDS, trace))),
    "no header": columns(range(1, 61), SECONDS, *SIGNALS),
    "no header, a time for each": columns(*(column for trace in SIGNALS for column in (SECONDS, trace))),
    "no header, time first row": rows(SECONDS, *SIGNALS),
    "named rows": rows(
        ["time (us)", *MICROSECONDS], *([name, *trace] for name, trace in zip(CHANNELS, SIGNALS, strict=True))
    ),
    "named rows and a corner": rows(
        ["channel", *SECONDS], *([name, *trace] for name, trace in zip(CHANNELS, SIGNALS, strict=True))
    ),
    "named rows under pandas' numbers": rows(["", *range(60)], ["time", *SECONDS], ["trigger", *PULSE])
    + columns(CHANNELS, *SIGNALS.T),
    "numbered rows": rows(["element", *SECONDS]) + columns(range(1, 13), *SIGNALS.T),
    "times as names": rows([f"{time} µs" for time in MICROSECONDS], *SIGNALS),
    "long form": "channel,time,value\n" + columns(np.repeat(range(12), 60), SECONDS * 12, SIGNALS.ravel()),
}


@pytest.mark.parametrize("name", TIMED)
def test_a_table_gives_its_own_timing(read, name):
    scan = read(TIMED[name], **RING)
    assert_signals(scan)
    assert (scan.sampling_rate, scan.time_offset) == (50e6, pytest.approx(12e-6))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "mac-roman"])
def test_units_survive_their_encoding(read, encoding):
    text = rows(["time (µs)", *(f"{angle}°" for angle in range(0, -180, -15))]) + columns(
        MICROSECONDS, *SIGNALS
    )
    scan = read(text.replace(",", "\t").replace("\n", "\r\n"), encoding, **RING)
    assert_signals(scan)
    assert (scan.sampling_rate, scan.detectors) == (50e6, pat.Ring(0.03, 12, span=-180))


@pytest.mark.parametrize("start", [0, 12e-6])
@pytest.mark.parametrize("header", ["", rows(["time (s)", *CHANNELS])])
def test_times_with_too_few_digits_give_the_offset_but_no_rate(read, header, start):
    signals = np.tile(SIGNALS, 5)
    text = header + columns([f"{start + i * 2e-8:.6f}" for i in range(300)], *signals)
    with pytest.raises(pat.PatsrError, match="too few digits"):
        read(text, **RING)
    scan = read(text, **RIG)
    assert_signals(scan, signals)
    assert scan.time_offset == pytest.approx(start, abs=1e-8)


@pytest.mark.parametrize("header", ["", rows(["time", *CHANNELS])])
@pytest.mark.parametrize("missing", [1, 30, 58])
def test_a_missing_sample_is_refused(read, header, missing):
    lines = columns(MICROSECONDS, *SIGNALS).splitlines(True)
    with pytest.raises(pat.PatsrError, match="evenly"):
        read(header + "".join(lines[:missing] + lines[missing + 1 :]), **RIG)


def test_times_without_a_unit_give_the_offset_but_no_rate(read):
    text = rows(["time", *CHANNELS]) + columns(MICROSECONDS, *SIGNALS)
    with pytest.raises(pat.PatsrError, match="'time' has no unit"):
        read(text, **RING)
    assert read(text, **RIG).time_offset == pytest.approx(12e-6)


def drifting(channel, low=0.5, high=0.51):
    return np.where(np.arange(12)[:, None] == channel, np.linspace(low, high, 60).round(7), SIGNALS)


@pytest.mark.parametrize("channel", [0, 4, 11])
def test_a_channel_that_drifts_is_a_channel(read, channel):
    signals = drifting(channel)
    assert_signals(read(rows(CHANNELS) + columns(*signals), **RIG), signals)
    assert_signals(read(rows(["t", *range(12)]) + columns(SECONDS, *signals), **RING), signals)
    for text in (columns(*signals), rows(*signals)):
        assert_signals(read(text, detectors=pat.Ring(0.03, 12), sampling_rate=50e6), signals)


@pytest.mark.parametrize("signals", [drifting(0), drifting(11), drifting(0, 0, 1e-5)])
def test_an_unnamed_ramp_that_is_no_time_is_asked_about(read, signals):
    with pytest.raises(pat.PatsrError, match="number of detectors if it is a channel that drifts"):
        read(columns(*signals), **RIG)


CLOCKWISE = 90 - np.arange(12) * 30
ANGLED = {
    "degrees": rows(["angle", *SAMPLES]) + columns(CLOCKWISE, *SIGNALS.T),
    "wrapped": rows(["Theta [°]", *SAMPLES]) + columns(CLOCKWISE % 360, *SIGNALS.T),
    "radians": rows(["phi", *SAMPLES]) + columns(np.radians(CLOCKWISE).round(6), *SIGNALS.T),
    "second line": rows(["angle", *SAMPLES], ["rad", *["V"] * 60])
    + columns(np.radians(CLOCKWISE), *SIGNALS.T),
    "among others": rows(["shot", "time (s)", "angle_deg", "energy_mJ", *SAMPLES])
    + columns(range(12), np.arange(12) * 0.1, CLOCKWISE, SIGNALS[:, 0], *SIGNALS.T),
    "with pandas' numbers": rows(["angle", *range(60)]) + columns(CLOCKWISE, *SIGNALS.T),
    "no header": columns(CLOCKWISE % 360, *SIGNALS.T),
    "no header, radians": columns(np.radians(CLOCKWISE), *SIGNALS.T),
    "corner": rows(["sample \\ angle (deg)", *CLOCKWISE]) + columns(range(60), *SIGNALS),
    "first row": rows(CLOCKWISE) + columns(*SIGNALS),
    "names": rows([f"deg{angle}" for angle in CLOCKWISE]) + columns(*SIGNALS),
    "named row": rows(
        ["angle", *CLOCKWISE], *([name, *row] for name, row in zip(SAMPLES, SIGNALS.T, strict=True))
    ),
    "long form": "angle,sample,value\n"
    + columns(np.repeat(CLOCKWISE, 60), np.tile(range(60), 12), SIGNALS.ravel()),
}


@pytest.mark.parametrize("name", ANGLED)
def test_angles_give_the_geometry(read, name):
    scan = read(ANGLED[name], **RIG)
    assert_signals(scan)
    assert scan.detectors == pat.Ring(0.03, 12, start=90, span=-360)
    assert scan.time_offset == 0


def test_a_stated_start_or_span_takes_the_place_of_the_files(read):
    for given, expected in ({"start": 10}, (10, -360)), ({"span": 180}, (90, 180)):
        ring = read(ANGLED["degrees"], detectors=pat.Ring(0.03, **given), sampling_rate=50e6).detectors
        assert (ring.start, ring.span) == expected
    with pytest.raises(pat.PatsrError, match="detectors' radius"):
        read(ANGLED["degrees"], sampling_rate=50e6)


def test_a_radius_beside_the_angles_is_all_the_geometry(read):
    text = rows(["r (mm)", "angle", *SECONDS]) + columns([30] * 12, CLOCKWISE, *SIGNALS.T)
    assert read(text).detectors == pat.Ring(0.03, 12, start=90, span=-360)


@pytest.mark.parametrize(
    "angles",
    [
        np.arange(96) * -2.5 + 200,
        np.sort(np.random.default_rng(1).uniform(0, 360, 96)),
        np.repeat(np.arange(48) * 7.5, 2),
    ],
    ids=["arc", "uneven", "two shots each"],
)
def test_angles_go_through_rig_files_and_batches(tmp_path, blobs, angles):
    (study := tmp_path / "study").mkdir()
    images = {}
    for name, own in (("monday", angles), ("tuesday", 40 - angles)):
        positions = 12e-3 * np.column_stack([np.cos(np.radians(own)), np.sin(np.radians(own))])
        signals = pat.simulate(blobs, pat.Detectors(positions), sampling_rate=40e6, samples=640).signals
        images[name] = pat.reconstruct(pat.Scan(signals, pat.Detectors(positions), 40e6), grid=blobs.grid)
        header = ",".join(["angle (deg)", *map(str, range(640))])
        np.savetxt(
            study / f"{name}.csv", np.column_stack([own, signals]), delimiter=",", header=header, comments=""
        )
    scan = pat.calibrate(
        pat.read(study / "monday.csv", detectors=pat.Ring(13e-3), sampling_rate=40e6), radius=12e-3
    )
    pat.write(tmp_path / "rig.json", pat.rig_of(scan))
    image = pat.reconstruct(pat.read(study / "tuesday.csv", rig=tmp_path / "rig.json"), grid=blobs.grid)
    assert error(image.data, images["tuesday"].data) < 1e-3
    pat.run_batch(pat.reconstruct(scan, grid=blobs.grid).settings, study, tmp_path / "out")
    for name, expected in images.items():
        (stored,) = (tmp_path / "out").glob(f"{name}*.ome.tif")
        assert error(pat.read(stored).data, expected.data) < 1e-3


def test_dead_channels_keep_the_others_angles(read):
    scan = read(ANGLED["degrees"], leave_out=[2], **RIG)
    assert scan.detectors == pat.Ring(0.03, 12, start=90, span=-360, dead=[2])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (columns(np.arange(12) * 15, *SIGNALS.T), "may say where the detectors are"),
        (rows(["angle", *SAMPLES]) + columns(range(12), *SIGNALS.T), "degrees or a count"),
        (rows(["angle", *SAMPLES]) + columns(np.arange(12) * 0.9, *SIGNALS.T), "degrees or radians"),
        (rows([*CHANNELS[:11], "spare"]) + columns(*SIGNALS), "'spare' is not named like"),
        (rows(*SIGNALS[:6]) + "\n" + rows(*SIGNALS[6:]), "frames or one table"),
        (rows(*SIGNALS[:7]) + "second run\n" + rows(*SIGNALS[7:]), "Line 8 holds 'second run'"),
        (rows([*range(1, 6), *range(8, 15)]) + columns(*SIGNALS), "Channel 6 is missing"),
        (
            rows(["time", "a", "time", "b"]) + columns(SECONDS, SIGNALS[0], np.arange(60) * 2e-8, SIGNALS[1]),
            "time bases",
        ),
        (rows(["angle", *CHANNELS]) + columns(np.arange(60) * 6, *SIGNALS), "Both the"),
        (rows(["time", "CH1"]) + columns(SECONDS, SIGNALS[0]), "single trace"),
        (rows(["time", *CHANNELS, "CH13"]) + columns(SECONDS, *SIGNALS), "'CH13' is empty"),
        (columns(*SIGNALS[:4], [""] * 60, *SIGNALS[4:]), "Column 5 is empty"),
        (columns(*SIGNALS[:4], [f"({value})" for value in SIGNALS[4]], *SIGNALS[5:]), "not a number"),
        (columns(*SIGNALS[:11], [*SIGNALS[11, :20], *[""] * 40]), "Line 1 has 12 values"),
        (rows(*SIGNALS, SIGNALS[0, :2]), "Line 13 has 2 values"),
        (rows(CHANNELS, ["n/a"] * 12) + columns(*SIGNALS), "Line 2 holds 'n/a'"),
        (columns([f"{value} V" for value in SIGNALS[0]], *SIGNALS[1:]), "Line 1 holds '.* V'"),
        (
            rows(*([f"{v:,.0f}".replace(",", ".") for v in 2e3 * row] for row in SIGNALS), delimiter=";"),
            "thousands",
        ),
        (
            rows(*([f"{v:,.0f}".replace(",", " ") for v in 2e3 * row] for row in SIGNALS), delimiter=";"),
            "thousands",
        ),
        (
            "time,channel,value\n" + columns(np.repeat(SECONDS, 12), [*range(12)] * 60, SIGNALS.T.ravel()),
            "Sort them",
        ),
        (
            columns([*SECONDS[:9], "12.81e-6", *SECONDS[10:]], *SIGNALS),
            "changes evenly, but not as the times",
        ),
    ],
    ids=range(21),
)
def test_what_a_table_leaves_open_is_asked_about(read, text, words):
    with pytest.raises(pat.PatsrError, match=f"^scan.csv: .*{words}"):
        read(text, **RIG)


def test_the_rig_answers_those_questions(read):
    def on(count, **ring):
        return {"detectors": pat.Ring(0.03, count, **ring), "sampling_rate": 50e6}

    assert_signals(read(columns(np.arange(12) * 15, *SIGNALS.T), **on(None, span=180)))
    spare = rows([*CHANNELS[:11], "spare"]) + columns(*SIGNALS)
    assert_signals(read(spare, **on(12)))
    assert_signals(read(spare, **on(11)), SIGNALS[:11])
    blocks = rows(*SIGNALS[:6]) + "\n" + rows(*SIGNALS[6:])
    assert_signals(read(blocks, **on(12)))
    assert_signals(read(blocks, **on(6)), SIGNALS.reshape(2, 6, 60))
    gap = rows([*range(1, 6), *range(8, 15)]) + columns(*SIGNALS)
    assert read(gap, **on(12)).detectors.dead == ()
    scan = read(gap, **on(14), leave_out=[0])
    assert_signals(scan, SIGNALS[1:])
    assert scan.detectors.dead == (0, 5, 6)
    assert read(gap, rig=pat.rig_of(scan)).detectors == scan.detectors


STACK = np.stack([SIGNALS, 2 * SIGNALS])


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"# frame {i}\n" + rows(*frame) for i, frame in enumerate(STACK)),
        "".join(rows(CHANNELS) + columns(*frame) for frame in STACK),
        "".join(rows(["", *range(12)]) + columns(SECONDS, *frame) for frame in STACK),
        "\n".join(columns(SECONDS, *frame) for frame in STACK),
        rows(["wavelength", "angle", *SAMPLES])
        + columns(np.repeat([700, 850], 12), [*CLOCKWISE] * 2, *np.vstack(STACK).T),
    ],
    ids=range(5),
)
def test_blocks_that_say_so_are_frames(read, text):
    assert_signals(read(text, **RIG), STACK)


def test_a_header_settles_the_axes(read, caplog):
    square = SIGNALS[:, :10]
    assert_signals(read(rows(CHANNELS) + columns(*square), **RIG), square)
    assert_signals(read(rows(CHANNELS) + columns(*square), time_axis=1, **RIG), square)
    assert "the time axis 1 is not used" in caplog.text


def test_what_is_left_out_is_logged(read, caplog):
    read(TIMED["pandas"], **RIG)
    assert not caplog.text
    read("60,12\n" + TIMED["trigger"] + "checked by,3\n", **RIG)
    read(TIMED["remarks"], **RIG)
    read(TIMED["reversed"], **RIG)
    for words in (
        "Line 1 is no row",
        "Line 63 is no row",
        "'Trigger'",
        "'Remarks' holds text",
        "put in the order",
    ):
        assert words in caplog.text


def test_channels_in_different_units_are_read_in_volts(read):
    text = rows(["Time", *CHANNELS], ["(us)", "(mV)", *["(V)"] * 11]) + columns(
        MICROSECONDS, SIGNALS[0] * 1e3, *SIGNALS[1:]
    )
    assert np.allclose(read(text, **RING).signals, SIGNALS)


@pytest.mark.parametrize(
    "text",
    [TIMED["Origin"], TIMED["remarks"], TIMED["named rows"], TIMED["long form"], ANGLED["among others"]],
    ids=range(5),
)
def test_a_damaged_table_keeps_its_shape_or_is_refused_by_a_rule(tmp_path, rng, text):
    outcomes = set()
    for _ in range(120):
        content = bytearray(text.encode())
        for place in rng.integers(text.index("\n") + 1, len(content), size=2):
            content[place] = rng.choice(list(b'0,;."\n\t e-#\xff'))
        (tmp_path / "scan.csv").write_bytes(content)
        try:
            outcomes.add(pat.read(tmp_path / "scan.csv", **RIG).signals.shape)
        except pat.PatsrError as refusal:
            outcomes.add(str(refusal) if "cannot be read" in str(refusal) else "refused")
    assert outcomes == {(12, 60), "refused"}


def test_the_shell_needs_only_the_radius_beside_angles(tmp_path):
    (tmp_path / "scan.csv").write_text(ANGLED["degrees"])
    flags = ["--radius", "30", "--sampling-rate", "50", "-o", str(tmp_path / "scan.hdf5")]
    assert main(["convert", str(tmp_path / "scan.csv"), *flags]) == 0
    assert pat.read(tmp_path / "scan.hdf5").detectors == pat.Ring(0.03, 12, start=90, span=-360)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (rows(*SIGNALS, [""] * 60), "Line 13"),
        (rows([""] * 60, *SIGNALS), "Line 1"),
        (columns([""] * 60, *SIGNALS), "Column 1"),
    ],
    ids=["last row", "first row", "first column"],
)
def test_an_empty_channel_at_the_edge_is_reported(read, caplog, text, place):
    assert_signals(read(text, **RIG))
    assert f"{place} is empty" in caplog.text


def test_a_row_of_means_below_a_break_is_no_detector(read):
    with pytest.raises(pat.PatsrError, match="before line 14"):
        read(rows(*SIGNALS, [], SIGNALS.mean(axis=0)), **RIG)


def test_a_stray_quote_does_not_make_a_title_of_the_first_row(read):
    with pytest.raises(pat.PatsrError, match="Line 1 "):
        read('"' + rows(*SIGNALS, delimiter=" "), **RIG)


def test_names_with_line_breaks_in_their_cells(read):
    names = ['"time\n(us)"', *(f'"{name}\n(V)"' for name in CHANNELS)]
    scan = read(rows(names) + columns(MICROSECONDS, *SIGNALS), **RING)
    assert_signals(scan)
    assert (scan.sampling_rate, scan.time_offset) == pytest.approx((50e6, 12e-6))


def test_leave_out_that_may_mean_the_trigger_is_explained(read, caplog):
    scan = read(rows(["trigger", *CHANNELS]) + columns(PULSE, *SIGNALS), **RIG, leave_out=[0])
    assert_signals(scan, SIGNALS[1:])
    assert "masks the column 'CH1'. If it stands for the column 'trigger'" in caplog.text
    with pytest.raises(pat.PatsrError, match="If it stands for the column 'trigger'"):
        read(rows([*CHANNELS, "trigger"]) + columns(*SIGNALS, PULSE), **RIG, leave_out=[12])


def test_a_column_of_wavelengths_labels_the_frames(read):
    labels = np.repeat([800, 700], 12), np.tile(range(12), 2)
    header = rows(["wavelength (nm)", "channel", *SAMPLES])
    scan = read(header + columns(*labels, *np.r_[SIGNALS, -SIGNALS].T), **RIG)
    assert_signals(scan, [SIGNALS, -SIGNALS])
    assert scan.shots.wavelengths == pytest.approx([800e-9, 700e-9])
