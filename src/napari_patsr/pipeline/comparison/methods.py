"""The methods and models of a comparison, each as the step that runs it."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ...core.errors import PatsrError
from ...core.steps import Step
from ...io.paths import PathLike
from ...learning.options import as_text
from ...learning.store.catalogue import find_model, is_name, models
from ...reconstruction.registry import METHODS, method_named, options_for
from ..correction import CorrectionOptions
from .options import ComparisonOptions

Keywords = Mapping[str, Any]
Methods = Iterable[PathLike] | Mapping[str, PathLike | Keywords]

CORRECT = "correct"  # stands for `correct` with no model named
USUAL_METHODS = ("auto", "model-based", CORRECT)


def offered_methods() -> dict[str, str]:
    """Return the names that can be compared, each with a few words on it."""
    offered = {name: method.label for name, method in METHODS.items()}
    offered[CORRECT] = "The default correction: refocusing, a network and a fit to the data"
    return offered | {name: "Correction by this trained model" for name in models() if name not in offered}


def steps_for(methods: Methods, options: ComparisonOptions) -> dict[str, Step]:
    """Return the step for each of `methods`, by its name in the table. A mistake in any is refused now."""
    if isinstance(methods, Mapping):
        named = {str(name): one for name, one in methods.items()}
    else:
        listed = methods if isinstance(methods, Iterable) and not isinstance(methods, str) else [methods]
        named = {str(one): one for one in listed}
    if not named:
        raise PatsrError("There is nothing to compare. Choose at least one method.")
    return {name: _step(_keywords(one), options) for name, one in named.items()}


def _keywords(method: object) -> Keywords:
    """Return what a name stands for: keywords of `reconstruct`, or of `correct`."""
    if isinstance(method, Mapping):
        return method
    if not isinstance(method, str | os.PathLike):
        raise PatsrError(f"A method must be a name, a model's folder or a dict of keywords, not {method!r}.")
    if method in METHODS:
        return {"method": method}
    if method == CORRECT:
        return {}
    try:
        find_model(method)
    except PatsrError:
        if not is_name(method) or "@" in str(method):
            raise
        names = ", ".join(offered_methods())
        raise PatsrError(f"There is no method or model {method!r}. Choose from {names}.") from None
    return {"model": method}


def _step(keywords: Keywords, options: ComparisonOptions) -> Step:
    if "method" in keywords:
        own = {name: value for name, value in keywords.items() if name != "method"}
        options_for(method_named(keywords["method"]), own)
        return Step("reconstruct", keywords)
    model = as_text(keywords.get("model"))
    refocus = options.refocus
    if refocus is None:  # refocusing would undo the error that a model is to be tested on
        refocus = model is None or options.sweep != "radius_error"
    chosen = CorrectionOptions.checked(
        **{"refocus": refocus, "check": options.check, **keywords, "model": model}
    )
    if chosen.model:
        find_model(chosen.model)
    return Step("correct", vars(chosen))
