"""The one error that this package raises on purpose, and the checks that raise it."""

from collections.abc import Collection


class PatsrError(ValueError):
    """A refusal. Its message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     pat.Ring(radius=43.75)
    ... except pat.PatsrError as refusal:
    ...     print(refusal)
    The radius is 43.75 metres, outside 0.0002 to 1 metres. Check the unit: 43.75 mm is 0.04375.
    """


def explained(error: BaseException) -> str:
    """Return a refusal's message, or any other error's with its kind."""
    return str(error) if isinstance(error, PatsrError) else f"{type(error).__name__}: {error}"


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a `value` that is not one of `choices`."""
    if value not in tuple(choices):
        raise PatsrError(f"There is no {name} {value!r}. Choose from {', '.join(map(repr, choices))}.")


def check_type(name: str, value: object, kind: type) -> None:
    """Refuse a `value` that is not one of this package's `kind`."""
    if not isinstance(value, kind):
        raise PatsrError(f"The {name} must be a pat.{kind.__name__}, not {type(value).__name__}.")
