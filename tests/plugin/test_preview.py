"""The state behind the live widgets, with no Qt."""

from dataclasses import replace

import pytest
from helpers import bare, error

import napari_patsr as pat
from napari_patsr.calibration.autofocus import AutofocusOptions
from napari_patsr.calibration.cleaning_plan import CleaningOptions
from napari_patsr.core.progress import ignore
from napari_patsr.io.description import Description, ReadOptions
from napari_patsr.plugin.state.preview import Preview, Request
from napari_patsr.plugin.state.rig import described
from napari_patsr.reconstruction.direct.backprojection import Automatic


def request_for(scan, **changes):
    request = Request(scan, Description(scan.acquisition.stated()), scan.detectors.radius)
    return replace(request, **changes)


def functions(item):
    return [step.function for step in item.settings.steps]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["clean", "reconstruct"]),
        ({"cleaning": None}, ["clean", "reconstruct"]),
        ({"cleaning": None, "method": "das"}, ["reconstruct"]),
        ({"snr": 10.0, "radius": 13e-3}, ["clean", "add_noise", "calibrate", "reconstruct"]),
        ({"method": "dmas", "radius": 13e-3}, ["clean", "calibrate", "reconstruct"]),
    ],
)
def test_a_preview_is_what_its_record_gives(small_scan, blobs, changes, expected):
    scan = bare(small_scan, small_scan.signals + 1)
    image = Preview().frame(request_for(scan, truth=blobs, **changes), ignore).image
    assert functions(image) == expected
    names = {"scan": scan}
    exec(image.settings.to_python(), names)
    assert error(image.data, names["image"].data) < 1e-5


def test_drafts_keep_the_filtered_traces_and_record_the_exact_image(small_scan, blobs, monkeypatch):
    filtered = []
    filter_traces = Automatic.filter
    monkeypatch.setattr(Automatic, "filter", lambda *given: filtered.append(1) or filter_traces(*given))
    preview = Preview()
    request = request_for(bare(small_scan), truth=blobs, medium=False, allows_draft=True)
    assert not preview.frame(replace(request, radius=13e-3), ignore).is_draft  # there is nothing to save
    filtered.clear()
    drafts = [preview.frame(replace(request, sound_speed=speed), ignore) for speed in (1510, 1530)]
    assert all(frame.is_draft for frame in drafts)
    assert not filtered
    exact = preview.frame(replace(request, sound_speed=1530, allows_draft=False), ignore)
    assert filtered
    assert not exact.is_draft
    assert error(drafts[-1].image.data, exact.image.data) < 0.02
    names = {"scan": request.source}
    exec(drafts[-1].image.settings.to_python(), names)
    assert error(names["image"].data, exact.image.data) < 1e-5


def test_a_clean_scan_is_not_cleaned_again(small_scan, blobs):
    image = Preview().frame(request_for(small_scan, truth=blobs), ignore).image
    assert "clean" not in functions(image)


def test_the_envelope_waits_for_autofocus(small_scan):
    request = request_for(
        bare(small_scan), radius=13e-3, cleaning=CleaningOptions(band=(1e5, None), envelope=True)
    )
    focus = Preview().focus(request, AutofocusOptions())
    assert focus.radius == pytest.approx(12e-3, abs=3e-5)
    assert focus.scan.settings.steps[-2:] == (("clean", {"band": (1e5, None)}), ("autofocus", {}))


@pytest.mark.parametrize("detectors", [pat.Ring(12e-3, 128), pat.Line(0.2e-3, 128, (0, -1e-3))])
def test_channels_are_left_out_by_their_element_numbers(small_scan, detectors):
    scan = pat.leave_out(pat.Scan(small_scan.signals, detectors, 40e6), [3])
    fewer = described(scan, Description({"detectors": detectors}, ReadOptions(leave_out=(3, 10))))
    assert fewer.detectors == detectors.with_dead([3, 10])
    assert (fewer.signals[9] == small_scan.signals[11]).all()
    assert functions(fewer) == ["leave_out", "leave_out"]
