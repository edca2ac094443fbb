import importlib.util
import tempfile

import pytest

SOURCE = """
from napari_patsr.kernels.threads import compiled

@compiled
def doubled(x):
    return 2 * x
"""


@pytest.mark.parametrize("writable", [True, False])
def test_a_loop_is_cached_where_it_can_be_and_runs_where_it_cannot(tmp_path, monkeypatch, writable):
    def refuse(*_, **__):
        raise PermissionError(13, "Read-only")

    (tmp_path / "loop.py").write_text(SOURCE)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    if not writable:  # as root, permissions would not bite; this is how numba tries a folder
        monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    spec = importlib.util.spec_from_file_location("loop", tmp_path / "loop.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.doubled(21) == 42
    assert bool(list(tmp_path.rglob("*.nbi"))) == writable
