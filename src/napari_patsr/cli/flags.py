"""Flags made from the options classes, and what becomes of one that cannot take effect.

Every flag defaults to None, so a command can tell which were typed. The defaults stay with the declarations.
"""

import argparse
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

from ..core.choices import Device
from ..core.errors import PatsrError
from ..core.options import Option, options_of

Arguments = argparse.Namespace
Group = argparse._ActionsContainer  # a parser, or a group of its flags

_UNIT_WORDS = {"°": "deg", "°C": "celsius", "%": "percent"}
_OPEN_END = "none"  # in place of one number of a pair


def flag_of(option: Option) -> str:
    """Return an option's flag. One that is on by default has the flag that turns it off."""
    return f"--no-{option.flag[2:]}" if option.default is True else option.flag


def flags_of(*declarations: type) -> list[str]:
    """Return the flags of some options classes."""
    return [flag_of(option) for one in declarations for option in options_of(one).values()]


def add_flags(
    group: Group, declaration: type, *, skip: Collection[str] = (), defaults: object | None = None
) -> None:
    """Add a flag for each option of a class. A command with other `defaults` gives them as an instance."""
    for name, option in options_of(declaration).items():
        if name not in skip:
            add_flag(group, option, default=getattr(defaults, name, None))


def add_flag(group: Group, option: Option, *, default: object = None, remark: str = "") -> None:
    """Add an option's flag. Its value is typed in the shown unit, checked, and stored in SI."""
    how: dict[str, Any]
    if option.kind is not bool:
        how = {"type": partial(_parse, option), "metavar": _metavar(option)}
        how["nargs"] = len(option.parts) or None
    elif option.optional:
        how = {"action": argparse.BooleanOptionalAction}
    else:
        how = {"action": "store_const", "const": not option.default}
    text = _help(option, option.default if default is None else default, remark)
    group.add_argument(flag_of(option), help=text.replace("%", "%%"), **how)


def add_overwrite(parser: Group, text: str = "Replace output files that exist") -> None:
    """Add the flag without which no file is replaced."""
    parser.add_argument("--overwrite", action="store_true", help=text)


def add_device(parser: Group) -> None:
    """Add the flag that chooses where to compute."""
    parser.add_argument("--device", choices=get_args(Device), default="auto", help="Where to compute")


def given(arguments: Arguments, declared: type | Mapping[str, Option]) -> dict[str, Any]:
    """Return the values that were typed for some options, by the names that Python has for them."""
    options = options_of(declared) if isinstance(declared, type) else declared
    values = {name: value_of(arguments, flag_of(option)) for name, option in options.items()}
    return {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def typed(arguments: Arguments, flags: Iterable[str]) -> list[str]:
    """Return those of `flags` that were typed."""
    return [flag for flag in dict.fromkeys(flags) if value_of(arguments, flag) is not None]


def refuse(arguments: Arguments, flags: Iterable[str], reason: str) -> None:
    """Refuse any of `flags` that were typed: the result would not be what they ask for."""
    if found := typed(arguments, flags):
        raise PatsrError(f"{listed(found)} cannot be used here. {reason}")


def report_unused(flags: Sequence[str], reason: str) -> None:
    """Say that `flags` were not needed, where the result is right without them."""
    if flags:
        print(f"patsr: {listed(flags)} had no effect. {reason}", file=sys.stderr)


def listed(words: Sequence[str]) -> str:
    """Return "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def value_of(arguments: Arguments, flag: str) -> Any:
    """Return what was typed for a flag, or None."""
    return getattr(arguments, flag[2:].replace("-", "_"), None)


def _parse(option: Option, text: str) -> Any:
    try:
        if option.choices:
            return _choice(option, text)
        if option.parse:
            return option.parse(text)
        if option.kind not in (int, float):
            return text
        if option.parts and text == _OPEN_END:
            return None
        return _number(option, text)
    except PatsrError as error:
        raise argparse.ArgumentTypeError(error) from error


def _choice(option: Option, text: str) -> Any:
    choices = {_hyphenated(choice): choice for choice in option.choices}
    if _hyphenated(text) not in choices:
        raise PatsrError(f"There is no {option.noun} {text!r}. Choose from {', '.join(choices)}.")
    return choices[_hyphenated(text)]


def _number(option: Option, text: str) -> Any:
    try:
        number = option.kind(text)
    except ValueError:
        kind = "a whole number" if option.kind is int else "a number"
        raise PatsrError(f"The {option.noun} must be {kind}, not {text!r}.") from None
    if option.kind is int or option.quantity is None:
        return option.check(number)
    return option.quantity.from_shown(option.noun, number)


def _hyphenated(choice: object) -> str:
    return str(choice).replace("_", "-")


def _metavar(option: Option) -> str | tuple[str, ...]:
    if option.choices:
        return f"{{{','.join(map(_hyphenated, option.choices))}}}"
    unit = (option.quantity.shown or option.quantity.unit) if option.quantity else ""
    unit = _UNIT_WORDS.get(unit, unit)
    if option.parts:
        return tuple(f"{part.upper()}_{unit}".rstrip("_") for part in option.parts)
    return unit or {int: "N", float: "X"}.get(option.kind, option.name.upper())


def _help(option: Option, default: object, remark: str) -> str:
    sentence = option.help[0].lower() + option.help[1:].rstrip(".")
    if option.kind is bool:
        text = f"Do not {sentence}" if option.default else option.help
    else:
        text = f"{option.label}: {sentence}"
    facts = [remark, _limits(option), _default(option, default)]
    return f"{text} ({'; '.join(filter(None, facts))})" if any(facts) else text


def _limits(option: Option) -> str:
    if option.quantity is None:
        return ""
    return option.quantity.in_shown_unit().limits + (f', or "{_OPEN_END}"' if option.parts else "")


def _default(option: Option, default: Any) -> str:
    if default is None:
        return f"default: {option.unset}" if option.optional and option.unset != "default" else ""
    if option.kind is bool or default == "":
        return ""
    values = default if option.parts else (default,)
    return f"default: {' '.join(_spell(option, value) for value in values)}"


def _spell(option: Option, value: Any) -> str:
    if value is None:
        return _OPEN_END
    if option.quantity:
        return option.quantity.spell(value)
    return _hyphenated(value) if option.choices else str(value)
