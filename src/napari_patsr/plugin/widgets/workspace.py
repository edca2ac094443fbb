"""The Workspace widget."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox

from ...io.workspace.archive import SUFFIX
from ..forms.layout import Form, Note, button, row
from ..layers.metadata import Viewer
from ..workspace import Snapshot, Workspace, read_workspace
from .panel import Panel

_KINDS = f"Workspaces (*{SUFFIX})"
_ABOUT = (
    "A workspace is one file with the layers, the view and the widgets' settings. "
    "Opening one adds its layers to those that are here."
)
_KEEP_THE_OLD = "What is left out is still in the workspace, until you save over it."


class WorkspaceWidget(Panel):
    """Saves all the work in one file, and opens it again."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.store_scans = CheckBox(
            text="Include the scans from files",
            tooltip="For passing the work on. Otherwise it refers to the scans' files, and is far smaller",
        )
        self.whole_stacks = CheckBox(
            value=True,
            text="Make every frame of long stacks",
            tooltip="Otherwise their results are saved with only the frame in view, which is quicker",
        )
        self.report = Note()
        about = Note()
        self.lay_out(
            about,
            row(
                button("Save the workspace…", self.save_workspace), button("Open one…", self.open), even=True
            ),
            Form(self.store_scans, self.whole_stacks),
            self.report,
        )
        about.setText(_ABOUT)
        self.remember(saving={"store_scans": self.store_scans, "whole_stacks": self.whole_stacks})

    def save_workspace(self, path: str | None = None) -> None:
        """Store the viewer as it is now, in the background, by default in a file that the user names."""
        if self._is_busy():
            return
        path, agreed = (
            self.ask_to_save("Save the workspace", {_KINDS: SUFFIX}) if path is None else (path, False)
        )
        if path:
            snapshot = Snapshot(self.viewer, whole_stacks=self.whole_stacks.value)
            save = partial(snapshot.save, path, store_scans=self.store_scans.value, overwrite=agreed)
            self.report.setText("\n\n".join(snapshot.notes))
            self.say("Saving…")
            self.jobs.submit(lambda progress: save(progress=progress), lambda _: self.say(f"Saved {path}."))

    def open(self, path: str | None = None) -> None:
        """Read a workspace in the background, by default one that the user picks."""
        if not self._is_busy() and (path := path or self.ask_for_file("Open a workspace", _KINDS)):
            self.report.setText("")
            self.say("Reading…")
            self.jobs.submit(partial(read_workspace, path), partial(self._show, Path(path).name))

    def restore_settings(self, *_: object) -> None:
        """Take none from a workspace: they are about the next save, and this widget may be at work."""

    def _is_busy(self) -> bool:
        """Tell whether a job runs. A new one would cancel it, and it may be a save."""
        if self.jobs.running:
            self.say("Wait until this is done, or cancel it.")
        return self.jobs.running

    def _show(self, name: str, workspace: Workspace) -> Iterator[None]:
        yield from workspace.show(self.viewer)
        notes = workspace.notes
        advice = [_KEEP_THE_OLD] if None in workspace.records else []
        self.report.setText("\n\n".join(notes + advice))
        self.say(f"Opened {name}, but see above." if notes else f"Opened {name}.", error=bool(notes))
