import io
import shutil
import sys
from contextlib import suppress

import pytest

from napari_patsr.cli.main import COMMANDS, main


@pytest.fixture(params=["ascii", "cp932", "cp866"])
def console(request, monkeypatch):
    """Run a command on a strict console that has no µ, and return what it shows."""

    def run(*words):
        stream = io.TextIOWrapper(io.BytesIO(), request.param, errors="strict", write_through=True)
        with monkeypatch.context() as patch, suppress(SystemExit):
            patch.setattr(sys, "stdout", stream)
            patch.setattr(sys, "stderr", stream)
            main(words)
        return stream.buffer.getvalue().decode(request.param)

    return run


def test_every_help_is_shown(console):
    shown = {command: console(command, "--help") for command in COMMANDS}
    assert all(text.startswith(f"usage: patsr {command}") for command, text in shown.items())
    assert "--time-offset us" in shown["convert"]
    assert "kg/m^3" in shown["simulate"]


def test_results_refusals_and_file_names_are_shown(console, files):
    assert "outside -5000 to 5000 us" in console("convert", "scan.hdf5", "--time-offset", "1e9")
    name = "é\U0001f42d" + ("\udcff" if sys.platform == "linux" else "") + ".npy"
    shutil.copy("bare.npy", name)
    rig = ["--radius", "12", "--sampling-rate", "40", "--time-offset", "1"]
    shown = console("reconstruct", name, *rig, "--method", "das", "--pixels", "8", "-o", "a.ome.tif")
    assert "\\xe9\\U0001f42d" in shown
    assert "from 1 us" in shown
    assert "8 pixels" in shown
