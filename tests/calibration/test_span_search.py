"""A wrong span is mended or named, and a poor focus is named."""

from dataclasses import replace

import numpy as np
import pytest
import rigs

import napari_patsr as pat
from napari_patsr.calibration.autofocus import best_focus
from napari_patsr.calibration.span_search import propose_span


@pytest.fixture(scope="module")
def ring():
    """96 angles on a whole turn."""
    return rigs.case("ring", "vessels", "ringing", seed=1, pixels=80).scan


def stated_as(ring, span, traces=slice(None), radius=1.0, **rig):
    detectors = pat.Ring(radius * ring.detectors.radius, start=ring.detectors.start, span=span)
    return pat.Scan(ring.signals[traces], detectors, rigs.RATE, **rig)


@pytest.mark.parametrize(
    ("stated", "traces", "true"),
    [
        (360, slice(93), 348.75),
        (360, np.arange(97) % 96, 363.75),  # the last angle repeats the first
        (262, slice(72), 270),
        (-350, slice(None, None, -1), -360),
    ],
)
def test_a_wrong_span_is_mended(ring, stated, traces, true):
    focus = best_focus(stated_as(ring, stated, traces, radius=1.1))
    assert focus.span == pytest.approx(true, abs=1)
    assert (focus.scan.detectors.span, focus.doubts) == (focus.span, ())
    assert focus.radius == pytest.approx(ring.detectors.radius, abs=0.1e-3)
    assert focus.scan.settings.steps[0].arguments["detectors"].span == focus.span


def test_a_mended_scan_gives_the_right_scans_image_though_it_was_cleaned_and_has_dead_channels(ring):
    grid = pat.Grid((64, 64), 0.12e-3)
    wrong = best_focus(pat.clean(pat.leave_out(stated_as(ring, 347), [3, 50, 51])))
    assert wrong.span == 360
    images = (pat.reconstruct(focus.scan, grid=grid) for focus in (wrong, best_focus(ring)))
    assert pat.compare(*images).correlation > 0.95


@pytest.mark.parametrize(("span", "traces"), [(270, slice(72)), (360, slice(0, None, 2))])
def test_a_right_span_is_kept_without_doubt_even_in_noise(ring, rng, span, traces):
    noisy = replace(ring, signals=ring.signals + ring.signals.std() * rng.standard_normal(ring.signals.shape))
    focus = best_focus(stated_as(noisy, span, traces))
    assert (focus.span, focus.doubts, focus.scan.detectors.span) == (None, (), span)


def test_a_fixed_arrays_span_is_only_named(ring):
    focus = best_focus(stated_as(ring, 355, fixed_radius=True))
    assert (focus.span, focus.scan.detectors.span) == (None, 355)
    assert "span of about 360.0° than on the stated 355°" in focus.doubts[0]


def test_a_symmetric_object_repeats_no_angle():
    source = np.zeros((21, 21))
    source[[4, 16], 17] = 1  # mirrored in y, as the first and the last detector are
    ring = pat.Ring(8e-3, 64, start=180 / 64)
    scan = pat.simulate(pat.Image(source, pat.Grid((21, 21), 0.15e-3)), ring, sampling_rate=20e6)
    np.testing.assert_allclose(scan.signals[0], scan.signals[-1], atol=1e-3 * scan.signals.max())
    proposal = propose_span(scan.signals, scan)
    assert proposal is None or not proposal.is_certain


def test_a_record_that_misses_the_centre_proposes_nothing(ring):
    scan = pat.Scan(ring.signals[:, :40], ring.detectors, rigs.RATE)
    assert propose_span(scan.signals, scan) is None


def test_a_poor_focus_is_named():
    grid = pat.Grid((64, 64), 0.1e-3)
    objects = [
        pat.Image(rigs.source_for("vessels", 64, np.random.default_rng(seed)), grid) for seed in (1, 2)
    ]
    ring = pat.Ring(12e-3, 256)
    first, other = (
        pat.simulate(one, ring, sampling_rate=40e6, samples=512, transducer=pat.Transducer(2e6)).signals
        for one in objects
    )
    # The second half sees mostly another object.
    focus = pat.autofocus(pat.Scan(np.r_[first[:128], (0.3 * first + other)[128:]], ring, 40e6))
    assert "agree poorly" in focus.doubts[0]
    assert "agree poorly" in str(focus)


def test_the_measured_discs_suggest_a_span_only_if_theirs_is_wrong(data):
    path = data / "measured" / "circular_three_discs.mat"
    right = pat.clean(pat.read(path, detectors=pat.Ring(43.8e-3), sampling_rate=50e6), phase=0)
    wrong = pat.calibrate(right, detectors=pat.Ring(43.8e-3, span=345))
    assert propose_span(right.signals, right) is None
    assert propose_span(wrong.signals, wrong).span == 360
