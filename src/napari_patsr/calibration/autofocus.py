"""Calibrating a scan from its own signals: its radius, its sound speed, its delay, or the body in it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from ..core.arrays import Floats
from ..core.choices import Device, Unknown
from ..core.errors import PatsrError
from ..core.geometry import Geometry
from ..core.medium import Medium
from ..core.options import Option, Options
from ..core.provenance import with_settings
from ..core.scan import Scan, require_scan
from ..core.units import RADIUS, SOUND_SPEED, TIME, Range
from ..signals.filters import equalised
from .cleaning_plan import CleaningOptions, CleaningPlan
from .examination import Examination
from .focus_doubts import coherence_doubts, span_doubt
from .focus_search import FoundFocus, best_path, stated_focus
from .manual import calibrate
from .medium_search import FEWEST_DETECTORS, Body, find_body
from .phase import Phase, estimate_phase, phase_on_focusing
from .span_search import propose_span
from .sparsity_search import FoundSpeed, find_speed, find_tissue
from .transducer_radii import at_mean_radius, radial_offsets

UNKNOWNS = {"radius": RADIUS, "sound_speed": SOUND_SPEED, "time_offset": TIME}
AID_TO_FOCUS = "The map is an aid to focus, not a measurement of sound speed."

# When `best_focus` changes a limited view's speed. On 300 rigs of tests/rigs.py whose speed was right, the
# search's scatter reached 1.3 %.
_LEAST_CHANGE = 0.015  # of the speed
_GREATEST_RIVAL = 0.5  # of the strongest kink

# A medium is fitted to the short waves. The half-rings' coherence in the long ones must keep this share too.
# A map that only fits the faults of the measured discs' rig keeps 0.87.
_KEPT_COHERENCE = 0.95

# When spans are compared, coherence through a body counts this much. A judgement: a map can mimic a span
# that is a step too short.
_BODY_DISCOUNT = 0.9

# Of the focus's, at a right radius. It is the least on the sparse rings of tests/rigs.py, with seed 0.
_DELAYED_COHERENCE = 0.6


@dataclass(frozen=True)
class AutofocusOptions(Options):
    """The options of `autofocus`."""

    solve: Annotated[
        Unknown | None,
        Option(
            "Solve for",
            "What autofocus finds. By default a ring's radius, or the speed if the radius is a scanner's",
            noun="unknown to solve for",
            unset="what is uncertain",
            labels={
                "radius": "the radius",
                "sound_speed": "the sound speed",
                "time_offset": "the time offset",
                "medium": "the body",
            },
        ),
    ] = None
    transducers: Annotated[
        int | None,
        Option(
            "Transducers",
            "How many rotate together, each over a run of the angles in turn. Each gets its own radius.",
            Range(1, 64),
            noun="number of transducers",
            unset="as the ring has",
        ),
    ] = None
    two_speeds: Annotated[
        bool, Option("Two speeds only", "For the medium: stop at the water's and the body's, with no map")
    ] = False


class Curve(NamedTuple):
    """The focus score, from 0 to 1, at ascending values of what was solved for; for a medium, its speed."""

    values: Floats
    scores: Floats


@dataclass(frozen=True, eq=False)
class Focus:
    """The result of `autofocus`.

    Attributes
    ----------
    scan
        The scan, cleaned and calibrated. It carries the `medium`.
    solved
        Which of `radius`, `sound_speed`, `time_offset` and `medium` was found. Where no body was, it is what
        was found instead.
    radius, sound_speed, time_offset
        In SI units. The radius is None off a circle, and the speed is the water's if there is a medium.
    coherence
        How well a ring's two halves agree at the focus, from 0 to 1. None without opposite views.
    curve
        The focus curve.
    body_speed
        The mean inside the medium's outline.
    span
        A ring's in degrees, where `correct` has mended it. The `scan` carries it. Otherwise None.
    doubts
        A sentence for each reason not to trust the focus, with what to check.

    Examples
    --------
    >>> focus = pat.autofocus(pat.simulate(pat.phantom("vasculature"), pat.Ring(20e-3, 200)))
    >>> focus.solved, round(focus.radius, 4)
    ('radius', 0.02)
    """

    scan: Scan = field(repr=False)
    solved: Unknown
    radius: float | None
    sound_speed: float
    time_offset: float
    coherence: float | None
    curve: Curve = field(repr=False)
    body_speed: float | None = None
    span: float | None = None
    doubts: tuple[str, ...] = ()

    @property
    def medium(self) -> Medium | None:
        """The body that was found, if any. Its map is an aid to focus, not a measurement."""
        return self.scan.medium

    @property
    def radii(self) -> tuple[float, ...]:
        """Each transducer's radius. `radius` is their mean."""
        if self.radius is None:
            return ()
        return tuple(self.radius + offset for offset in self.scan.detectors.offsets or (0,))

    def __str__(self) -> str:
        if self.solved == "medium":
            found = f"a body of {self.body_speed:.0f} m/s in {self.sound_speed:.0f} m/s"
            if self.radius and self.coherence and not self.scan.fixed_radius:
                found += f", radius {RADIUS.spell(self.radius)}"
        else:
            found = (
                f"{self.solved.replace('_', ' ')} {UNKNOWNS[self.solved].spell(getattr(self, self.solved))}"
            )
        if len(self.radii) > 1:
            found += f"; the transducers are at {', '.join(map(RADIUS.spell, self.radii))}"
        if self.span:
            found += f", on a span of {self.span:.1f}°"
        if self.coherence is not None:
            found += f" (coherence {self.coherence:.2f})"
        return f"{found}. {' '.join(self.doubts).removesuffix('.')}" if self.doubts else found


def autofocus(
    scan: Scan,
    *,
    solve: Unknown | None = None,
    transducers: int | None = None,
    two_speeds: bool = False,
    device: Device = "auto",
) -> Focus:
    """Find the radius, the sound speed, the trigger delay or the body with which a scan is in focus.

    In water, a ring's focus fixes only ``radius / sound_speed − time_offset``, so one of the three is solved
    for and the others are held. A stack gets one answer.

    Parameters
    ----------
    scan
        Its own values are the first guess. If it has a medium, only "medium" can be solved for, and the
        outline is kept.
    solve
        "sound_speed", for any geometry. "radius" or "time_offset", for a ring or an arc of more than 180°.
        "medium", for a body's outline and speed. With opposite views that also finds the radius, or the
        water's speed if the radius is fixed, and a smooth map where unused detectors bear one out. In plain
        water it finds no medium. By default, the radius where there is one that is not fixed, and else the
        speed.
    transducers
        How many rotate together, each over an equal run of the angles in turn. Each gets its own radius.
        By default, as many as the scan's ring has.
    two_speeds
        Whether a medium is to have one speed inside its outline, and no map.
    device
        Where the scan is cleaned. The search itself is small, and runs on the CPU.

    Returns
    -------
    Focus
        What was found, the evidence for it, and the cleaned and calibrated scan.

    Raises
    ------
    PatsrError
        If the data support no answer, or two.

    Notes
    -----
    With opposite views, focus is the agreement of opposite detectors; without them, the sparsity of the
    image. The manual's pages on methods and on sound speed have the details.

    Examples
    --------
    >>> scan = pat.simulate(pat.phantom("vasculature"), pat.Ring(20e-3, 200))
    >>> round(pat.autofocus(pat.calibrate(scan, radius=22e-3)).radius, 4)
    0.02
    >>> pat.autofocus(scan, solve="medium").medium is None
    True
    """
    options = AutofocusOptions.among(locals())
    require_scan(scan)
    solve = options.solve or uncertain_in(scan)
    if options.two_speeds and solve != "medium":
        raise PatsrError('Two speeds are a medium\'s. Solve for "medium", or leave the option out.')
    if scan.medium and solve != "medium":
        raise PatsrError(
            f"This scan has a medium, which a search for the {solve.replace('_', ' ')} would ignore. "
            'Solve for "medium", or remove it with pat.calibrate(scan, medium=False).'
        )
    job = _Focusing.of(scan, options, device)
    if solve == "medium":
        return job.body(thorough=True) if scan.detectors.has_opposing_views else job.tissue()
    if solve == "sound_speed" and not scan.detectors.has_opposing_views:
        return job.at_speed(find_speed(job.frame, job.masked))
    return job.at_path(solve, job.search(solve))


def best_focus(scan: Scan, device: Device = "auto") -> Focus | None:
    """Return the focus that the data support best, or None where the scan's own account is to stand.

    With opposite views that is a radius or one speed, or a medium if it predicts unused detectors better; a
    scan with no focus is refused. A rotating rig's span is mended first, or named if it is only suspect.
    Without opposite views it is one speed, if the stated one is clearly wrong. A medium that the scan states
    is believed.
    """
    if scan.medium:
        return None
    job = _Focusing.of(scan, AutofocusOptions(), device)
    if scan.detectors.has_opposing_views:
        return job.with_best_span().ring()
    try:
        found = find_speed(job.frame, job.masked)
    except PatsrError:
        return None
    is_clear = abs(found.speed / scan.sound_speed - 1) > _LEAST_CHANGE and found.rival < _GREATEST_RIVAL
    return job.at_speed(found) if is_clear else None


def uncertain_in(scan: Scan) -> Unknown:
    """Return what focusing moves unless it is told: a rotating rig's radius, or else the sound speed."""
    return "radius" if scan.detectors.circle and not scan.fixed_radius else "sound_speed"


@dataclass(frozen=True, eq=False)
class _Focusing:
    """One call of `autofocus`.

    Attributes
    ----------
    frame, masked
        The frame that is searched, with all transducers at one radius, and a scan of its rig.
    detectors
        With each transducer's own radius.
    span, span_doubt
        The span that both now have, if it is not the stated one, and what speaks against that.
    """

    examination: Examination
    frame: Floats
    masked: Scan
    detectors: Geometry
    options: AutofocusOptions
    device: Device
    span: float | None = None
    span_doubt: str | None = None

    @classmethod
    def of(cls, scan: Scan, options: AutofocusOptions, device: Device) -> Self:
        examination = Examination.of(scan, CleaningOptions())
        frame = equalised(examination.frame, scan.acquisition)
        masked = examination.masked
        detectors = masked.detectors
        if options.transducers is not None:
            detectors = detectors.with_offsets(radial_offsets(frame, masked, options.transducers))
        frame = at_mean_radius(frame, detectors, scan.sample_length)
        masked = masked.restated(detectors=detectors.with_offsets(()))
        return cls(examination, frame, masked, detectors, options, device)

    def with_best_span(self) -> Self:
        """Return the same call on the span that a ring's data clearly show, or with a doubt of its own."""
        if (proposal := propose_span(self.frame, self.masked)) is None:
            return self
        span = proposal.span
        masked = self.masked.restated(detectors=self.masked.detectors.with_span(span))
        if not masked.detectors.has_opposing_views:
            return self
        if self._phase_was_guessed:
            masked = masked.restated(phase=None)
        doubt = span_doubt(self.detectors.stored_fields()["span"], span)
        mended = replace(
            self, masked=masked, detectors=self.detectors.with_span(span), span=span, span_doubt=doubt
        )
        verdict = proposal.verdict(lambda body: [job._best_coherence(body) for job in (self, mended)])
        return {"mend": mended, "doubt": replace(self, span_doubt=doubt), "keep": self}[verdict]

    def _best_coherence(self, allow_body: bool) -> float:
        """Return that of a ring's focus, in water or with a discount through a body, or 0 if it has none."""
        try:
            path, coherence, *_ = self.search("radius")
        except PatsrError:
            path = self.detectors.require_circle().radius
            coherence = 0
        through = self._through_body(path, abs(coherence), thorough=False) if allow_body else None
        return max(abs(coherence), _BODY_DISCOUNT * (through.coherence or 0) if through else 0)

    def ring(self) -> Focus | None:
        """Return the focus that `best_focus` gives a scan with opposite views."""
        try:
            focus = self.body(thorough=False)
        except PatsrError as error:
            if self.span_doubt is None:
                raise
            raise PatsrError(f"{error} {self.span_doubt}") from error
        if not self._may_be_a_delay(focus):
            return focus
        if not (focus.span or focus.doubts):
            return None
        as_stated = self._focus(focus.solved, {}, self._phase_with({}), focus.curve)
        return replace(as_stated, coherence=focus.coherence, doubts=focus.doubts)

    def search(self, unknown: Unknown) -> FoundFocus:
        """Return a ring's focus in water."""
        return best_path(
            self.frame,
            self.masked,
            shift_record=unknown == "time_offset",
            spell=lambda path: UNKNOWNS[unknown].spell(_value_for_path(unknown, self.masked, path)),
        )

    def at_path(self, unknown: Unknown, found: FoundFocus) -> Focus:
        found.require_unambiguous()
        value_of = partial(_value_for_path, unknown, self.masked)
        answer: dict[str, Any] = {unknown: float(value_of(found.path))}
        in_water = self.masked.restated(medium=None)
        phase = phase_on_focusing(found, self.frame, in_water, calibrate(in_water, **answer))
        ascending = slice(None, None, 1 if unknown == "radius" else -1)
        curve = Curve(value_of(found.paths)[ascending], found.scores[ascending])
        return self._focus(unknown, answer, phase, curve, found)

    def at_speed(self, found: FoundSpeed) -> Focus:
        answer = {"sound_speed": found.speed}
        return self._focus("sound_speed", answer, self._phase_with(answer), Curve(found.speeds, found.scores))

    def tissue(self) -> Focus:
        """Return the focus of a limited view through the tissue beyond its couplant."""
        found, medium = find_tissue(self.frame, self.masked)
        if medium is None:
            return self.at_speed(found)
        answer = {"medium": medium}
        curve = Curve(found.speeds, found.scores)
        return replace(self._focus("medium", answer, self._phase_with(answer), curve), body_speed=found.speed)

    def body(self, *, thorough: bool) -> Focus:
        """Return the focus of a ring through the body inside it, or else in water."""
        unknown = uncertain_in(self.masked)
        stated = self.masked.detectors.require_circle().radius
        try:
            in_water = self.search(unknown)
        except PatsrError:  # a body can blur the image so much that no radius focuses it
            if focus := self._through_body(stated, 0, thorough=thorough):
                return focus
            raise
        for path in (in_water.path, stated) if in_water.ambiguity else (in_water.path,):
            if focus := self._through_body(path, abs(in_water.coherence), thorough=thorough):
                return focus
        return self.at_path(unknown, in_water)

    def _through_body(self, path: float, coherence: float, *, thorough: bool) -> Focus | None:
        """Return the focus through a body that is found from a rough `path` with this `coherence`, if any."""
        body = find_body(
            self.frame, self.masked, path, speed_map=not self.options.two_speeds, thorough=thorough
        )
        if body is None:
            return None
        answer: dict[str, Any] = {"radius": body.radius, "medium": body.medium}
        if self.masked.fixed_radius:
            body, water = _at_stated_radius(body, self.masked)
            answer = {"sound_speed": water, "medium": body.medium}
        through = stated_focus(self.frame, calibrate(self.masked, **answer))
        if through is None or abs(through.coherence) < _KEPT_COHERENCE * coherence:
            return None
        curve = Curve(body.speeds, body.scores)
        focus = self._focus("medium", answer, self._phase_with(answer), curve, through)
        return replace(focus, body_speed=body.mean_speed)

    def _may_be_a_delay(self, focus: Focus) -> bool:
        """Tell whether a sparse ring's unknown transducer may have pulled its `focus` off the stated one."""
        if len(self.frame) >= FEWEST_DETECTORS or self.masked.phase is not None or not focus.coherence:
            return False
        stated = stated_focus(self.frame, self.masked)
        return stated is not None and abs(stated.coherence) > _DELAYED_COHERENCE * focus.coherence

    @property
    def _phase_was_guessed(self) -> bool:
        """Whether an earlier cleaning had to guess the phase, and did so with no medium."""
        scan = self.masked
        return scan.cleaned and scan.waves is None and not scan.medium

    def _phase_with(self, answer: dict[str, Any]) -> Phase:
        """Return the phase shift for the scan with an `answer`.

        One that cleaning had to guess, with no medium, was guessed out of focus. It is found anew.
        """
        scan = self.masked
        if scan.phase is not None and not (self._phase_was_guessed and "medium" in answer):
            return Phase(scan.phase, scan.waves)
        return estimate_phase(self.frame, calibrate(scan.restated(medium=None), **answer))

    def _focus(
        self,
        solved: Unknown,
        answer: dict[str, Any],
        phase: Phase,
        curve: Curve,
        found: FoundFocus | None = None,
    ) -> Focus:
        cleaned = CleaningPlan(self.examination, CleaningOptions(), phase).run(self.device)
        focused = calibrate(cleaned.restated(medium=None), detectors=self.detectors, **answer)
        findings = replace(self.examination.findings, no_focus=False, no_phase=phase.shift is None)
        scan = self.examination.scan
        record = scan.settings
        doubts: tuple[str, ...] = ()
        if self.span:
            record = record.then("calibrate", detectors=scan.detectors.with_span(self.span))
        elif self.span_doubt:
            doubts += (self.span_doubt,)
        if found:
            in_focus = calibrate(self.masked.restated(medium=None), **answer)
            doubts += coherence_doubts(found, self.frame, in_focus)
        record = record.then("autofocus", **self.options.arguments())
        circle = focused.detectors.circle
        return Focus(
            with_settings(focused, replace(record, findings=findings)),
            solved,
            circle.radius if circle else None,
            focused.sound_speed,
            focused.time_offset,
            None if found is None else min(abs(found.coherence), 1.0),
            curve,
            span=self.span,
            doubts=doubts,
        )


def _value_for_path(unknown: Unknown, scan: Scan, path: Any) -> Any:
    """Return the value of the `unknown` at which sound seems to travel this `path` from the centre."""
    radius = scan.detectors.require_circle().radius
    if unknown == "sound_speed":
        return scan.sound_speed * radius / path
    if unknown == "time_offset":
        return scan.time_offset + (radius - path) / scan.sound_speed
    return path


def _at_stated_radius(body: Body, scan: Scan) -> tuple[Body, float]:
    """Return the body and the water's speed at the scan's own radius.

    Scaling all lengths and speeds alike changes no travel time.
    """
    circle = scan.detectors.require_circle()
    scale = float(circle.radius / body.radius)
    water = scan.sound_speed * scale
    x, y = np.multiply(circle.center, 1 - scale)
    speeds = body.medium.sound_speed
    scaled = np.where(speeds == np.float32(scan.sound_speed), water, np.round(speeds * scale, 1))
    medium = replace(body.medium.moved(scale, (x, y)), sound_speed=scaled)
    return Body(medium, circle.radius, body.mean_speed * scale, body.speeds * scale, body.scores), water
