"""The signatures of CuPy's callables, most of which are compiled and give theirs only in a docstring."""

import inspect
import re
from functools import cache

import numpy as np

_HEADLINE = re.compile(r"[\w.]+\((.*)\)(?: -> .*)?")
_C_TYPE = re.compile(r"\b[\w.]+ (?=\w)")


@cache
def signature_of(real):
    """Return the signature of a function, ufunc, class or method of the real CuPy, without ``self``."""
    headline = _HEADLINE.fullmatch((real.__doc__ or "").partition("\n")[0])
    if headline and not inspect.isfunction(real):
        parameters = _C_TYPE.sub("", headline[1].replace("\\*", "*"))
        real = eval(f"lambda {parameters}: None", {"numpy": np})
    signature = inspect.signature(real)
    return signature.replace(parameters=[p for p in signature.parameters.values() if p.name != "self"])


def check_call(real, args, kwargs):
    """Refuse arguments that `real` would not take."""
    signature = signature_of(real)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"CuPy has {real.__name__}{signature}: {error}") from None
