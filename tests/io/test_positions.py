import numpy as np
import pytest

import napari_patsr as pat

ANGLES = 200 - np.arange(10) * 25.0
X, Y = 25 * np.cos(np.radians(ANGLES)) + 0.0, 25 * np.sin(np.radians(ANGLES))
EXPECTED = np.column_stack([X, Y]) * 1e-3
SHUFFLED = np.random.default_rng(0).permutation(10)


def columns(*each):
    return "".join(",".join(map(str, row)) + "\n" for row in zip(*each, strict=True))


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "probe.csv").write_text(text, encoding)
        return pat.read_positions(tmp_path / "probe.csv", **options).positions

    return read


IN_MM = {
    "no header": columns(X, Y),
    "rows": columns(*zip(X, Y, strict=True)),
    "y first": "Y,X\n" + columns(Y, X),
    "x and z": "z,y,x\n" + columns(Y, [0] * 10, X),
    "pandas": ",y,x\n" + columns(range(10), Y, X),
    "pandas, no names": ",0,1\n" + columns(range(10), X, Y),
    "writetable": "pos_1,pos_2\n" + columns(X, Y),
    "savetxt": "# y x\n" + columns(Y, X).replace(",", " "),
    "numbered": "Element,x,y\n" + columns(SHUFFLED + 1, X[SHUFFLED], Y[SHUFFLED]),
    "named": "name,x,y,gain\n" + columns([f"E{i}" for i in SHUFFLED], X[SHUFFLED], Y[SHUFFLED], [1] * 10),
    "named rows": columns(["y", "x"], *zip(Y, X, strict=True)),
    "polar": "theta,rho\n" + columns(np.radians(ANGLES), [25] * 10),
    "title": "Probe 7\nelements: 10\n\nx;y;\n" + columns(X, Y).replace(",", ";").replace(".", ","),
}


@pytest.mark.parametrize("name", IN_MM)
def test_names_give_the_order(read, name):
    assert read(IN_MM[name], unit="mm") == pytest.approx(EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "x (mm),y [cm]\n" + columns(X, Y / 10),
        "pos_y_um,posX / µm\n" + columns(Y * 1e3, X * 1e3),
        "x,y\nmm,mm\n" + columns(X, Y),
        "Radius (mm),Angle (°)\n" + columns([25] * 10, ANGLES % 360),
        "angle,r\n(rad),(cm)\n" + columns(np.radians(ANGLES), [2.5] * 10),
    ],
    ids=range(5),
)
def test_names_give_the_units(read, text, encoding):
    assert read(text, encoding) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *(
            (header + columns([bad, *X[1:]], Y), f"Line {1 + bool(header)} ")
            for header in ("", "x,y\n")
            for bad in ("n/a", "", "#REF!", "ca. 3.5", "(3.5)")
        ),
        ("x,y\n" + columns(["broken", *X[1:]], Y), "Line 2 holds 'broken'"),
        ("x,y\n" + columns(["broken", *X[1:]], [0, *Y[1:]]), "Line 2 holds 'broken'"),
        ("x,y\n" + columns(["", *X[1:]], [0, *Y[1:]]), "Line 2 "),
        ("x,y\n" + columns(X, [*Y[:-1], ""]), "Line 11 has 1"),
        ("x,y\n" + columns([*X[:-1], "broken"], Y), "Line 11 holds 'broken'"),
        ("x,y\n" + columns([*X[:-1], "nan"], Y), "detector 9"),
        (columns(X, Y).replace(",", "\t", 1), "Line 1 "),
        ("0,1\n" + columns(X, Y), "could number the columns"),
        (columns(range(10), X, Y), "could count the rows"),
        (columns([25] * 10, np.arange(10) * 36), "radius and an angle"),
        ("element,angle\n" + columns(range(10), ANGLES), "need x and y, or a radius"),
        ("element,x\n" + columns(range(10), X), "need x and y"),
        ("x,x\n" + columns(X, Y), "Both"),
        ("x,height\n" + columns(X, Y), "'height' names no axis"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(read, text, words):
    with pytest.raises(pat.PatsrError, match=f"^probe.csv: .*{words}"):
        read(text, unit="mm")


@pytest.mark.parametrize("name", ["y first", "numbered", "polar"])
def test_a_damaged_list_keeps_its_length_or_is_refused_by_a_rule(tmp_path, rng, name):
    outcomes = set()
    for _ in range(150):
        content = bytearray(IN_MM[name].encode())
        content[rng.integers(content.index(b"\n") + 1, len(content))] = rng.choice(list(b'0,;."\n e-\xff'))
        (tmp_path / "probe.csv").write_bytes(content)
        try:
            outcomes.add(pat.read_positions(tmp_path / "probe.csv", unit="mm").count)
        except pat.PatsrError as refusal:
            outcomes.add(str(refusal) if "cannot be read" in str(refusal) else "refused")
    assert outcomes == {10, "refused"}


def test_the_column_numbers_of_pandas_are_no_detector_above_a_flat_z(read):
    with pytest.raises(pat.PatsrError, match="first row could number"):
        read("0,1,2\n" + columns(X, Y, np.zeros(10)), unit="mm")
