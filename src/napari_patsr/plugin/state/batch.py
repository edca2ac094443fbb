"""A batch as the widget describes it: its call, its script and its outcome in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.progress import Progress
from ...core.provenance import Settings, as_python
from ...pipeline.batch.notes import Row
from ...pipeline.batch.run import run_batch


@dataclass(frozen=True)
class Batch:
    """The arguments of `run_batch`. Its `settings` are a result's own, or the name of a file."""

    settings: Settings | str
    inputs: Sequence[str]
    output: str
    options: dict[str, Any]

    def run(self, progress: Progress) -> list[Row]:
        """Do what is left, and return each scan's row."""
        return run_batch(self.settings, self.inputs, self.output, **self.options, progress=progress)

    def script(self) -> str:
        """Return the Python that does the same."""
        settings = self.settings
        source = (
            repr(settings) if isinstance(settings, str) else f"pat.Settings.from_json({settings.to_json()!r})"
        )
        words = ["settings", repr(list(self.inputs)), repr(self.output)]
        words += [f"{name}={as_python(value)}" for name, value in self.options.items() if value]
        return (
            f"import napari_patsr as pat\n\nsettings = {source}\nrows = pat.run_batch({', '.join(words)})\n"
        )


def outcome_of(row: Row) -> str:
    """Return what became of one scan."""
    if error := row.get("error"):
        return f"Failed. {error}"
    radius = row.get("radius_mm")
    remarks = [
        radius and f"Radius {radius:g} mm.",
        row.get("span_deg") and f"Span {row['span_deg']:g}°.",
        row.get("verdict") and f"Verdict: {row['verdict']}.",
        row.get("doubts"),
        row.get("findings"),
        row.get("cropped_mm") and f"The object reaches {row['cropped_mm']:g} mm beyond the image.",
    ]
    return " ".join(["⚠ Done, with doubts." if row.get("doubts") else "Done.", *filter(None, remarks)])
