import math

import numpy as np
import pytest
from helpers import error

import napari_patsr as pat

LINE = pat.Line(0.2e-3, 64, (1e-3, -4e-3))
ARC = pat.Ring(12e-3, 96, 25, -250)


def listed(detectors, order=slice(None)):
    return pat.Detectors(detectors.positions[order])


@pytest.mark.parametrize("regular", [LINE, ARC, pat.Ring(9e-3, 40)], ids=["line", "arc", "ring"])
@pytest.mark.parametrize("dead", [(), (0, 7, 8, 30)])
def test_listed_positions_in_any_order_answer_as_their_array_does(regular, dead, rng):
    regular = regular.with_dead(dead)
    order = rng.permutation(len(regular.positions))
    shuffled = listed(regular, order)
    assert shuffled.has_opposing_views == regular.has_opposing_views
    assert (shuffled.line is None) == (regular.line is None)
    assert shuffled.coverage == pytest.approx(regular.coverage, rel=0.01)
    assert (shuffled.normals * regular.normals[order]).sum(axis=1).min() > 0.99


@pytest.mark.parametrize(
    ("detectors", "opposing", "degrees"),
    [
        (pat.Ring(9e-3, 40), True, 360),
        (ARC, True, 250),
        (pat.Ring(9e-3, 40, 0, 170), False, 170),
        (LINE, False, 180),
    ],
)
def test_views_and_coverage(detectors, opposing, degrees):
    assert detectors.has_opposing_views == opposing
    assert math.degrees(detectors.coverage) == pytest.approx(degrees)


def test_stated_normals_turn_a_wide_detectors_face(blobs):
    positions = np.array([[0.0, -8e-3], [7e-3, 3e-3], [-7e-3, 4e-3], [-4e-3, 8e-3]])
    rig = {"transducer": pat.Transducer(2e6, width=4e-3), "waves": 3, "sampling_rate": 20e6, "samples": 300}
    facing, edgewise = (
        pat.simulate(blobs, pat.Detectors(positions, normals=normals), **rig).signals
        for normals in (-positions, positions[:, ::-1] * (1, -1))
    )
    assert (facing.std(axis=1) > 2 * edgewise.std(axis=1)).all()


@pytest.mark.parametrize("detectors", [LINE, ARC], ids=["line", "arc"])
def test_dead_channels_are_masked_and_stay_so(detectors, blobs, tmp_path):
    whole = pat.simulate(blobs, detectors, sampling_rate=25e6)
    scan = pat.leave_out(pat.leave_out(whole, [3]), [3, 20])  # the second counts among what is left
    assert type(scan.detectors) is type(detectors)
    assert scan.detectors.dead == (3, 4, 21)
    np.testing.assert_array_equal(scan.signals, whole.signals[scan.detectors.mask])
    pat.write(tmp_path / "scan.hdf5", scan)
    for later in (
        pat.clean(scan),
        pat.calibrate(scan, detectors=detectors),
        pat.read(tmp_path / "scan.hdf5"),
    ):
        assert later.detectors == scan.detectors
    assert error(pat.simulate(blobs, scan.detectors, sampling_rate=25e6).signals, scan.signals) < 1e-4


@pytest.mark.parametrize("method", ["auto", "das", "dmas", "kspace", "tv"])
@pytest.mark.parametrize("change", ["dead channels", "shuffled"])
def test_a_line_stays_a_line_for_every_method(method, change, blobs, rng):
    scan = pat.simulate(blobs, LINE, sampling_rate=25e6)
    order = rng.permutation(64)
    if change == "shuffled":
        other = pat.Scan(scan.signals[order], listed(LINE, order), acquisition=scan.acquisition, cleaned=True)
    else:
        other = pat.leave_out(scan, [11, 40, 41])
    options = {"steps": 30} if method == "tv" else {}
    one, two = (pat.reconstruct(s, grid=blobs.grid, method=method, **options) for s in (scan, other))
    assert np.corrcoef(one.data.ravel(), two.data.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pat.Line(0.1e-3, 4, dead=[4]), "4"),
        (lambda: pat.Ring(9e-3, 2, dead=[0, 1]), "every channel"),
        (lambda: pat.Detectors([[0, 0], [1e-3, 0]], normals=[[0, 1]]), "one normal for each"),
        (lambda: pat.Detectors([[0, 0], [1e-3, 0]], normals=[[0, 1], [0, 0]]), "none may be zero"),
    ],
)
def test_impossible_masks_and_normals_are_refused(make, cause):
    with pytest.raises(pat.PatsrError, match=cause):
        make()


def test_a_geometry_tells_how_its_elements_are_given():
    ring = pat.Ring(9e-3, 8)
    layouts = (ring, pat.Line(0.1e-3, 8), pat.Detectors(ring.positions))
    assert [one.has_span for one in layouts] == [True, False, False]
    assert [one.is_listed for one in layouts] == [False, False, True]
