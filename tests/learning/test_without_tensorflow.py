import subprocess
import sys

import pytest

import napari_patsr as pat
from napari_patsr.cli.main import main


@pytest.mark.parametrize("missing", [["keras"], ["tensorflow", "jax", "torch"]])
def test_training_says_what_it_lacks_and_leaves_nothing(monkeypatch, tmp_path, capsys, missing):
    for name in missing:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(pat.PatsrError, match="needs Keras and TensorFlow"):
        pat.train("mine")
    assert main(["train", "mine"]) == 1
    assert "Intel Macs" in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_every_public_name_and_shipped_model_loads_without_it():
    script = """
import sys
sys.modules["keras"] = sys.modules["tensorflow"] = None
import numpy as np, napari_patsr as pat
assert all(getattr(pat, name) for name in pat.__all__)
grid = pat.Grid((16, 16), 0.1e-3, (0, 2e-3))
for name in pat.models():
    detectors = pat.Line(0.1e-3, 16) if name.startswith(("recurrent", "dudounet")) else pat.Ring(4e-3, 16)
    scan = pat.simulate(pat.Image(np.eye(16), grid), detectors, sampling_rate=25e6)
    assert pat.correct(scan, model=name, grid=grid, refocus=False, check=False).data.any()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
