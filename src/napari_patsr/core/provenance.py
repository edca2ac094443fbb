"""The record of how a result was made, as JSON or as a Python script."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .detectors import Detectors, Line, Ring
from .errors import PatsrError
from .grid import Grid
from .transducer import Transducer

VERSION = 2
_TYPES: dict[str, Any] = {kind.__name__: kind for kind in (Detectors, Grid, Line, Ring, Transducer)}
Kind = TypeVar("Kind", bound=type)


def storable(kind: Kind) -> Kind:
    """Let `encode` and `decode` handle another dataclass. A file can build these types and no others."""
    _TYPES[kind.__name__] = kind
    return kind


@storable
@dataclass(frozen=True)
class Maps:
    """Stands in a record for a medium, whose maps are too large to keep. A script calls it ``medium``."""


class _Call(NamedTuple):
    takes: str | None
    gives: str
    attribute: str = ""


_CALLS = {
    "phantom": _Call(None, "truth"),
    "read": _Call(None, "scan"),
    "simulate": _Call("truth", "scan"),
    "calibrate": _Call("scan", "scan"),
    "leave_out": _Call("scan", "scan"),
    "add_noise": _Call("scan", "scan"),
    "clean": _Call("scan", "scan"),
    "autofocus": _Call("scan", "scan", ".scan"),
    "reconstruct": _Call("scan", "image"),
    "correct": _Call("scan", "image"),
}


class Step(NamedTuple):
    """One call of a public function, with its keyword arguments."""

    function: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Settings:
    """The calls that made a scan or an image, in order."""

    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        # Names go into scripts as code, so a file may bring only plain ones.
        for function, arguments in self.steps:
            if function not in _CALLS or not all(name.isidentifier() for name in arguments):
                raise PatsrError(f"The settings hold a step that this release does not know: {function!r}.")

    def then(self, function: str, **arguments: Any) -> "Settings":
        """Return these settings and one more call. Arguments that are None are left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return Settings((*self.steps, Step(function, given)))

    @property
    def complete(self) -> bool:
        """Whether the calls go back to a file or a phantom, so that a script needs nothing else."""
        return any(_CALLS[step.function].takes is None for step in self.steps)

    def without_folders(self, *, but_models: bool = False) -> "Settings":
        """Return these settings with bare file names, for a file that may be passed on."""
        return Settings(
            tuple(
                Step(
                    function,
                    {
                        k: PureWindowsPath(v).name if k == "path" or (k == "model" and not but_models) else v
                        for k, v in arguments.items()
                    },
                )
                for function, arguments in self.steps
            )
        )

    def to_json(self, indent: int | None = None) -> str:
        """Return the settings as versioned JSON."""
        steps = [{"function": function, "arguments": encode(arguments)} for function, arguments in self.steps]
        return json.dumps({"version": VERSION, "steps": steps}, indent=indent)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        """Read what `to_json` wrote. Nothing in `text` is run."""
        try:
            stored = json.loads(text)
            require_version("These settings", stored["version"], VERSION)
            steps = [
                Step(s["function"], {k: decode(v) for k, v in s["arguments"].items()})
                for s in stored["steps"]
            ]
            return cls(tuple(steps))
        except (json.JSONDecodeError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise PatsrError(f"These are not napari-patsr settings: {error!r}.") from error

    def to_python(self, source: str | None = None) -> str:
        """Return a script that repeats the calls, from the last file read or phantom made.

        Parameters
        ----------
        source
            An expression for the first call's input, where that came from neither. Without one, the
            script expects it in a variable, ``truth`` or ``scan``.
        """
        lines: list[str] = []
        last = None
        for function, arguments in self.steps:
            takes, gives, attribute = _CALLS[function]
            if takes is None:
                lines = []
            elif source and not lines:
                lines.append(f"{takes} = {source}")
            words = [last or takes] if takes else []
            words += [f"{name}={_spell(value)}" for name, value in arguments.items()]
            lines.append(f"{gives} = pat.{function}({', '.join(words)}){attribute}")
            last = gives
        return "\n".join(["import napari_patsr as pat", "", *lines, ""])


Result = TypeVar("Result")


def with_settings(result: Result, settings: Settings) -> Result:
    """Give a newly made scan or image its record.

    The record is no argument of their constructors, so `dataclasses.replace` cannot carry it over to
    something that it does not describe.
    """
    object.__setattr__(result, "settings", settings)
    return result


def derived(result: Any, function: str, arguments: Mapping[str, Any], **changes: Any) -> Any:
    """Return `result` with `changes`, recorded as a call of `function`."""
    return with_settings(replace(result, **changes), result.settings.then(function, **arguments))


def require_version(what: str, version: object, newest: int) -> None:
    """Refuse what a later release stored."""
    if version not in range(1, newest + 1):
        raise PatsrError(
            f"{what}: format version {version!r} is unknown to this release, which reads up to {newest}. "
            "Upgrade napari-patsr."
        )


def encode(value: Any) -> Any:
    """Return `value` in JSON's own types."""
    if type(value) in _TYPES.values():
        return {"type": type(value).__name__} | {
            f.name: encode(getattr(value, f.name)) for f in fields(value)
        }
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: encode(item) for name, item in value.items()}
    return [encode(item) for item in value] if isinstance(value, list | tuple) else value


def decode(value: Any) -> Any:
    """Undo `encode`."""
    if isinstance(value, dict):
        return _TYPES[value["type"]](**{name: decode(item) for name, item in value.items() if name != "type"})
    return tuple(map(decode, value)) if isinstance(value, list) else value


def _spell(value: Any) -> str:
    if isinstance(value, Maps):
        return "medium"
    if isinstance(value, Detectors):
        return f"pat.Detectors({value.positions.tolist()})"
    if type(value) in _TYPES.values():
        given = (f for f in fields(value) if getattr(value, f.name) != f.default)
        return (
            f"pat.{type(value).__name__}({', '.join(f'{f.name}={getattr(value, f.name)!r}' for f in given)})"
        )
    return repr(value.item() if isinstance(value, np.generic) else value)
