"""The Unmixing widget."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import napari
from magicgui.widgets import CheckBox
from qtpy.QtWidgets import QGridLayout, QWidget

from ...analysis.absorbers import HAEMOGLOBIN, SHIPPED
from ...analysis.unmixing import SO2, UnmixingOptions
from ...core.arrays import is_lazy
from ...core.errors import PatsrError
from ...core.optics import FluenceModel, FluenceOptions, Spectrum
from ...io.spectra import read_spectra
from ...io.writing import write
from ..forms.controls import Choice, put
from ..forms.layout import Form, Note, button, folded, row
from ..forms.options import Controls
from ..layers.maps import OUTLINE, map_layers, outline_layer
from ..layers.metadata import ILLUSTRATION, MAPS, SCRIPT, STACK, Layer, Viewer, is_picture, is_truth
from ..layers.regions import holds_regions, regions_of
from ..layers.results import place_result, result_of, show_alone
from ..layers.scripts import script_for
from ..layers.stacks import Stack, stack_of
from ..state.unmixing import Unmixed, Unmixing
from .export import IMAGES
from .panel import Panel

_COLUMNS = 3  # of the absorbers' tick boxes


class _Work(NamedTuple):
    """An `unmixing`, which holds for as long as its `stack` and its `arguments` do."""

    stack: Stack
    arguments: dict[str, Any]
    unmixing: Unmixing


class UnmixingWidget(Panel):
    """Lays maps of absorbers and of sO2 over an image, and keeps them up to date with it."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._work: _Work | None = None
        self._unmixed: Unmixed | None = None
        self._own: dict[str, Spectrum] = {}
        self._layers: dict[str, Layer] = {}
        self._is_live = False

        self.image = self.layer_choices.add("Image", _could_have_wavelengths)
        self.absorbers: dict[str, CheckBox] = {}
        self._boxes = QGridLayout(boxes := QWidget())
        self._boxes.setContentsMargins(0, 0, 0, 0)
        for name in SHIPPED:
            self._offer(name, ticked=name in HAEMOGLOBIN)
        self.options = Controls(UnmixingOptions)
        self.fluence = CheckBox(
            text="Correct for fluence", tooltip="Divide by the light that reached each pixel"
        )
        self.outline = self.layer_choices.add("Outline", holds_regions, {"Found in the image": None})
        self.light = Controls(FluenceOptions)
        self.shown = Choice({}, "Show", "The map that lies over the image")
        self.report = Note()
        self.copy_button = button("Copy as Python", self._copy)
        options = Form(*self.options.others("in_body"))
        light = Form(self.outline, *self.light.values())
        self.lay_out(
            Form(self.image),
            boxes,
            row(button("Unmix", self.unmix), button("Add spectra…", self.add_spectra), even=True),
            Form(self.shown, self.fluence, self.options["in_body"]),
            self.report,
            folded("Fit and mask", options),
            folded("Tissue and light", light),
            button("Save the maps…", self.save_maps, "An OME-TIFF for each, with all its frames"),
            footer=self.copy_button,
        )
        self.remember(absorbers=self.absorbers, fit=self.options, light={"on": self.fluence, **self.light})
        self.image.changed.connect(self._on_choice)
        self.shown.changed.connect(self._reveal)
        for part in (options, self.options["in_body"], self.fluence, light):
            part.changed.connect(self._update)
        self.follow(self.viewer.dims.events.current_step, self._update)

    def unmix(self) -> None:
        """Make the maps, and from now on follow the image and the controls."""
        self._is_live = True
        self._work = self._unmixed = None
        self._submit()

    def add_spectra(self, path: str | None = None) -> None:
        """Offer the absorbers of a table, by default one that the user picks."""
        with self.refusals():
            if path := path or self.ask_for_file(
                "Open a table of spectra", "Tables (*.csv *.txt *.tsv);;All files (*)"
            ):
                spectra = read_spectra(path)
                self._own |= spectra
                for name in spectra:
                    self._offer(name, ticked=True)
                self._update()

    def save_maps(self, path: str | None = None) -> None:
        """Store each map in a file of its own."""
        with self.refusals():
            maps = self._result().maps
            # The dialog asks about one name, and not about those of the maps, so none is replaced.
            self.save(lambda path, overwrite: write(path, maps), "Save the maps", IMAGES, path)

    def stored_settings(self) -> dict[str, Any]:
        """Add the user's own spectra."""
        return super().stored_settings() | {"spectra": dict(self._own)}

    def restore_settings(self, stored: Mapping[str, Any], layers: Sequence[Layer]) -> None:
        """Offer those again."""
        self._own |= stored["spectra"]
        for name in stored["spectra"]:
            self._offer(name, ticked=False)
        super().restore_settings(stored, layers)

    def layer_added(self, layer: Layer) -> None:
        """Switch to a new image."""
        if _could_have_wavelengths(layer) and not is_truth(layer):
            put(self.image, layer)
            self._on_choice()

    def layer_edited(self, layer: Layer) -> None:
        """Follow the image and the outline."""
        if layer in (self.image.value, self.outline.value):
            self._update()

    def layer_removed(self, layer: Layer) -> None:
        """Stop following, so that a map which the user has deleted does not come back by itself."""
        if self._unmixed and layer in self._layers.values() and not self.jobs.running:
            self._is_live = False

    def _offer(self, name: str, *, ticked: bool) -> None:
        if name not in self.absorbers:
            box = CheckBox(text=name.replace("&", "&&"))  # Qt takes one for a shortcut's mark
            self._boxes.addWidget(box.native, *divmod(len(self.absorbers), _COLUMNS))
            box.changed.connect(self._update)
            self.absorbers[name] = box
        put(self.absorbers[name], ticked)

    def _on_choice(self) -> None:
        self.jobs.cancel()
        self._is_live = False
        self._work = self._unmixed = None
        self._layers = {}
        self.shown.offer({})
        self.report.setText("")

    def _update(self, _: object = None) -> None:
        if self._is_live:
            self._submit()

    def _arguments(self) -> dict[str, Any]:
        absorbers = [self._own.get(name, name) for name, box in self.absorbers.items() if box.value]
        arguments = {"absorbers": absorbers, **self.options.chosen().arguments()}
        if self.fluence.value:
            outlines = () if self.outline.value is None else regions_of(self.outline.value)
            if self.outline.value is not None and len(outlines) != 1:
                raise PatsrError(f"The outline's layer must have one shape or label, not {len(outlines)}.")
            outline = outlines[0] if outlines else None
            arguments["fluence"] = FluenceModel(**self.light.chosen().arguments(), outline=outline)
        return arguments

    def _submit(self) -> None:
        try:
            if (layer := self.image.value) is None:
                raise PatsrError("There is no image of several wavelengths. Reconstruct such a scan first.")
            stack = stack_of(self.viewer, layer)
            arguments = self._arguments()
        except PatsrError as error:
            self.refuse(error)
            return
        is_same = self._work is not None and self._work.stack == stack and self._work.arguments == arguments
        if self._work is None or not is_same:
            self._work = _Work(stack, arguments, Unmixing(stack.make, arguments))
        work = partial(self._work.unmixing.in_view, stack.index_in)
        self.jobs.submit(work, partial(self._show, layer), keep_running=is_same)

    def refuse(self, error: Exception) -> None:
        """Show the reason, and hide the maps, which are no longer those of the controls."""
        super().refuse(error)
        self._unmixed = None
        self.report.setText("")
        for layer in self._layers.values():
            layer.visible = False

    def _show(self, source: Layer, unmixed: Unmixed) -> Iterator[None]:
        before = self._unmixed
        self._unmixed = unmixed
        maps = unmixed.maps
        self.report.setText(unmixed.text)
        self.say("")
        is_long = is_lazy(maps.source.data)
        is_same = before is not None and before.maps is maps
        if is_same and not is_long:
            return
        described = map_layers(maps, unmixed.frames if is_long else None)
        known = len(maps.source.settings.steps)
        script = script_for(maps.settings, self.viewer, source, known, ending="pat.show(maps)\n")
        if maps.body is not None:
            described[OUTLINE] = outline_layer(maps.body)
        for name in self._layers.keys() - described.keys():
            if (gone := result_of(self.viewer, source, name)) is not None:
                self.viewer.layers.remove(gone)
        layers = {}
        for name, (data, look, kind) in described.items():
            look["metadata"][SCRIPT] = script
            if (old := result_of(self.viewer, source, name)) is None:
                yield
                look["visible"] = name == OUTLINE
            elif is_same or name == SO2:  # so that frames can be compared, and the user's range stays
                look["contrast_limits"] = old.contrast_limits
            if source not in self.viewer.layers:
                return
            layers[name] = place_result(self.viewer, (data, look, kind), source, name)
        has_changed = before is None or layers != self._layers
        self._layers = layers
        if has_changed:
            self.shown.offer({name: name for name in reversed(described) if name != OUTLINE})
            self._reveal()

    def _reveal(self) -> None:
        wanted = [layer for name, layer in self._layers.items() if name in (self.shown.value, OUTLINE)]
        if wanted := [layer for layer in wanted if layer in self.viewer.layers]:
            show_alone(self.viewer, wanted, self.image.value)
            self.viewer.layers.selection.active = wanted[0]

    def _result(self) -> Unmixed:
        if self._unmixed is None:
            raise PatsrError("There are no maps yet. Press Unmix.")
        return self._unmixed

    def _copy(self) -> None:
        with self.refusals():
            self._result()
            self.copy(next(iter(self._layers.values())).metadata[SCRIPT]())


def _could_have_wavelengths(layer: Layer) -> bool:
    """Tell a stack of images, or one frame of a long one, from maps and illustrations."""
    is_derived = MAPS in layer.metadata or ILLUSTRATION in layer.metadata
    if is_derived or not isinstance(layer, napari.layers.Image) or not is_picture(layer):
        return False
    return bool(layer.ndim > 2 or layer.metadata.get(STACK))
