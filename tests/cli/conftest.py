import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.cli.main import main


@pytest.fixture
def patsr(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, *more, status=0):
        try:
            assert main([*words.split(), *map(str, more)]) == status
        except SystemExit as stop:
            assert stop.code == status  # noqa: PT017
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def files(patsr, small_scan, blobs):
    """A stored scan, its bare matrix, its truth, and two pictures."""
    pat.write("scan.hdf5", small_scan)
    pat.write("truth.ome.tif", blobs)
    np.save("bare.npy", small_scan.signals)
    np.save("labels.npy", np.pad(np.ones((20, 15)), 55))
    np.save("water.npy", np.full((130, 130), 1480.0))
