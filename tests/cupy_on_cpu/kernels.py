"""CUDA source, built for the CPU by a C++ compiler and launched as CuPy launches it."""

import ctypes
import shutil
import subprocess
import tempfile
import threading
from functools import partial
from pathlib import Path

import cupy
import numpy as np

from .arrays import Checked

COMPILER = shutil.which("g++") or shutil.which("clang++")
_HEADER = Path(__file__).parents[1] / "kernels" / "cuda_on_cpu.h"
# CUDA's limits on a launch.
_MAX_BLOCKS = (2**31 - 1, 65_535, 65_535)
_MAX_THREADS = 1024
_ONE_LAUNCH = threading.Lock()  # the header keeps the thread's index in a global


class RawModule:
    def __init__(self, code, name_expressions):
        self._names = list(name_expressions)
        lines = [_HEADER.read_text(), code]
        for i, name in enumerate(self._names):
            lines.append(f'extern "C" void launch{i}(int* s, void** a) {{ launch({name}, s, a); }}')
            lines.append(f'extern "C" const char* parameters{i}() {{ return parameters({name}); }}')
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "kernels.cpp").write_text("\n".join(lines))
            options = ["-std=c++17", "-O2", "-fno-math-errno", "-shared", "-fPIC"]
            subprocess.run([COMPILER, *options, "kernels.cpp", "-o", "kernels.so"], cwd=folder, check=True)
            self._library = ctypes.CDLL(str(Path(folder, "kernels.so")))

    def get_function(self, name):
        index = self._names.index(name)
        parameters = self._library[f"parameters{index}"]
        parameters.restype = ctypes.c_char_p
        launch = partial(_launch, self._library[f"launch{index}"], parameters().decode())
        return Checked(cupy.RawKernel.__call__, launch)


def _launch(kernel, parameters, grid, block, args):
    """Run a kernel. `Checked` has refused NumPy's arrays, and unwrapped the device's."""
    blocks = (*grid, 1, 1)[:3]
    (threads,) = block  # the header has only threadIdx.x
    limits = zip((*blocks, threads), (*_MAX_BLOCKS, _MAX_THREADS), strict=True)
    if not all(1 <= size <= limit for size, limit in limits):
        raise RuntimeError(f"CUDA cannot launch {grid} blocks of {block} threads.")
    # CuPy checks none of this: it would pass the bytes on, and the kernel would misread them.
    given = "".join(map(_letter, args))
    if given != parameters:
        raise TypeError(f"The kernel takes the types {parameters!r}, not {given!r}.")
    values = [np.array(arg.ctypes.data if isinstance(arg, np.ndarray) else arg) for arg in args]
    addresses = np.array([value.ctypes.data for value in values])
    with _ONE_LAUNCH:
        kernel(np.array([*blocks, threads], np.int32).ctypes, addresses.ctypes)


def _letter(argument):
    """Name an argument's type as the header's `parameters` does."""
    if not isinstance(argument, np.ndarray):
        return np.dtype(type(argument)).char
    if argument.dtype != np.float32 or not argument.flags.c_contiguous:
        raise TypeError("The kernels read their arrays as contiguous float32.")
    return "P"
