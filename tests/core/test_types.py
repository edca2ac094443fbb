import dataclasses

import dask.array
import numpy as np
import pytest

import napari_patsr as pat
from napari_patsr.core.planes import batches

SIGNALS = np.arange(8 * 50, dtype=float).reshape(8, 50)


def test_ring_turns_from_x_toward_y():
    assert np.allclose(pat.Ring(0.01, 4).positions, [[0.01, 0], [0, 0.01], [-0.01, 0], [0, -0.01]])
    assert np.allclose(pat.Ring(0.01, 2, start=90, span=-180).positions, [[0, 0.01], [0.01, 0]])


def test_line_and_grid_are_centred():
    assert np.allclose(pat.Line(1e-3, 3).positions, [[-1e-3, 0], [0, 0], [1e-3, 0]])
    grid = pat.Grid((2, 3), 1e-3, center=(0.01, 0.02))
    assert np.allclose(grid.x, [0.009, 0.01, 0.011])
    assert np.allclose(grid.y, [0.0195, 0.0205])


@pytest.mark.parametrize(
    "detectors", [pat.Ring(0.04375, 8), pat.Ring(0.02, 8, 30, -270), pat.Line(3e-4, 8, (1e-3, -6.5e-3))]
)
def test_bare_positions_are_recognised(detectors):
    assert pat.Scan(SIGNALS, pat.Detectors(detectors.positions), 50e6).detectors == detectors


@pytest.mark.parametrize("regular", [pat.Ring(0.02, 64), pat.Ring(0.02, 64, 10, 200), pat.Line(3e-4, 64)])
def test_shuffled_positions_keep_their_share_of_the_aperture(regular, rng):
    order = rng.permutation(64)
    segments = pat.Detectors(regular.positions[order]).segments
    assert np.allclose(
        np.abs((segments * regular.segments[order]).sum(axis=1)),
        (regular.segments**2).sum(axis=1),
        rtol=0.01,
        atol=0,
    )


def test_scan_takes_its_count_from_the_signals_and_is_frozen():
    scan = pat.Scan(SIGNALS, pat.Ring(0.04), 50e6)
    assert scan.detectors.count == 8
    assert scan.signals.dtype == np.float32
    with pytest.raises(dataclasses.FrozenInstanceError):
        scan.sound_speed = 1480


def test_lazy_signals_stay_lazy_and_reconstruct_alike(small_scan, blobs):
    stack = np.stack([small_scan.signals, 2 * small_scan.signals]).reshape(2, 1, 128, -1)
    lazy = pat.Scan(dask.array.from_array(stack, chunks=(1, 1, -1, -1)), small_scan.detectors, 40e6)
    assert isinstance(lazy.signals, dask.array.Array)
    eager = dataclasses.replace(lazy, signals=stack)
    assert np.allclose(*(pat.reconstruct(scan, grid=blobs.grid).data for scan in (lazy, eager)), atol=1e-5)


def test_a_copy_keeps_the_state_but_not_the_record(small_scan):
    copy = dataclasses.replace(small_scan, signals=2 * small_scan.signals)
    assert copy.cleaned
    assert not copy.settings.steps
    assert not dataclasses.replace(small_scan, cleaned=False).cleaned
    assert not dataclasses.replace(small_scan, phase=90).cleaned


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: pat.Ring(43.75), "43.75 mm is 0.04375"),
        (lambda: pat.Ring(float("nan")), "must be a number"),
        (lambda: pat.Ring("43"), "must be a number"),
        (lambda: pat.Ring(-0.04), "outside"),
        (lambda: pat.Ring(0.04, 2.5), "whole number"),
        (lambda: pat.Ring(0.04, span=0), "span"),
        (lambda: pat.Ring(0.04).positions, "count="),
        (lambda: pat.Line(0.3), "0.3 mm is 0.0003"),
        (lambda: pat.Detectors(np.zeros((4, 3))), r"\(count, 2\)"),
        (lambda: pat.Detectors([[40, 0], [0, 40]]), "unit"),
        (lambda: pat.Grid(128, 1e-4), "pair"),
        (lambda: pat.Grid((8, 8), 0.16), "unit"),
        (lambda: pat.Transducer(2.25), "2.25 MHz is 2.25e"),
        (lambda: pat.Transducer(2.25e6, 70), "70 % is 0.7"),
        (lambda: pat.Scan(SIGNALS, pat.Ring(0.04), 50), "50 MHz is 5e"),
        (lambda: pat.Scan(SIGNALS, pat.Ring(0.04), 50e6, 1.5), "sound speed"),
        (lambda: pat.Scan(SIGNALS.T, pat.Ring(0.04, 8), 50e6), "Transpose"),
        (lambda: pat.Scan(np.zeros((0, 50)), pat.Ring(0.04), 50e6), "empty"),
        (lambda: pat.Scan(SIGNALS[0], pat.Ring(0.04), 50e6), "shape"),
        (lambda: pat.Scan(SIGNALS * 1j, pat.Ring(0.04), 50e6), "real numbers"),
        (lambda: pat.Scan(SIGNALS, np.zeros((8, 2)), 50e6), "pat.Detectors"),
        (lambda: pat.Scan(SIGNALS, pat.Ring(0.04), 50e6, axes=("frame",)), "leading axes"),
        (lambda: pat.Image(SIGNALS, pat.Grid((50, 8), 1e-4)), "rows, columns"),
        (lambda: pat.calibrate(pat.Scan(SIGNALS, pat.Line(1e-4), 50e6), radius=0.04), "no radius"),
    ],
)
def test_refusals_name_the_cause(make, words):
    with pytest.raises(pat.PatsrError, match=words):
        make()


@pytest.mark.parametrize("chunks", [(1, 1, -1, -1), (2, 3, 2, 2)])
def test_a_dask_stack_is_read_in_order_however_it_is_chunked(chunks, rng):
    values = rng.random((4, 3, 5, 6), np.float32)
    lazy = dask.array.from_array(values, chunks).transpose(1, 0, 2, 3) + 1
    read = np.concatenate([batch for _, batch in batches(lazy, 5)])
    assert np.array_equal(read, values.swapaxes(0, 1).reshape(-1, 5, 6) + 1)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: pat.Ring(0.02, 2**20 + 1), "is 1048577, outside 1 to 1048576."),
        (lambda: pat.Grid((0, 5), 1e-4), "outside 1 to 2147483647."),
        (
            lambda: pat.Transducer(2.25),
            "outside 1000 to 10000000000 Hz.",
        ),
    ],
)
def test_limits_are_printed_as_whole_numbers(make, text):
    with pytest.raises(pat.PatsrError) as refusal:
        make()
    assert text in str(refusal.value)
