from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent

import napari_patsr as pat
from napari_patsr.calibration.cleaning_plan import CleaningOptions
from napari_patsr.core.options import Option, options_of
from napari_patsr.core.units import SPACING, Range
from napari_patsr.io.description import ReadOptions
from napari_patsr.learning.options import TrainingOptions
from napari_patsr.physics.simulation import SimulationOptions
from napari_patsr.pipeline.correction import CorrectionOptions
from napari_patsr.plugin.forms.controls import control_for, declared
from napari_patsr.plugin.forms.layer_choices import NONE, LayerChoices
from napari_patsr.plugin.forms.options import Controls
from napari_patsr.plugin.widgets.backprojection import BackprojectionWidget
from napari_patsr.plugin.widgets.simulator import SimulatorWidget
from napari_patsr.plugin.widgets.training import TrainingWidget
from napari_patsr.reconstruction.field_of_view import GridOptions
from napari_patsr.reconstruction.method import Method, MethodOptions
from napari_patsr.reconstruction.registry import METHODS

DECLARATIONS = {
    CleaningOptions,
    CorrectionOptions,
    GridOptions,
    ReadOptions,
    SimulationOptions,
    TrainingOptions,
}
DECLARATIONS |= {method.options_class for method in METHODS.values()}


@pytest.mark.parametrize("declaration", sorted(DECLARATIONS, key=str))
def test_untouched_controls_give_the_defaults_under_the_declared_labels(qapp, declaration):
    controls = Controls(declaration)
    assert controls.chosen() == declaration()
    assert [one.label for one in controls.values()] == [one.label for one in options_of(declaration).values()]


def test_every_kind_of_option_comes_back_as_it_was_put(qapp):
    for options in (
        CleaningOptions(
            offset=False, gate=(None, 1 / 3e5), band=(0.0, 7e6), phase=0.0, invert=True, average=4
        ),
        ReadOptions(variable="a b", leave_out=(0, 5), shape=(128, -1), header=2**53 - 1),
    ):
        controls = Controls(type(options))
        controls.put(options)
        assert controls.chosen() == options


@pytest.mark.parametrize(
    ("declaration", "name", "text", "value", "shown"),
    [
        (TrainingOptions, "minutes", "1.5", 1.5, "1.5"),
        (TrainingOptions, "minutes", "", None, ""),
        (pat.Ring, "radius", "43.123456 mm", 43.123456e-3, "43.1235 mm"),
        (pat.Transducer, "bandwidth", "55", 0.55, "55 %"),
        (pat.Acquisition, "phase", "-90", -90, "-90°"),
        (SimulationOptions, "seed", "1234567890123", 1234567890123, "1234567890123"),
    ],
)
def test_typed_numbers_become_si(qapp, type_in, declaration, name, text, value, shown):
    control = control_for(declared(declaration, name, default=1))
    type_in(control, text)
    assert (control.value, control.native.text()) == (value, shown)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("count", "1.5", "whole number, not 1.5"),
        ("sound_speed", "150000", "outside 100 to 20000 m/s"),
        ("sampling_rate", "", "must be a number"),
        ("sampling_rate", "nan", "must be a number"),
    ],
)
def test_a_bad_number_is_refused_whole(dock, type_in, name, text, words):
    widget = dock(SimulatorWidget)
    control = widget.rig[name]
    before = control.value, control.native.text()
    type_in(control, text)
    assert (control.value, control.native.text()) == before
    assert words in widget.status.text()


def test_steps_keep_to_the_limits_and_can_unset(qapp):
    control = control_for(declared(pat.Transducer, "center_frequency"))
    seen = []
    control.changed.connect(seen.append)
    for steps in (1, 2, -10, -1):
        control.native.stepBy(steps)
    assert seen == [0.25e6, 0.75e6, 1e3, None]


def test_a_value_that_was_not_touched_is_not_rounded(viewer, dock, settle, small_scan, qtbot):
    rig = {"radius": 0.012000123456789, "sound_speed": 1500.123456789, "time_offset": 1e-8 / 3}
    scan = pat.calibrate(small_scan, **rig)
    (sinogram,) = pat.show(scan, viewer=viewer)
    widget = dock(BackprojectionWidget)
    for control in (widget.radius.box, widget.rig["sound_speed"], widget.rig["time_offset"]):
        qtbot.keyClick(control.native, Qt.Key.Key_Return)
    widget.run_button.click()
    settle(widget)
    assert pat.from_layer(sinogram) is scan
    assert pat.from_layer(widget.result).settings.steps[:-1] == scan.settings.steps


def test_the_wheel_changes_no_value_and_is_left_to_the_panel(dock, qapp):
    widget = dock(BackprojectionWidget)
    place = QPointF(5, 5)
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    for control in (widget.rig["sampling_rate"], widget.method, widget.radius.slider):
        before = control.value
        wheel = QWheelEvent(
            place, place, QPoint(), QPoint(0, -120), *keys, Qt.ScrollPhase.NoScrollPhase, False
        )
        qapp.sendEvent(control.native, wheel)
        assert (control.value, wheel.isAccepted()) == (before, False)


def test_minutes_reach_the_training_script(dock, type_in, qapp):
    widget = dock(TrainingWidget)
    type_in(widget.options["minutes"], "1.5")
    widget.copy_button.click()
    assert qapp.clipboard().text().endswith("pat.train('my-rig', minutes=1.5)\n")


def test_a_list_of_layers_keeps_its_order_and_choice(viewer):
    choices = LayerChoices(viewer)
    choice = choices.add("Truth", lambda layer: True, NONE)
    first, second = (viewer.add_image(np.eye(3), name=name) for name in ("first", "None"))
    choices.refresh()
    choice.value = first
    first.name = "renamed"
    choices.refresh()
    assert (choice.choices, choice.current_choice) == ((None, second, first), "renamed")


@dataclass(frozen=True)
class RampOptions(MethodOptions):
    period: Annotated[float, Option("Period", "Of the ramp", SPACING)] = 1e-3
    axis: Annotated[Literal["x", "y"], Option("Axis", "That it runs along")] = "x"
    steps: Annotated[int, Option("Levels", "Named like another method's option", Range(2, 9))] = 4


class Ramp(Method[RampOptions]):
    name = "ramp"
    label = "A ramp"
    options_class = RampOptions

    def frames(self, progress):
        places = self.grid.x[None] if self.options.axis == "x" else self.grid.y[:, None]
        levels = np.floor(places / self.options.period % 1 * self.options.steps)
        return np.broadcast_to(levels, (1, *self.grid.shape)).astype(np.float32)


def test_a_newly_registered_method_is_offered_with_its_options(
    viewer, dock, settle, small_scan, blobs, copied, type_in, monkeypatch
):
    monkeypatch.setitem(METHODS, Ramp.name, Ramp)
    pat.show(small_scan, blobs, viewer=viewer)
    widget = dock(BackprojectionWidget)
    widget.method.native.setCurrentText("A ramp")
    shown = {control.label: control for control in widget.options if not control.native.isHidden()}
    assert list(shown) == ["Dynamic range", "Period", "Axis", "Levels"]
    assert (shown["Period"].native.text(), shown["Period"].tooltip) == ("1 mm", "Of the ramp.")
    type_in(shown["Period"], "2.5")
    type_in(shown["Levels"], "7")
    shown["Axis"].native.setCurrentText("y")
    settle(widget)
    expected = pat.reconstruct(small_scan, grid=blobs.grid, method="ramp", period=2.5e-3, axis="y", steps=7)
    assert np.array_equal(widget.result.data, expected.data)
    assert np.array_equal(copied(widget)["image"].data, expected.data)
