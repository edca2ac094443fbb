"""The record of how a result was made, as JSON or as a Python script."""

import inspect
import json
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import detectors, grid, medium, optics, transducer  # noqa: F401 - which make their types storable
from .errors import PatsrError, check_type
from .findings import Findings
from .serialisation import decode, encode, is_storable, require_version, storable, stored_fields
from .steps import STEPS, Step

if TYPE_CHECKING:
    from .image import Image
    from .scan import Scan

VERSION = 4


@storable
@dataclass(frozen=True)
class Maps:
    """Stands in a record for a simulation's medium, which the scan lacks. Scripts call it ``medium``."""


@dataclass(frozen=True)
class Settings:
    """The calls that made a scan or an image, in order: a result's ``.settings``.

    Parameters
    ----------
    steps
        Each is a function's name and its keyword arguments.
    findings
        What those calls found wrong with the scan. Repeating the steps on another scan starts afresh.

    Examples
    --------
    >>> print(pat.phantom("two-point", 3).settings.to_python().splitlines()[-1])
    truth = pat.phantom(family='two-point', seed=3)
    """

    steps: tuple[Step, ...] = ()
    findings: Findings = field(default_factory=Findings)

    def __post_init__(self) -> None:
        check_type("findings", self.findings, Findings)
        # Names go into scripts as code, so a file may bring only plain ones.
        for function, arguments in self.steps:
            if function not in STEPS or not all(name.isidentifier() for name in arguments):
                raise PatsrError(f"The settings hold a step that this release does not know: {function!r}.")

    def then(self, function: str, **arguments: Any) -> "Settings":
        """Return these settings and one more call. Arguments that are None are left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return replace(self, steps=(*self.steps, Step(function, given)))

    @property
    def complete(self) -> bool:
        """Whether the calls go back to a file or a phantom, so that a script needs nothing else."""
        return any(step.kind.takes is None for step in self.steps)

    def without_folders(self, *, but_models: bool = False) -> "Settings":
        """Return these settings with bare file names, for a file that may be passed on."""
        shorten = {"path": lambda path: PureWindowsPath(path).name}
        if not but_models:
            shorten["model"] = without_model_folder
        steps = []
        for function, given in self.steps:
            shortened = {name: shorten[name](value) for name, value in given.items() if name in shorten}
            steps.append(Step(function, {**given, **shortened}))
        return replace(self, steps=tuple(steps))

    def to_json(self, indent: int | None = None) -> str:
        """Return the settings as versioned JSON."""
        findings = {"findings": encode(self.findings)} if self.findings else {}
        return json.dumps({"version": VERSION, "steps": self.encoded_steps(), **findings}, indent=indent)

    def encoded_steps(self) -> list[dict[str, Any]]:
        """Return the steps in JSON's own types."""
        return [{"function": function, "arguments": encode(arguments)} for function, arguments in self.steps]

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
            return cls(tuple(steps), decode(stored.get("findings")) or Findings())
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
            takes, gives, attribute = STEPS[function]
            if takes is None:
                lines = []
            elif source and not lines:
                lines.append(f"{takes} = {source}")
            words: list[str] = [last or takes] if takes else []
            words += [f"{name}={as_python(value)}" for name, value in arguments.items()]
            part = f".{attribute}" if attribute else ""
            lines.append(f"{gives} = pat.{function}({', '.join(words)}){part}")
            last = gives
        # A comment ends with its line, and text from a file must not.
        lines += textwrap.wrap(
            " ".join(str(self.findings).split()), initial_indent="# ", subsequent_indent="# "
        )
        return "\n".join(["import napari_patsr as pat", "", *lines, ""])


def without_model_folder(model: str) -> str:
    """Strip the folders above a model's. It stays a path, as a bare name would mean a stored model."""
    name = PureWindowsPath(model).name
    return model if name == model else f"./{name}"


Result = TypeVar("Result", "Scan", "Image")


def with_settings(result: Result, settings: Settings) -> Result:
    """Give a newly made scan or image its record.

    The record is no argument of their constructors, so `dataclasses.replace` cannot carry it over to
    something that it does not describe.
    """
    object.__setattr__(result, "settings", settings)
    return result


def derived(result: Result, function: str, arguments: Mapping[str, Any], **changes: Any) -> Result:
    """Return `result` with `changes`, recorded as a call of `function`."""
    return with_settings(replace(result, **changes), result.settings.then(function, **arguments))


def as_python(value: Any) -> str:
    """Return the Python for a value. Text stays text."""
    if isinstance(value, Maps):
        return "medium"
    if isinstance(value, tuple) and any(map(is_storable, value)):
        return f"[{', '.join(map(as_python, value))}]"
    if not is_storable(value):
        return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
    defaults = {name: repr(one.default) for name, one in inspect.signature(type(value)).parameters.items()}
    spelled = {name: as_python(item) for name, item in stored_fields(value).items()}
    given = (f"{name}={text}" for name, text in spelled.items() if text != defaults.get(name))
    return f"pat.{type(value).__name__}({', '.join(given)})"
