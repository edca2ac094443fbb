"""The fixtures by which a test in any folder reaches a GPU.

A test marked `gpu` sees one: the machine's own, or else the stand-in in `cupy_on_cpu`. A test that takes
`device` runs twice, with "cpu" and with "cuda". The stand-in lasts for one test, in this process, so a
fixture of wider scope or a subprocess never sees it.
"""

import importlib.util
import sys

import pytest

import napari_patsr as pat
from napari_patsr.kernels import device as choice

_GPU_USED = pytest.StashKey[str]()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Each device's name in turn."""
    return request.param


@pytest.fixture
def xp(device):
    """The array module of `device`: NumPy, then CuPy."""
    return choice.backend_for(device).xp


@pytest.fixture
def cupy():
    """CuPy or its stand-in, for a test marked `gpu`."""
    return choice.backend_for("cuda").xp


@pytest.fixture(scope="session")
def stand_in():
    """The backend that the product makes, self-test and all, when ``import cupy`` gives the stand-in."""
    if importlib.util.find_spec("cupy") is None:
        pytest.skip("needs CuPy, which the test extra installs on Linux")
    import cupy_on_cpu

    if cupy_on_cpu.COMPILER is None:
        pytest.skip("needs a GPU or a C++ compiler")
    # Only for this moment: Dask, for one, imports CuPy and keeps what it finds.
    with pytest.MonkeyPatch.context() as patch:
        for name, module in cupy_on_cpu.MODULES.items():
            patch.setitem(sys.modules, name, module)
        backend = choice._gpu.__wrapped__()
    assert isinstance(backend, choice.Backend), backend
    return backend


@pytest.fixture(autouse=True)
def gpu_if_marked(request):
    if not request.node.get_closest_marker("gpu"):
        yield
    elif isinstance(found := choice._gpu(), choice.Backend):
        request.config.stash[_GPU_USED] = pat.device_name()
        yield
    else:
        backend = request.getfixturevalue("stand_in")
        request.config.stash[_GPU_USED] = f"stand-in for CuPy, as no GPU can be used ({found})"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(choice, "_gpu", lambda: backend)
            _clear_caches()
            yield
        _clear_caches()


def pytest_terminal_summary(terminalreporter, config):
    if _GPU_USED in config.stash:
        terminalreporter.write_line(f"Tests marked gpu ran on the {config.stash[_GPU_USED]}.")


def _clear_caches():
    """Forget what was cached under a device's name, which is about to mean another device."""
    # The caches of these two hold threads and Qt objects, and no results.
    spared = ("napari_patsr.kernels", "napari_patsr.plugin")
    for name, module in list(sys.modules.items()):
        if name.startswith("napari_patsr.") and not name.startswith(spared):
            for member in list(vars(module).values()):
                for value in vars(member).values() if isinstance(member, type) else [member]:
                    if hasattr(type(value), "cache_clear"):
                        value.cache_clear()
