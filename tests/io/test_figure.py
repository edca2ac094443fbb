from xml.etree import ElementTree

import pytest

import napari_patsr as pat


@pytest.mark.parametrize("suffix", [".svg", ".pdf"])
def test_any_title_is_drawn_as_text(tmp_path, blobs, suffix):
    controls = "".join(map(chr, [*range(32), *range(127, 160), 0xDCFF, 0xFFFE, 0xFFFF]))
    path = tmp_path / f"figure{suffix}"
    pat.write(path, {f"left{controls}right": blobs, "--> <b>&$x^$": blobs})  # a missing glyph would warn
    if suffix == ".svg":
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
        assert "right" in path.read_text(encoding="utf-8")
    else:
        assert path.read_bytes().startswith(b"%PDF")
