"""Reasons not to trust a ring's focus, as sentences for the user."""

from ..core.arrays import Floats
from ..core.scan import Scan
from .focus_search import FoundFocus, ring_signals
from .half_ring_coherence import HalfRings

# Of the coherence that the noise, the number of detectors and an arc's overlap allow. The rings of
# tests/rigs.py with seed 0 reach 0.8 or more, and 0.27 to 0.52 with a span that is 3 % off. The measured
# discs reach 0.6, and the measured letter T 0.47.
_LEAST_SHARE = 0.5


def coherence_doubts(found: FoundFocus, frame: Floats, focused: Scan) -> tuple[str, ...]:
    """Return a sentence if the half-rings of a `focused` scan agree far less than they could."""
    coherence = abs(found.coherence)
    if coherence >= _LEAST_SHARE:
        return ()
    rings = HalfRings.of(frame, focused, shift_record=False)
    radius = focused.detectors.require_circle().radius
    signals = ring_signals(rings.frame, focused, radius)
    noise = rings.noise_share(signals, radius, rings.compare(signals, radius, found.field))
    # That share has the streaks of half as many detectors. Its square suits the simulated rings.
    if coherence >= _LEAST_SHARE * rings.overlap * (1 - noise**2):
        return ()
    return (
        f"The two halves of the ring agree poorly even at the best focus (coherence {coherence:.2f}), so "
        "edges may be blurred or doubled. Check the span, the order of the angles and the centre of "
        "rotation, and that the object kept still.",
    )


def span_doubt(stated: float, proposed: float) -> str:
    """Return the sentence for a span that is suspect."""
    return (
        f"Opposite views agree better on a span of about {proposed:.1f}° than on the stated {stated:.4g}°. "
        "Check the span: it is the number of angles times their step."
    )
