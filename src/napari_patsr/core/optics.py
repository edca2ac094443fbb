"""What is stated of light: an absorber's spectrum, and the tissue that the light crosses."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from .arrays import Floats
from .errors import PatsrError, check_type
from .options import Option, Options, check_fields
from .regions import AnyRegion
from .serialisation import storable
from .units import Range

OPTICAL_WAVELENGTH = Range(200e-9, 12e-6, "metres", "nm", 1e-9)  # from ultraviolet to a CO₂ laser's
PER_CM = 100.0  # 1/m
_FRACTION = Range(0.0, 1.0, "", "%", 0.01)
_SCATTERING = Range(50.0, 1e5, "1/m", "1/cm", PER_CM)
_WATER_PATH = Range(0.0, 0.3, "metres", "mm", 1e-3)
_ROUNDING = 1e-12  # m: how far a wavelength in single precision may lie past the end of a table

Side = Literal["all round", "top", "bottom", "left", "right"]


def in_nanometres(wavelengths: Floats) -> str:
    """Return wavelengths in metres as text, such as "700, 850 nm"."""
    return ", ".join(f"{wavelength * 1e9:g}" for wavelength in wavelengths) + " nm"


@storable
@dataclass(frozen=True)
class Spectrum:
    """How something absorbs or scatters at each wavelength. It is linear between them, and unknown outside.

    Parameters
    ----------
    name
        An absorber's map gets this name.
    wavelengths
        In metres, in any order.
    values
        One for each wavelength. An absorber's may have any unit: its map has the image's unit over that.

    Examples
    --------
    >>> dye = pat.Spectrum("dye", (700e-9, 800e-9), (1.0, 3.0))
    >>> dye.at([750e-9]).round(3).tolist()
    [2.0]
    """

    name: str
    wavelengths: tuple[float, ...]
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        try:
            wavelengths, values = np.array([self.wavelengths, self.values], float)
            is_table = wavelengths.ndim == 1 and wavelengths.size and np.isfinite(values).all()
        except (TypeError, ValueError):
            is_table = False
        if not is_table:
            raise PatsrError(f"The spectrum of {self.name!r} needs one finite number for each wavelength.")
        for extreme in (wavelengths.min(), wavelengths.max()):
            OPTICAL_WAVELENGTH.check(f"wavelength of {self.name!r}", extreme)
        distinct, order = np.unique(wavelengths, return_index=True)
        if len(distinct) < len(wavelengths):
            raise PatsrError(f"The spectrum of {self.name!r} gives a wavelength twice.")
        vars(self).update(
            name=str(self.name), wavelengths=tuple(distinct.tolist()), values=tuple(values[order].tolist())
        )

    def at(self, wavelengths: Floats) -> Floats:
        """Return the values at `wavelengths` in metres, or refuse those that the spectrum does not reach."""
        wanted = np.asarray(wavelengths, float)
        low = self.wavelengths[0]
        high = self.wavelengths[-1]
        if (outside := ~((wanted >= low - _ROUNDING) & (wanted <= high + _ROUNDING))).any():
            raise PatsrError(
                f"The spectrum of {self.name} covers {low * 1e9:g} to {high * 1e9:g} nm, and not "
                f"{in_nanometres(wanted[outside])}. Use only that range, or a spectrum of your own."
            )
        return np.asarray(np.interp(wanted, self.wavelengths, self.values))


class TissueOptics(NamedTuple):
    """A tissue's volume fractions, its blood's sO2, and its reduced scattering.

    That is ``scattering · (rayleigh · r⁻⁴ + (1 − rayleigh) · r^−scattering_power)``, with r = λ / 500 nm.
    """

    blood: float
    so2: float
    water: float
    lipid: float
    scattering: float
    rayleigh: float
    scattering_power: float


# The scattering is the mean for "other soft tissues" and for "fatty tissue" in table 2 of Jacques, Phys. Med.
# Biol. 58, R37 (2013), as SIMPA 1.0 quotes it. The fractions and the sO2 are judgements.
TISSUE_OPTICS = {
    "soft tissue": TissueOptics(0.02, 0.7, 0.7, 0.0, 1910.0, 0.153, 1.091),
    "blood-rich organ": TissueOptics(0.08, 0.7, 0.75, 0.0, 1910.0, 0.153, 1.091),
    "fatty tissue": TissueOptics(0.01, 0.7, 0.2, 0.7, 1930.0, 0.174, 0.447),
}
_PRESET = "the tissue's"


@dataclass(frozen=True)
class FluenceOptions(Options):
    """The numbers and choices of a `FluenceModel`."""

    tissue: Annotated[
        Literal["soft tissue", "blood-rich organ", "fatty tissue", "none"],
        Option("Tissue", "Its preset optical properties; none corrects for the water path alone"),
    ] = "soft tissue"
    lit_from: Annotated[Side, Option("Lit from", "The side of the image that the light comes from")] = (
        "all round"
    )
    water_path: Annotated[
        float, Option("Water path", "That the light crosses before the skin", _WATER_PATH)
    ] = 0.0
    shading: Annotated[
        bool,
        Option("Vessels shade", "Take the absorption of vessels from the image, which must be quantitative"),
    ] = False
    blood: Annotated[
        float | None, Option("Blood", "Share of the tissue's volume", _FRACTION, unset=_PRESET)
    ] = None
    so2: Annotated[
        float | None, Option("Tissue sO2", "Of the blood that shades deeper tissue", _FRACTION, unset=_PRESET)
    ] = None
    water: Annotated[
        float | None, Option("Water", "Share of the tissue's volume", _FRACTION, unset=_PRESET)
    ] = None
    lipid: Annotated[
        float | None, Option("Lipid", "Share of the tissue's volume", _FRACTION, unset=_PRESET)
    ] = None
    scattering: Annotated[
        float | None,
        Option("Scattering", "Reduced scattering coefficient at 500 nm", _SCATTERING, unset=_PRESET),
    ] = None
    scattering_power: Annotated[
        float | None,
        Option("Scattering power", "Of its fall with wavelength", Range(0.0, 4.0), unset=_PRESET, step=0.1),
    ] = None


@storable
@dataclass(frozen=True)
class FluenceModel(FluenceOptions):
    """How light reaches each pixel: through water, and then by diffusion in a uniform body.

    Parameters
    ----------
    tissue
        "soft tissue", "blood-rich organ" or "fatty tissue". "none" corrects for the water path alone.
    lit_from
        "all round", as in a ring; or "top", "bottom", "left" or "right". The top is the image's first row,
        where a linear probe is.
    water_path
        The length of water that the light crosses before the skin, in metres.
    shading
        Whether bright structures shade themselves and what lies behind them. Their absorption is taken from
        each frame, relative to the tissue's, so the image must keep its low frequencies.
    blood, so2, water, lipid
        Volume fractions, and the blood's saturation, in place of the preset's.
    scattering, scattering_power
        In place of the preset's: the reduced scattering at 500 nm in 1/m, and b in its fall as λ^−b.
    absorption, reduced_scattering
        Each a measured `Spectrum` in 1/m, in place of what the fractions or the power law give.
    outline
        The body, as a `Region` or a `PaintedRegion`. By default it is the convex hull of the anatomy, found
        for each slice in its first frame. Where the body runs off the image, it is taken to go on.

    Examples
    --------
    >>> pat.FluenceModel("fatty tissue", lit_from="top", blood=0.02).optics.blood
    0.02
    """

    absorption: Spectrum | None = None
    reduced_scattering: Spectrum | None = None
    outline: AnyRegion | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("absorption", "reduced_scattering"):
            if (spectrum := getattr(self, name)) is not None:
                check_type(name, spectrum, Spectrum)
                if min(spectrum.values) <= 0:
                    raise PatsrError(f"The {name} must be positive at every wavelength.")
        if not isinstance(self.outline, AnyRegion | None):
            raise PatsrError(
                f"The outline must be a pat.Region or a pat.PaintedRegion, not {type(self.outline).__name__}."
            )
        if self.tissue == "none":
            stated = (self.absorption, self.reduced_scattering, self.outline, self.shading)
            if self._changes() or any(stated):
                raise PatsrError("With the tissue 'none' there is no body to describe. Choose a tissue.")

    def _changes(self) -> dict[str, float]:
        values = {name: getattr(self, name, None) for name in TissueOptics._fields}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def optics(self) -> TissueOptics:
        """The preset, with what is stated in its place."""
        preset = TISSUE_OPTICS[self.tissue]
        if self.scattering_power is not None:
            preset = preset._replace(rayleigh=0.0)
        return preset._replace(**self._changes())
