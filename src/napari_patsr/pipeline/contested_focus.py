"""A focus that a search may have been misled to, against the stated geometry, on held-out detectors."""

from typing import NamedTuple, Self

from ..calibration.autofocus import Focus
from ..core.scan import Scan
from .verdict import HeldOutScores

# On 300 rigs of tests/rigs.py whose geometry was right, the search went astray on a ring of 22 detectors, and
# by 9 % of the speed on large discs in a limited view. With faulty channels it also did so by less.
_SPARSE_RING = 64  # detectors, at most
_USUAL_SPEED_ERROR = 0.05


class Contest(NamedTuple):
    """The scan as it was `stated`, which a search has moved by an amount that `is_suspect` or is usual.

    Such a search can draw a disc into a point. But points and an estimated response fit a wrong speed about
    as well as the right one, so a usual move is given up only if it fails.

    Attributes
    ----------
    doubts
        Of a move that the held-out detectors do not bear out.
    """

    stated: Scan
    is_suspect: bool
    doubts: tuple[str, ...] = ()

    @classmethod
    def of(cls, found: Focus, stated: Scan) -> Self | None:
        """Return the contest, if a limited view's speed or a sparse ring's focus has been moved.

        A body or a span has been held against the data already.
        """
        if found.medium or found.span:
            return None
        if stated.detectors.has_opposing_views:
            return cls(stated, is_suspect=True) if _moves_sparse_ring(found, stated) else None
        if abs(found.sound_speed / stated.sound_speed - 1) <= _USUAL_SPEED_ERROR:
            return cls(stated, is_suspect=False)
        doubt = (
            f"The image is sharpest at {found.sound_speed:.0f} m/s, far from the stated "
            f"{stated.sound_speed:.0f} m/s, but held-out detectors do not confirm that speed. A round object "
            "can mislead the search. If you know the speed, state it and do not refocus."
        )
        return cls(stated, is_suspect=True, doubts=(doubt,))

    def is_needed(self, moved: HeldOutScores) -> bool:
        """Tell whether the stated geometry is worth a trial of its own, after the `moved` one's."""
        return self.is_suspect or not moved.is_clear

    def stated_wins(self, stated: HeldOutScores, moved: HeldOutScores) -> bool:
        """Tell whether the `stated` geometry is to stand."""
        return stated.overrules(moved) and (self.is_suspect or stated.tells_apart(moved))

    def doubts_after(self, stated: HeldOutScores, moved: HeldOutScores) -> tuple[str, ...]:
        """Return the doubts of a `moved` geometry that is kept."""
        return () if moved.overrules(stated) else self.doubts


def _moves_sparse_ring(found: Focus, scan: Scan) -> bool:
    """Tell whether a ring has few detectors, and its focus has been moved by more than a sample."""
    stated, moved = (one.detectors.circle for one in (scan, found.scan))
    if stated is None or moved is None or len(scan.detectors.positions) > _SPARSE_RING:
        return False
    delay = moved.radius / found.sound_speed - stated.radius / scan.sound_speed
    return abs(delay) * scan.sampling_rate > 1
