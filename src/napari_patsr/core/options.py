"""An option is declared once, as an annotated field of a dataclass.

From that declaration come the checks of the Python keyword, the shell's flag, the widget's control and the
value in stored settings::

    @dataclass(frozen=True)
    class SmoothingOptions(Options):
        width: Annotated[float, Option("Width", "Of the Gaussian", SPACING)] = 0.1e-3

pydantic takes a tenth of a second to import, so it is loaded only to convert a value or to store one.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields, replace
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar, Union, get_args, get_origin

from .errors import PatsrError, check_choice
from .units import Range, check_count

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler, TypeAdapter
    from pydantic_core import CoreSchema

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Option:
    """How an option is shown and checked.

    Attributes
    ----------
    label
        Beside its control.
    help
        Its tooltip, and its line of ``--help``.
    quantity
        For a number or a pair of numbers: their limits and unit.
    noun
        What a refusal calls it. By default, its label.
    unset
        What leaving it at None means, in a word or two.
    flag
        In the shell. By default, its name with hyphens.
    parts
        For a pair, the name of each number.
    labels
        For a choice, the text to show for each value.
    parse
        For a list, what reads it from typed text.
    step
        Of a control's arrows, in the shown unit.
    name, default, kind, optional, choices
        What `options_of` reads from the field: `kind` is bool, int, float or str, and `optional` tells
        whether None is allowed. A field with no default has None here.
    """

    label: str
    help: str
    quantity: Range | None = None
    _: KW_ONLY
    noun: str = ""
    unset: str = "automatic"
    flag: str = ""
    parts: tuple[str, ...] = ()
    labels: Mapping[Any, str] = field(default_factory=dict)
    parse: Callable[[str], Any] | None = None
    step: float = 1.0
    name: str = ""
    default: Any = None
    kind: type = str
    optional: bool = False
    choices: tuple[Any, ...] = ()

    def check(self, value: Any) -> Any:
        """Return `value` as the option's own type, or refuse it in the user's words."""
        if value is None and self.optional:
            return None
        if self.choices:
            check_choice(self.noun, value, self.choices)
            return self.choices[self.choices.index(value)]
        if not self.parts:
            return self._check_number(self.noun, value)
        if not isinstance(value, tuple | list) or len(value) != len(self.parts):
            raise PatsrError(f"The {self.noun} must be a pair ({', '.join(self.parts)}), not {value!r}.")
        return tuple(
            None if number is None else self._check_number(f"{self.noun}'s {part}", number)
            for part, number in zip(self.parts, value, strict=True)
        )

    def _check_number(self, noun: str, value: Any) -> Any:
        if self.quantity is None:
            return value
        if self.kind is int:
            return check_count(noun, value, int(self.quantity.low), int(self.quantity.high))
        return self.quantity.check(noun, value)

    def _for_type(self, hint: Any) -> "Self":
        members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        choices = get_args(members[0]) if get_origin(members[0]) is Literal else ()
        kind: type = float if self.parts else members[0]
        if choices:
            kind = type(choices[0])
        noun = self.noun or self.label[0].lower() + self.label[1:]
        return replace(self, noun=noun, kind=kind, optional=NoneType in members, choices=choices)

    def __get_pydantic_core_schema__(self, hint: Any, handler: "GetCoreSchemaHandler") -> "CoreSchema":
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self._for_type(hint).check, handler(hint))


def _for_each_class(function: Callable[[type], Result]) -> Callable[[type], Result]:
    return cache(function)  # whose own annotation does not let mypy pass it a dataclass


@_for_each_class
def options_of(declaration: type) -> Mapping[str, Option]:
    """Return the options that a dataclass declares, by name and in order."""
    found = {}
    for entry in fields(declaration):
        if get_origin(entry.type) is Annotated:
            hint, option = get_args(entry.type)
            found[entry.name] = replace(
                option._for_type(hint),
                name=entry.name,
                default=None if entry.default is MISSING else entry.default,
                flag=option.flag or "--" + entry.name.replace("_", "-"),
            )
    return found


def check_fields(value: object, *, skip: tuple[str, ...] = ()) -> None:
    """Check the options of a frozen value that is being made, such as a ring, and store them as checked."""
    for name, option in options_of(type(value)).items():
        if name not in skip:
            object.__setattr__(value, name, option.check(getattr(value, name)))


@dataclass(frozen=True)
class Options:
    """The options of one step. Make them with `checked` or `among`."""

    @classmethod
    def checked(cls, **keywords: Any) -> Self:
        """Return the options with these values, or refuse them. None stands for the default."""
        declared = options_of(cls)
        for name in keywords:
            check_choice("option", name, declared)
        given = {
            name: value
            for name, value in keywords.items()
            if value is not None and value is not declared[name].default
        }
        if all(_has_type(value, declared[name].kind) for name, value in given.items()):
            return cls(**{name: declared[name].check(value) for name, value in given.items()})
        from pydantic import ValidationError

        try:
            options: Self = _adapter(cls).validate_python(given)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            if isinstance(refusal := first.get("ctx", {}).get("error"), PatsrError):
                raise refusal from None
            name = str(first["loc"][0])
            raise PatsrError(f"{name} cannot be {given[name]!r}. {first['msg']}.") from None
        return options

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Return the options among a function's arguments or a command's, checked."""
        return cls.checked(**{name: values[name] for name in options_of(cls) if name in values})

    def arguments(self) -> dict[str, Any]:
        """Return the keywords that differ from the defaults: what a record stores."""
        if self == type(self)():
            return {}
        stored: dict[str, Any] = _adapter(type(self)).dump_python(self, exclude_defaults=True)
        return stored


def _has_type(value: object, kind: type) -> bool:
    """Tell whether a value is of a plain type, or a tuple of one, so that there is nothing to convert."""
    if get_origin(kind) is tuple and type(value) is tuple:
        return get_args(kind)[1:] == (...,) and all(type(item) is get_args(kind)[0] for item in value)
    return type(value) is kind


@_for_each_class
def _adapter(declaration: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(declaration)
