import doctest
import inspect
import re

import numpy as np
import pytest

import napari_patsr as pat

DOCUMENTED = [name for name in pat.__all__ if callable(getattr(pat, name))]


def described_in(docstring):
    """The names that head an entry of a NumPy docstring."""
    heads = re.findall(r"^(\*{0,2}\w+(?:, \w+)*)(?: : .*)?\n {4}\S", docstring, re.MULTILINE)
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_docstring_gives_every_argument_the_result_and_an_example(name):
    item = getattr(pat, name)
    docstring = inspect.getdoc(item)
    signature = inspect.signature(item.__init__ if item is pat.PatsrError else item)
    plain = {one.name for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD}
    assert plain - {"self", "args"} <= described_in(docstring)
    if inspect.isfunction(item) and signature.return_annotation not in (None, "None"):
        assert "Returns\n-------" in docstring
    assert "Examples\n--------" in docstring


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_public_docstrings_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(getattr(pat, name), name, globs={"pat": pat, "np": np}):
        runner.run(test)
    assert runner.failures == 0
