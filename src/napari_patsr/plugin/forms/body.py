"""The form of a body in water, whose outline and map of sound speed are layers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from magicgui.widgets import CheckBox
from napari.utils.colormaps import CyclicLabelColormap, ensure_colormap

from ...calibration.autofocus import AID_TO_FOCUS
from ...core.acquisition import Acquisition
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.units import SOUND_SPEED
from ..layers.appearance import MM, layer_data
from ..layers.conversion import placement_of
from ..layers.metadata import ILLUSTRATION, Layer, Viewer, is_shapes
from ..state.body import SOFT_TISSUE, BodyDrawing
from ..state.measurement import Shape
from .controls import Control, Slider, declared, put
from .layout import Form, Note, button, row

OUTLINE = "Outline for focus"
SPEED_MAP = "Sound speed (m/s)"

# Judgements.
_SPEED_SPAN = (1400.0, 1650.0)  # m/s: of the sliders and the map's colours, from heavy water to skin
_MOST_REACH = 0.1  # of a speed outside that span: how far its slider goes to either side
_PAINTABLE = range(1000, 3001)  # m/s that have a colour: up to bone
_UNLIKELY = (1.0, 0.0, 1.0, 1.0)  # magenta, for the other speeds
_EDGE_WIDTH = 1 / 400  # of the map's side
_BRUSH = 1 / 12  # of the same
_OPACITY = 0.45


def speed_span(speed: float | None) -> tuple[float, float]:
    """Return the ends of a slider for a sound speed: the usual ones, unless it is another material's."""
    low, high = _SPEED_SPAN
    if speed is None or low < speed < high:
        return low, high
    reach = min((high - low) / 2, _MOST_REACH * speed)
    return speed - reach, speed + reach


def _speed_colours() -> CyclicLabelColormap:
    """Return a colour for each whole speed, in a cycle too long to repeat.

    For a direct colormap napari would compile a loop, and its window would stall for seconds.
    """
    colours = np.tile(_UNLIKELY, (round(SOUND_SPEED.high) + 1, 1))
    colours[_PAINTABLE] = ensure_colormap("turbo").map(np.interp(_PAINTABLE, _SPEED_SPAN, (0, 1)))
    colours[0] = 0
    return CyclicLabelColormap(colors=colours)


class BodyForm(Form):
    """A medium that was found or stated, or that the user draws.

    Parameters
    ----------
    find
        Looks for the body.
    field
        Returns the image's grid.
    *more
        Rows to add below.

    Attributes
    ----------
    outline, speed_map
        The layers, once there are any.
    is_drawn
        Whether the user has changed the outline.
    """

    def __init__(
        self, viewer: Viewer, find: Callable[[], None], field: Callable[[], Grid | None], *more: Control
    ) -> None:
        self._viewer = viewer
        self._field = field
        self._given: tuple[Medium, float] | None = None  # with its water's speed, until it is edited
        self._drawing: BodyDrawing | None = None
        self._has_layers = False  # that show this drawing, and not an earlier scan's
        self._known_shapes: list[tuple[list[list[float]], str]] = []
        self.outline: Layer = None
        self.speed_map: Layer = None
        self.is_drawn = False
        self.switch = CheckBox(value=False, text="Focus through the body", enabled=False)
        option = declared(Acquisition, "sound_speed", default=SOFT_TISSUE)
        about = "Inside the outline. The whole map moves with it."
        self.speed = Slider(replace(option, name="body_speed", label="Body speed", help=about), speed_span)
        self.find_button = button(
            "Find", find, "Find the outline and the speeds. An outline of yours is kept."
        )
        self.outline_button = button("Outline", self.edit_outline, "Draw the skin, or drag its corners")
        self.paint_button = button("Paint", self.paint_map, "Paint the map: the label is the speed in m/s")
        note = Note()
        buttons = row(self.find_button, self.outline_button, self.paint_button, even=True)
        self.speed.changed.connect(self._on_speed)  # before the form signals the change
        super().__init__(buttons.native, self.switch, self.speed, *more, note)
        note.setText(AID_TO_FOCUS)

    def take(self, medium: Medium | None, water: float, *, keeps_outline: bool = False) -> None:
        """Start from a scan's medium, with no signal. The layers wait for `show_layers`."""
        self._given = None if medium is None else (medium, water)
        self._drawing = None if medium is None else BodyDrawing.of(medium, water)
        self._has_layers = False
        self.is_drawn &= keeps_outline
        for layer in filter(self._is_there, (self.outline, self.speed_map)):
            layer.visible = False
        put(self.speed, self._drawing.speed if self._drawing else SOFT_TISSUE)
        put(self.switch, medium is not None)
        self.switch.enabled = self.speed.enabled = medium is not None

    def medium(self, water: float) -> Medium | None:
        """Return the body in water of this speed, if it is to be used."""
        if not self.switch.value or self._drawing is None:
            return None
        if self._given is None:
            return self._drawing.medium(water)
        medium, own = self._given
        return medium if water == own else medium.in_water(own, water)

    def show_layers(self) -> bool:
        """Put the outline in view, and the map among the layers. Tell whether that was possible."""
        field = self._field()
        if (drawing := self._drawing or (BodyDrawing.blank(field) if field else None)) is None:
            return False
        if not (self._has_layers and self._is_there(self.outline) and self._is_there(self.speed_map)):
            self._drawing = drawing.covering(field) if field else drawing
            self._adopt_layers()
            self._place_map(self._drawing)
            self._place_outline(self._drawing)
            self._has_layers = True
        self.outline.visible = True
        return True

    def edit_outline(self) -> None:
        """Select the outline's layer, with the tool that drags corners, or that draws if there are none."""
        if self.show_layers():
            self._viewer.layers.selection.active = self.outline
            self.outline.mode = "direct" if self.outline.data else "add_polygon"
            self.outline.selected_data = set(range(len(self.outline.data)))

    def paint_map(self) -> None:
        """Select the map's layer, with the brush."""
        if self.show_layers():
            self.speed_map.visible = True
            self._viewer.layers.selection.active = self.speed_map
            self.speed_map.mode = "paint"

    def shows(self, layer: Layer) -> bool:
        """Tell whether a `layer` is this body's outline or its map."""
        return self._has_layers and (layer is self.outline or layer is self.speed_map)

    def follow(self) -> bool:
        """Take on what the layers show now. Tell whether that changed the body."""
        if (edited := self._drawing) is None or not self._has_layers:
            return False
        painted = self.speed_map.data
        if painted.shape == edited.painted.shape and not np.array_equal(painted, edited.painted):
            edited = replace(edited, painted=np.array(painted))
        if (shapes := self._shapes()) != self._known_shapes:
            self._known_shapes = shapes
            self.is_drawn = True
            edited = edited.outlined([Shape(np.array(vertices), kind) for vertices, kind in shapes])
        if edited is self._drawing:
            return False
        self._drawing = edited
        self._given = None
        self.switch.enabled = self.speed.enabled = True
        put(self.switch, True)
        return True

    def _on_speed(self) -> None:
        self.follow()
        if self._drawing is None or self.speed.value is None:
            return
        self._drawing = self._drawing.at_speed(self.speed.value)
        self._given = None
        if self._has_layers:
            self.speed_map.data = self._drawing.painted.copy()

    def _shapes(self) -> list[tuple[list[list[float]], str]]:
        """Return the closed shapes of the outline, in metres."""
        placement = placement_of(self.outline)
        return [
            (placement.of(vertices).tolist(), kind)
            for vertices, kind in zip(self.outline.data, self.outline.shape_type, strict=True)
            if kind not in ("line", "path")
        ]

    def _adopt_layers(self) -> None:
        """Draw in the layers that a workspace has brought back, and not in a second pair."""
        for layer in self._viewer.layers:
            if layer.metadata.get(ILLUSTRATION) == SPEED_MAP and not self._is_there(self.speed_map):
                self.speed_map = layer
            elif layer.name == OUTLINE and is_shapes(layer) and not self._is_there(self.outline):
                self.outline = layer

    def _place_map(self, drawing: BodyDrawing) -> None:
        placed = layer_data(Image(drawing.painted, drawing.grid))[1]
        if self._is_there(self.speed_map):
            self.speed_map.scale = placed["scale"]
            self.speed_map.translate = placed["translate"]
            self.speed_map.data = drawing.painted.copy()
            return
        self.speed_map = self._viewer.add_labels(
            drawing.painted.copy(),
            name=SPEED_MAP,
            colormap=_speed_colours(),
            opacity=_OPACITY,
            visible=False,
            metadata={ILLUSTRATION: SPEED_MAP},
            **{name: placed[name] for name in ("scale", "translate", "units")},
        )
        self.speed_map.selected_label = round(drawing.speed)
        self.speed_map.brush_size = round(_BRUSH * max(drawing.grid.shape))

    def _place_outline(self, drawing: BodyDrawing) -> None:
        if not self._is_there(self.outline):
            self.outline = self._viewer.add_shapes(ndim=2, name=OUTLINE, units=("mm", "mm"))
        layer = self.outline
        layer.data = []
        layer.current_edge_width = _EDGE_WIDTH * MM * max(drawing.grid.shape) * drawing.grid.pixel_size
        layer.current_edge_color = "cyan"
        layer.current_face_color = "transparent"
        if polygons := drawing.polygons():
            layer.add_polygons([corners[:, ::-1] * MM for corners in polygons])
        self._known_shapes = self._shapes()

    def _is_there(self, layer: Layer) -> bool:
        return layer is not None and layer in self._viewer.layers
