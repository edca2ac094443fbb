from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.core.options import Option, Options, options_of
from napari_patsr.core.units import SPACING, TIME, Range


@dataclass(frozen=True)
class Smoothing(Options):
    width: Annotated[float, Option("Width", "Of the kernel", SPACING)] = 0.1e-3
    passes: Annotated[int | None, Option("Passes", "How many", Range(1, 9), noun="number of passes")] = None
    edge_mode: Annotated[Literal["zero", "wrap"], Option("Edges", "What lies beyond")] = "zero"
    gate: Annotated[
        tuple[float | None, float | None] | None, Option("Gate", "When", TIME, parts=("start", "stop"))
    ] = None
    twice: Annotated[bool, Option("Twice", "Forward and backward")] = False


def test_the_declaration_gives_kinds_choices_flags_and_defaults():
    found = {
        name: (o.kind, o.optional, o.choices, o.flag, o.default) for name, o in options_of(Smoothing).items()
    }
    assert found == {
        "width": (float, False, (), "--width", 0.1e-3),
        "passes": (int, True, (), "--passes", None),
        "edge_mode": (str, False, ("zero", "wrap"), "--edge-mode", "zero"),
        "gate": (float, True, (), "--gate", None),
        "twice": (bool, False, (), "--twice", False),
    }


def test_values_are_stored_as_plain_types_and_only_where_they_differ():
    options = Smoothing.checked(width=0.1e-3, passes=np.int64(3), gate=[None, np.float32(0)], twice=np.True_)
    stored = options.arguments()
    assert stored == {"passes": 3, "gate": (None, 0.0), "twice": True}
    assert [type(value) for value in stored.values()] == [int, tuple, bool]
    assert Smoothing.checked(**stored) == options


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"width": 0.3}, "width is 0.3 metres.*0.3 mm is 0.0003"),
        ({"width": "wide"}, "width must be a number"),
        ({"passes": 2.5}, "number of passes must be a whole number"),
        ({"edge_mode": "mirror"}, "mirror.*zero.*wrap"),
        ({"gate": 1e-6}, r"pair \(start, stop\)"),
        ({"gate": (0, 20)}, "gate's stop"),
        ({"twice": "perhaps"}, "twice cannot be 'perhaps'"),
        ({"with": 1}, "with.*width"),
    ],
)
def test_a_bad_value_is_refused_by_name(keywords, cause):
    with pytest.raises(pat.PatsrError, match=cause):
        Smoothing.checked(**keywords)
