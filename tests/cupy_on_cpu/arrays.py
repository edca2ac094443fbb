"""The stand-in's array, and the wrapper that holds NumPy's functions to CuPy's rules."""

from functools import reduce
from types import ModuleType, SimpleNamespace

import cupy
import numpy as np

from .signatures import check_call

_SCALARS = (bool, int, float, complex, np.generic)
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
# NumPy answers these with a Python scalar, and CuPy with a 0-d array.
_PYTHON_RESULTS = ("allclose", "array_equal", "array_equiv", "count_nonzero")


def _unsupported(value):
    return TypeError(f"Unsupported type {type(value)}: CuPy moves nothing to the device by itself.")


def _unwrapped(value, *, allow_numpy=False):
    """Return `value` with the NumPy array inside each device array in its place."""
    if isinstance(value, ndarray):
        return value._host
    if isinstance(value, np.ndarray) and not allow_numpy:
        raise _unsupported(value)
    if isinstance(value, list | tuple):
        items = [_unwrapped(item, allow_numpy=allow_numpy) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _wrapped(value):
    """Return `value` with NumPy's arrays on the device, and its scalars there as 0-d arrays."""
    if isinstance(value, np.ndarray | np.generic):
        return ndarray(np.asarray(value))
    if isinstance(value, list | tuple):
        items = [_wrapped(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _compute(function, *args, **kwargs):
    """Call a function of NumPy arrays on device arrays. One that returns an argument still does."""
    host_kwargs = {name: _unwrapped(value) for name, value in kwargs.items()}
    with np.errstate(all="ignore"):  # a GPU does not warn
        result = function(*_unwrapped(args), **host_kwargs)
    for argument in (*args, *kwargs.values()):
        if isinstance(argument, ndarray) and argument._host is result:
            return argument
    return _wrapped(result)


def takes_host_arrays(function):
    """Mark a function that is given its arguments as they are, to judge for itself."""
    function.takes_host_arrays = True
    return function


class Checked:
    """A module, function or object that has only the names and signatures of the `real` one.

    The work is done by `host`, or for the names in `overrides` by what they give.
    """

    def __init__(self, real, host, /, **overrides):
        self._real = real
        self._host = host
        self._overrides = overrides

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        real = getattr(self._real, name)
        host = self._overrides[name] if name in self._overrides else getattr(self._host, name)
        is_function = callable(host) and host is not real and host is not ndarray
        if not isinstance(host, Checked) and (is_function or isinstance(host, ModuleType | SimpleNamespace)):
            host = Checked(real, host)
        setattr(self, name, host)
        return host

    def __call__(self, *args, **kwargs):
        check_call(self._real, args, kwargs)
        if hasattr(self._host, "takes_host_arrays"):
            return self._host(*args, **kwargs)
        if isinstance(self._host, np.ufunc):
            for operand in args[: self._host.nin]:
                if not isinstance(operand, (ndarray, *_SCALARS)):
                    raise _unsupported(operand)
        result = _compute(self._host, *args, **kwargs)
        return asarray(result) if self._real.__name__ in _PYTHON_RESULTS else result


class ndarray:  # noqa: N801
    """An array on the device. It is no NumPy array, and does not become one unless asked with `get`."""

    __slots__ = ("_host",)
    __hash__ = None
    namespace = None  # the stand-in for the module `cupy`

    def __init__(self, host):
        if host.dtype.char not in "?bhilqBHILQefdFD":
            raise ValueError(f"Unsupported dtype {host.dtype}")
        object.__setattr__(self, "_host", host)

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(cupy.ndarray, name):
            raise AttributeError(f"CuPy's arrays have no attribute {name!r}")
        if name in ("data", "device", "flat"):
            raise NotImplementedError(f"The stand-in has no ndarray.{name}.")
        if not callable(value := getattr(self._host, name)):
            return _wrapped(value)

        def method(*args, **kwargs):
            check_call(getattr(cupy.ndarray, name), args, kwargs)
            result = _compute(value, *args, **kwargs)
            return self if isinstance(result, ndarray) and result._host is self._host else result

        return method

    def __setattr__(self, name, value):
        if name not in ("real", "imag"):
            raise AttributeError(f"The attribute {name!r} cannot be set")
        getattr(self, name)[...] = value

    @property
    def flags(self):
        flags = self._host.flags
        return cupy._core.flags.Flags(flags.c_contiguous, flags.f_contiguous, flags.owndata)

    @property
    def __cuda_array_interface__(self):
        return self._host.__array_interface__

    def get(self, stream=None, order="C"):
        return np.array(self._host, order=order)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if not hasattr(cupy, ufunc.__name__):
            return NotImplemented
        if ufunc.__name__ in _COMPARISONS:  # NumPy turns a scalar on their left into a 0-d array
            inputs = [x[()] if isinstance(x, np.ndarray) and x.ndim == 0 else x for x in inputs]
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        function = getattr(self.namespace, ufunc.__name__)
        return (function if method == "__call__" else getattr(function, method))(*inputs, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        try:
            ours = reduce(getattr, [*function.__module__.split(".")[1:], function.__name__], self.namespace)
        except AttributeError:
            return NotImplemented
        return NotImplemented if ours is function else ours(*args, **kwargs)

    def __getitem__(self, index):
        return _wrapped(self._host[_unwrapped(index, allow_numpy=True)])  # an index may be on the host

    def __setitem__(self, index, value):
        if not isinstance(value, (ndarray, *_SCALARS)):
            raise _unsupported(value)
        with np.errstate(all="ignore"):
            self._host[_unwrapped(index, allow_numpy=True)] = _unwrapped(value)

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __reduce__(self):
        return ndarray, (self.get(),)

    def __format__(self, specification):
        return format(self._host, specification)

    def __repr__(self):
        return f"<on the stand-in: {self._host!r}>"


def _operator(name):
    def method(self, *others):
        for other in others:
            if not isinstance(other, (ndarray, *_SCALARS)):
                if isinstance(other, np.ndarray | list | tuple):
                    raise _unsupported(other)
                return NotImplemented
        return _compute(getattr(np.ndarray, name), self, *others)

    return method


for _name in (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "divmod", "pow"),
    *(
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
        "neg",
        "pos",
        "abs",
        "invert",
        "bool",
        "int",
        "float",
        "complex",
    ),
):
    for _special in (f"__{_name}__", f"__r{_name}__", f"__i{_name}__"):
        if hasattr(cupy.ndarray, _special):
            setattr(ndarray, _special, _operator(_special))
for _special in ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(ndarray, _special, _operator(_special))


@takes_host_arrays
def array(obj, dtype=None, copy=True, order="K", *, ndmin=0):
    if isinstance(obj, ndarray) and not copy:
        return _compute(np.array, obj, dtype, copy=None, order=order, ndmin=ndmin)
    return ndarray(np.array(_unwrapped(obj, allow_numpy=True), dtype, order=order, ndmin=ndmin))


@takes_host_arrays
def asarray(a, dtype=None, order=None, *, copy=None):
    return array(a, dtype, copy, order or "K")


def spoil(values):
    """Fill a NumPy array with what no result can survive: on a GPU, it would hold anything."""
    values[...] = np.nan if values.dtype.kind in "fc" else 113
    return values


def empty(*args, **kwargs):
    return spoil(np.empty(*args, **kwargs))


def empty_like(*args, **kwargs):
    return spoil(np.empty_like(*args, **kwargs))
