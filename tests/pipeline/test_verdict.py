import pytest

import napari_patsr as pat
from napari_patsr.pipeline.verdict import HeldOutScores, judged

REPORT = pat.Report("unchecked", "universal")


@pytest.mark.parametrize(
    ("scores", "verdict", "method"),
    [
        ((0.1, 0.2, 0.6), "consistent", "learned"),
        ((0.11, 0.1, 0.6), "consistent", "learned"),
        ((0.4, 0.1, 0.6), "physical", "model-based"),
        ((0.95, 0.97, 0.99), "doubtful", "learned"),
        ((0.7, 0.8, 0.6), "physical", "auto"),
    ],
)
def test_held_out_detectors_choose_the_method(scores, verdict, method):
    report = judged(REPORT, HeldOutScores(*scores), check=True)
    assert (report.verdict, report.method) == (verdict, method)
    assert judged(REPORT, HeldOutScores(*scores), check=False).method == "learned"


def test_an_earlier_doubt_is_never_passed():
    doubting = pat.Report("unchecked", "universal", doubts=("The span may be wrong.",))
    assert judged(doubting, HeldOutScores(0.01, 0.2, 0.6), check=True).verdict == "doubtful"
