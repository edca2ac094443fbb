import json
from dataclasses import replace

import pytest

import napari_patsr as pat
from napari_patsr.core.serialisation import decode, encode
from napari_patsr.learning.rigs import LINE


def test_a_rig_is_one_acquisition_however_it_is_given():
    ring, grid, band = pat.Ring(20e-3, 64), pat.Grid((128, 128), 1e-4), pat.Transducer(3e6)
    acquisition = pat.Acquisition(ring, 20e6, 1480, time_offset=1e-6, transducer=band, waves=3)
    rig = pat.Rig(ring, grid, 20e6, 500, 1480, 1e-6, band, 3)
    assert rig == pat.Rig(acquisition=acquisition, grid=grid, samples=500)
    assert (rig.acquisition, rig.sound_speed) == (acquisition, 1480)
    assert replace(rig, waves=2).acquisition == replace(acquisition, waves=2)


def test_no_transducer_means_ideal_detectors():
    assert pat.Rig().transducer.center_frequency == 2.25e6
    assert pat.Rig(transducer=None).transducer.is_ideal
    assert pat.Rig(acquisition=pat.Acquisition(pat.Ring(20e-3, 64), 20e6)).transducer.is_ideal


@pytest.mark.parametrize("model", ["dudounet", "recurrent"])
def test_a_rig_keeps_the_tags_that_cards_have(model):
    stored = json.loads((pat.models()[model] / "card.json").read_text())["recipe"]["rig"]
    assert encode(decode(stored)) == stored


@pytest.mark.parametrize(
    ("keywords", "words"),
    [({"sampling_rate": 50}, "sampling rate"), ({"samples": 2}, "samples"), ({"grid": 128}, "pat.Grid")],
)
def test_a_rig_is_checked_when_it_is_made(keywords, words):
    with pytest.raises(pat.PatsrError, match=words):
        pat.Rig(**keywords)


def test_dead_channels_do_not_move_the_field_of_a_line():
    scan = pat.simulate(pat.phantom("two-point", grid=LINE.grid), acquisition=LINE.acquisition, samples=320)
    rig = pat.Rig.of(pat.leave_out(scan, [0, 5]))
    assert (rig.grid, rig.detectors.dead) == (LINE.grid, (0, 5))
