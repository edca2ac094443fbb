"""The Regions widget."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

from qtpy.QtCore import QTimer

from ...analysis.curves import Chart
from ...analysis.region_table import RegionOptions, Row, measure_regions
from ...core.axes import POSITION, WAVELENGTH, Axis
from ...core.errors import PatsrError
from ...core.progress import Progress
from ...core.provenance import Settings
from ...core.regions import AnyRegion
from ...io.figure import save_figure
from ...io.regions import read_regions
from ...io.writing import write
from ...pipeline.steps import for_batch
from ..forms.controls import Choice, put
from ..forms.layer_choices import NONE
from ..forms.layout import Form, Note, button, folded, row
from ..forms.options import Controls
from ..layers.conversion import image_in_view
from ..layers.display import place
from ..layers.figures import picture_of
from ..layers.metadata import MAP_NAME, MAPS, Layer, Viewer, is_picture, is_reconstruction, is_shapes
from ..layers.regions import NAME, holds_regions, region_layers, regions_of, rename, shapes_data, store_names
from ..layers.scripts import script_for
from ..layers.stacks import Stack, stack_of
from ..state.regions import Curves, on_image, rows_in_view
from .export import FIGURES, IMAGES
from .panel import Panel
from .plot import COLOURS, Plot
from .region_list import RegionList

_HINT = "Draw a region, or choose a labels layer. A line also gives a width."
_EDITS = ("data", "set_data", "paint", "features")  # napari's events for a change to a layer's regions


class _Measured(NamedTuple):
    rows: list[Row]
    chart: Chart | None
    strays: list[str]


class RegionsWidget(Panel):
    """Measures named regions, and plots them over time or wavelength as they move."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._curves: tuple[Stack, Curves] | None = None
        self._chart: Chart | None = None
        self._is_refused = False
        self._is_drawing = False
        self.image = self.layer_choices.add(
            "Image", lambda layer: is_picture(layer) and not holds_regions(layer)
        )
        self.regions = self.layer_choices.add("Regions", holds_regions, NONE)
        self.along = Choice({}, "Plot along", "The wavelengths give a spectrum")
        self.background = Choice(NONE, "Background", "The region for contrast-to-noise", "background")
        self.options = Controls(RegionOptions, self.background)
        self.hint = Note()
        self.table = RegionList()
        self.plot = Plot("Each region's mean", at_once=True)
        self.copy_button = button("Copy as Python", self._copy)
        layers = Form(self.image, self.regions)
        options = Form(self.along, *self.options.values())
        tools = (button(f"Draw {kind}", partial(self.draw, kind)) for kind in ("ellipse", "polygon", "line"))
        self.lay_out(
            layers,
            row(*tools, even=True),
            self.hint,
            self.table,
            self.plot,
            options,
            row(
                button("Save the table…", self.save_table, "Every region, frame and wavelength, as CSV"),
                button(
                    "Save the figure…", self.save_figure, "The frame in view with its regions, and the plot"
                ),
                even=True,
            ),
            folded(
                "Keep the regions",
                button("Save the image with them…", self.save_image, "They open again with it"),
                button("Save them alone…", self.save_regions, "For other images, and for a batch"),
                button("Open regions…", self.open_regions),
                button(
                    "Save a batch file…", self.save_batch, "For `patsr batch`: this table for other scans"
                ),
                self.copy_button,
            ),
        )
        self.keep(measures={"along": self.along, **self.options})
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.measure)
        for layer in self.viewer.layers:
            self.layer_added(layer)
        for form in (layers, options):
            form.changed.connect(self._measure_soon)
        self.table.renamed.connect(self._rename)
        self.follow(self.viewer.dims.events.current_step, self._measure_soon)
        self.follow(self.viewer.layers.events, self._on_event)

    def draw(self, kind: str) -> None:
        """Let the user draw a shape of this `kind` over the image."""
        if not is_shapes(layer := self.regions.value):
            layer = place(self.viewer, shapes_data())
        self.viewer.layers.selection.active = layer
        layer.mode = f"add_{kind}"
        self._is_drawing = True

    def layer_added(self, layer: Layer) -> None:
        """Switch to a new result, or to new regions. Of maps, the last is sO2."""
        if holds_regions(layer):
            put(self.regions, layer)
            if is_shapes(layer) and NAME in layer.features:
                _colour(layer)
        elif is_reconstruction(layer):
            put(self.image, layer)
        self._measure_soon()

    def restore_settings(self, stored: Mapping[str, Any], layers: Sequence[Layer]) -> None:
        """Measure on the way: only that lists the axes and the regions to choose from."""
        self.layer_choices.restore(stored["layers"], layers)
        self.measure()
        super().restore_settings(stored, layers)
        self._measure_soon()

    def measure(self) -> None:
        """Measure the frame in view and the curves, in the background."""
        layer = self.image.value
        try:
            stack = None if layer is None else stack_of(self.viewer, layer)
            regions = () if stack is None else self._regions(stack)
            _offer(self.background, {**NONE, **{str(one.name): str(one.name) for one in regions}})
            if stack is None or not regions:
                self.jobs.cancel()
                self._show(_Measured([], None, []))
                return
            self._offer_axes(stack)
            options = self.options.chosen()
            frame = image_in_view(self.viewer, layer)
            chart_of = self._charting(stack)
        except PatsrError as error:
            self.refuse(error)
            return
        slices = [index for name, index in stack.places.items() if Axis(name).quantity == POSITION]

        def work(progress: Progress) -> _Measured:
            inside = on_image(regions, frame)
            rows = rows_in_view(frame, slices[0] if slices else 0, inside, options.background)
            chart = chart_of(inside, options, progress) if inside else None
            return _Measured(rows, chart, [str(one.name) for one in regions if one not in inside])

        self.jobs.submit(work, self._show, keep_running=True)

    def refuse(self, error: Exception) -> None:
        """Show the reason, and no curves that it has outdated."""
        super().refuse(error)
        self._is_refused = True
        self._chart = None
        self.plot.draw({})

    def save_table(self, path: str | None = None) -> None:
        """Store every frame's measures. For a map, also those of the other maps and of their image."""
        with self.refusals():
            layer = self._layer()
            make = stack_of(self.viewer, layer).make
            maps = layer.metadata.get(MAPS)
            arguments = self._arguments()

            def store(path: str, overwrite: bool) -> None:
                images = make() if maps is None else maps.images | {"image": maps.source}
                write(path, measure_regions(images, **arguments), overwrite=overwrite)

            self.save(store, "Save the table", {"CSV (*.csv)": ".csv"}, path)

    def save_figure(self, path: str | None = None) -> None:
        """Draw the frame in view with its regions, beside the curves."""
        with self.refusals():
            picture = picture_of(self.viewer, self._layer())
            picture = picture._replace(image=picture.image.with_regions(self._arguments()["labels"]))
            self.save(
                partial(save_figure, pictures=[picture], chart=self._chart), "Save a figure", FIGURES, path
            )

    def save_image(self, path: str | None = None) -> None:
        """Store the image, with all its frames and the regions."""
        with self.refusals():
            make = stack_of(self.viewer, self._layer()).make
            regions = self._arguments()["labels"]

            def store(path: str, overwrite: bool) -> None:
                write(path, make().with_regions(regions), overwrite=overwrite)

            self.save(store, "Save the image with its regions", IMAGES, path)

    def save_regions(self, path: str | None = None) -> None:
        """Store the regions alone."""
        self._save_json(lambda: self._arguments()["labels"], "Save the regions", path)

    def save_batch(self, path: str | None = None) -> None:
        """Store the steps from a scan to this table."""
        self._save_json(lambda: for_batch(self._settings()), "Save a batch file", path)

    def open_regions(self, path: str | None = None) -> None:
        """Add the regions of a file, by default one that the user picks."""
        if path := path or self.ask_for_file("Open regions", "Regions and images (*.json *.tif *.tiff)"):
            with self.refusals():
                for described in region_layers(read_regions(path)):
                    place(self.viewer, described)

    def _save_json(self, item: Callable[[], Any], title: str, path: str | None) -> None:
        with self.refusals():
            self.save(partial(write, item=item()), title, {"JSON (*.json)": ".json"}, path)

    def _layer(self) -> Layer:
        if self.image.value is None:
            raise PatsrError("There is no image to measure.")
        return self.image.value

    def _regions(self, stack: Stack) -> tuple[AnyRegion, ...]:
        return () if self.regions.value is None else regions_of(self.regions.value, map(Axis, stack.places))

    def _arguments(self) -> dict[str, Any]:
        """Return those of `measure_regions`."""
        if not (regions := self._regions(stack_of(self.viewer, self._layer()))):
            raise PatsrError("There are no regions. Draw one first.")
        return {"labels": regions, **self.options.chosen().arguments()}

    def _settings(self) -> Settings:
        return image_in_view(self.viewer, self._layer()).settings.then("measure_regions", **self._arguments())

    def _copy(self) -> None:
        with self.refusals():
            settings = self._settings()
            self.copy(script_for(settings, self.viewer, self._layer(), len(settings.steps) - 1, ending="")())

    def _offer_axes(self, stack: Stack) -> None:
        """List the axes, with the wavelengths last: a stack over time starts with its time curves."""
        names = sorted(stack.places, key=lambda name: Axis(name).quantity == WAVELENGTH)
        _offer(self.along, {name: name for name in names})

    def _charting(self, stack: Stack) -> Callable[..., Chart | None]:
        """Return what makes the curves from the regions, the options and a callback for progress."""
        if not self.along.choices:
            return lambda *_: None
        metadata = self.image.value.metadata
        name = metadata.get(MAP_NAME)
        if name and self.along.value not in (axis.name for axis in metadata[MAPS][name].axes):
            name = None  # the spectrum under a map is that of the image which was unmixed
            stack = stack.of(metadata[MAPS].source)
        if self._curves is None or self._curves[0] != stack:
            self.jobs.cancel()
            self._curves = stack, Curves(stack.make)
        return partial(self._curves[1].chart, name or "Mean amplitude", self.along.value, stack.index_in)

    def _on_event(self, event: Any) -> None:
        """Follow a region while it is dragged or painted, for which napari sends no event about its data."""
        if event.type not in _EDITS or not 0 <= event.index < len(self.viewer.layers):
            return
        layer = self.viewer.layers[event.index]
        if layer is self.regions.value and is_shapes(layer) and getattr(event, "action", None) == "added":
            QTimer.singleShot(0, partial(self._on_drawn, layer))
        if layer in (self.regions.value, self.image.value):
            self._measure_soon()

    def _on_drawn(self, layer: Layer) -> None:
        """Give the shapes their names and their curves' colours. One from a button can then be dragged."""
        store_names(layer)
        _colour(layer)
        if self._is_drawing:
            self._is_drawing = False
            layer.mode = "select"

    def _measure_soon(self, _: object = None) -> None:
        self._soon.start(0)

    def _rename(self, old: str | int, new: str) -> None:
        if new and new not in (str(row["region"]) for row in self.table.rows):
            rename(self.regions.value, old, new)
        self._measure_soon()

    def _show(self, measured: _Measured) -> None:
        self._chart = chart = measured.chart
        self.table.fill(measured.rows)
        self.plot.draw(*(chart or Chart({}, "", "")))
        strays = f"Outside the image: {', '.join(measured.strays)}." if measured.strays else ""
        self.hint.setText(strays or ("" if measured.rows else _HINT))
        if self._is_refused:
            self._is_refused = False
            self.say("")


def _offer(choice: Choice, entries: dict[str, Any]) -> None:
    if tuple(entries.values()) != choice.choices:  # or an open list would close at each measurement
        choice.offer(entries)


def _colour(shapes: Layer) -> None:
    if shapes.data:
        shapes.edge_color = list(islice(cycle(COLOURS), len(shapes.data)))
