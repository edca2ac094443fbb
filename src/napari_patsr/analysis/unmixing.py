"""Spectral unmixing: from an image at several wavelengths to maps of absorbers and of oxygenation."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy

from ..core.arrays import Array, Floats, is_lazy, require_memory
from ..core.errors import PatsrError, check_type
from ..core.image import Image
from ..core.optics import FluenceModel, in_nanometres
from ..core.options import Option, Options
from ..core.planes import Index
from ..core.progress import Progress, ignore
from ..core.provenance import Settings, with_settings
from ..core.stacks import lazy_stack
from ..core.stated_axes import parse_wavelengths
from ..core.units import Range
from .absorbers import HAEMOGLOBIN, Absorbers, listed_absorbers, spectrum_of
from .body import Body
from .fluence import Light
from .spectral_fit import MOST_NON_NEGATIVE, SpectralFit, noise_level
from .wavelengths import Multispectral

TOTAL = "total haemoglobin"
SO2 = "sO2"
UNCERTAINTY = "sO2 uncertainty"
_OXYGENATION = (TOTAL, SO2, UNCERTAINTY)

# Judgements.
_MIN_SNR = 4.0  # Gaussian noise passes it in 3 pixels of 100,000
_FLOOR = 0.02  # a fifth of a vessel that is a tenth as bright as the brightest
_HAZE_PERCENTILES = (10, 90)
_HAZE_TROUGH = 0.25  # the lower over the higher, at most
_HAZE_MARGIN = 2  # times the higher
_BRIGHTEST_HAZE = 0.4  # of the peak; the measured mouse's reaches about 0.3
_HAZE_STRIDE = 37  # pixels between those that are looked at
_NOISE_LAG = 5  # pixels, over which a reconstruction's noise is no longer correlated
_SMOOTHED_LAG = 4  # and so many more widths of the smoothing


@dataclass(frozen=True)
class UnmixingOptions(Options):
    """The options of `unmix`, but for the absorbers and the fluence."""

    non_negative: Annotated[bool, Option("Non-negative", "Allow no absorber a negative amount")] = False
    wavelengths: Annotated[
        tuple[float, ...] | None,
        Option(
            "Wavelengths",
            "In nm, such as 700, 850: those to use, or all of an image that does not state its own",
            unset="the image's",
            parse=parse_wavelengths,
        ),
    ] = None
    smoothing: Annotated[
        float,
        Option(
            "Smoothing",
            "Standard deviation of a Gaussian blur before the fit",
            Range(0.0, 5e-3, "metres", "mm", 1e-3),
            step=0.05,
        ),
    ] = 0.0
    min_snr: Annotated[
        float,
        Option("Least SNR", "Show sO2 where total haemoglobin is this many times its noise", Range(0, 1000)),
    ] = _MIN_SNR
    floor: Annotated[
        float,
        Option(
            "Floor", "Show sO2 where the signal is over this share of its peak", Range(0, 1, "", "%", 0.01)
        ),
    ] = _FLOOR
    in_body: Annotated[bool, Option("Only in the body", "Show no sO2 outside the body's outline")] = False
    noise: Annotated[
        float | None,
        Option(
            "Noise", "Standard deviation of a pixel, in the image's unit", Range(0, 1e30), unset="estimated"
        ),
    ] = None


class AbsorberMaps(Mapping[str, Image]):
    """What `unmix` returns: each absorber's map by its name, and what follows from haemoglobin's.

    Parameters
    ----------
    images
        Every map by its name, the absorbers' first.
    source
        The image that was unmixed.
    wavelengths
        Those that were used, in metres.
    condition
        The condition number of the spectra at those wavelengths, each scaled to unit length. At 1 the
        absorbers are perfectly distinct, and noise grows about in proportion.
    body
        With a fluence correction or `in_body`, the body in the first slice: 1 inside and 0 outside.

    Examples
    --------
    >>> axis = pat.Axis("wavelength", (700e-9, 850e-9))
    >>> maps = pat.unmix(pat.Image(np.ones((2, 8, 8)), pat.Grid((8, 8), 1e-4), axes=[axis]))
    >>> list(maps), list(maps.images)[2:]
    (['Hb', 'HbO2'], ['total haemoglobin', 'sO2', 'sO2 uncertainty'])
    """

    def __init__(
        self,
        images: Mapping[str, Image],
        source: Image,
        wavelengths: Floats,
        condition: float,
        body: Image | None = None,
    ) -> None:
        self.images = dict(images)
        self.source = source
        self.wavelengths = wavelengths
        self.condition = condition
        self.body = body

    def __getitem__(self, name: str) -> Image:
        return self.images[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.images if name not in _OXYGENATION)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return (
            f"{', '.join(self)} from {in_nanometres(self.wavelengths)}; condition number {self.condition:.3g}"
        )

    @property
    def settings(self) -> Settings:
        """How the maps were made."""
        return next(iter(self.images.values())).settings

    @property
    def total_haemoglobin(self) -> Image:
        """The sum of Hb and HbO2."""
        return self._of_haemoglobin(TOTAL)

    @property
    def so2(self) -> Image:
        """HbO2 over the total, from 0 to 1. It is NaN where there is too little signal."""
        return self._of_haemoglobin(SO2)

    @property
    def so2_uncertainty(self) -> Image:
        """The standard deviation that noise gives one pixel's sO2, up to 1 where nothing is known."""
        return self._of_haemoglobin(UNCERTAINTY)

    def _of_haemoglobin(self, name: str) -> Image:
        if name not in self.images:
            raise PatsrError(
                f"The {name} needs the absorbers Hb and HbO2. These maps are of {', '.join(self)}."
            )
        return self.images[name]


def unmix(
    image: Image,
    absorbers: Absorbers = HAEMOGLOBIN,
    *,
    fluence: FluenceModel | None = None,
    non_negative: bool = False,
    wavelengths: Sequence[float] | None = None,
    smoothing: float = 0.0,
    min_snr: float = _MIN_SNR,
    floor: float = _FLOOR,
    in_body: bool = False,
    noise: float | None = None,
    lazy: bool = False,
    progress: Progress | None = None,
) -> AbsorberMaps:
    """Find the amount of each absorber in each pixel, and the oxygen saturation of its blood.

    Parameters
    ----------
    image
        With a leading axis of wavelengths. The others are kept. Pulse energies that it has not yet been
        divided by are, and decibels are made linear.
    absorbers
        Any of "Hb", "HbO2", "water", "lipid", "melanin" and "ICG", and `Spectrum`s of your own. Or a mapping
        from names to spectra, each a `Spectrum`, a shipped name, a pair of wavelengths and values, or one
        value for each wavelength that is used.
    fluence
        A model of the light to divide by. By default there is no such correction.
    non_negative
        Whether to allow no absorber a negative amount. By default the fit is linear least squares.
    wavelengths
        In metres: those of the image's to use. For an image that states none, those along its last leading
        axis.
    smoothing
        The standard deviation of a Gaussian blur before the fit, in metres.
    min_snr, floor
        sO2 is NaN unless the total haemoglobin is over `min_snr` times its own noise, and its signal is over
        the share `floor` of the frame's strongest. Outside the body's outline it must also stand above
        the haze there, unless `floor` is 0.
    in_body
        Whether sO2 is also NaN outside the body: the outline of `fluence`, or else one found in the image.
    noise
        The standard deviation of a pixel of the image after any smoothing. By default each frame's is
        estimated.
    lazy
        Whether the maps are to be Dask arrays, with each frame computed when it is asked for. Those of a lazy
        image always are.
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    AbsorberMaps
        ``maps["HbO2"]``, ``maps.total_haemoglobin``, ``maps.so2`` and ``maps.so2_uncertainty`` are images.
        An absorber's has the image's unit over that of its `spectrum`, so only its ratios have a meaning.

    Raises
    ------
    PatsrError
        If the wavelengths are too few, repeated, unknown or outside a spectrum.

    Examples
    --------
    >>> wavelengths = (700e-9, 760e-9, 850e-9)
    >>> blood = 0.2 * pat.spectrum("Hb").at(wavelengths) + 0.8 * pat.spectrum("HbO2").at(wavelengths)
    >>> data = blood[:, None, None] * np.eye(8)
    >>> maps = pat.unmix(pat.Image(data, pat.Grid((8, 8), 1e-4), axes=[pat.Axis("wavelength", wavelengths)]))
    >>> maps.so2.data[0, :2].astype(float).round(3).tolist()
    [0.8, nan]
    """
    options = UnmixingOptions.among(locals())
    check_type("image", image, Image)
    if image.unit == "fraction":
        raise PatsrError("This image is a fraction, such as sO2. Unmix the image that it came from.")
    if fluence is not None:
        check_type("fluence", fluence, FluenceModel)
    frames = Multispectral.of(image.linear(), options.wavelengths)
    listed = listed_absorbers(absorbers, frames.wavelengths)
    unmixer = _Unmixer(frames, listed, fluence, options)
    body = Image(unmixer.body.mask((0,) * len(image.axes)), image.grid) if unmixer.body else None
    arrays = unmixer.lazily() if lazy or is_lazy(image.data) else unmixer.at_once(progress or ignore)
    settings = image.settings.then("unmix", absorbers=listed, fluence=fluence, **options.arguments())
    described: dict[str, Any] = {"axes": frames.axes, "shots": frames.shots, "regions": image.regions}
    images = {}
    for name, data in zip(unmixer.names, arrays, strict=True):
        is_fraction = name in (SO2, UNCERTAINTY)
        one = Image(data, image.grid, unit="fraction" if is_fraction else "arbitrary", **described)
        images[name] = with_settings(one, settings)
    return AbsorberMaps(images, image, frames.wavelengths, unmixer.fit.condition, body)


class _Unmixer:
    """Makes the maps that `names` lists, a frame at a time."""

    def __init__(
        self,
        frames: Multispectral,
        absorbers: Sequence[Any],
        fluence: FluenceModel | None,
        options: UnmixingOptions,
    ) -> None:
        spectra = list(map(spectrum_of, absorbers))
        self.names = [spectrum.name for spectrum in spectra]
        _require_distinct(self.names)
        if options.non_negative and len(spectra) > MOST_NON_NEGATIVE:
            raise PatsrError(
                f"A non-negative fit takes up to {MOST_NON_NEGATIVE} absorbers, not {len(spectra)}."
            )
        self.fit = SpectralFit(spectra, frames.wavelengths)
        self._frames = frames
        self._options = options
        self._grid = frames.image.grid
        self._light = fluence and Light(fluence, frames.image, frames.wavelengths)
        self._body = (
            self._light.body if self._light else Body(frames.image, FluenceModel(), rough=not options.in_body)
        )
        self.body = self._body if options.in_body or (fluence and fluence.tissue != "none") else None
        self._haemoglobin = [self.names.index(name) for name in HAEMOGLOBIN if name in self.names]
        if len(self._haemoglobin) == len(HAEMOGLOBIN):
            self.names += _OXYGENATION
        self._last: dict[Index, Floats] = {}

    def at_once(self, progress: Progress) -> Sequence[Array]:
        """Return the maps in memory."""
        leading = self._frames.leading
        count = math.prod(leading)
        shape = (len(self.names), *leading, *self._grid.shape)
        require_memory(4 * math.prod(shape), f"Unmixing {count:,} frames at once", "Pass lazy=True.")
        maps = np.empty(shape, np.float32)
        for done, index in enumerate(np.ndindex(leading), 1):
            self._solve(index, maps[:, *index].reshape(len(maps), -1))
            progress(done / count)
        return list(maps)

    def lazily(self) -> Sequence[Array]:
        """Return the maps as Dask arrays."""

        def stack(number: int) -> Array:
            return lazy_stack(
                self._frames.leading, self._grid.shape, lambda index: self._frame(index)[number]
            )

        return [stack(number) for number in range(len(self.names))]

    def _frame(self, index: Index) -> Floats:
        """Return all of a frame's maps. The last frame is kept, as its maps are often asked for in turn."""
        last = self._last
        if index not in last:
            last = {index: np.empty((len(self.names), self._grid.size), np.float32)}
            self._solve(index, last[index])
            self._last = last
        return last[index]

    def _solve(self, index: Index, maps: Floats) -> None:
        """Fill `maps`, of shape ``(map, pixel)``."""
        frames = self._frames
        planes = frames.planes(index)
        blur = self._options.smoothing / self._grid.pixel_size
        if blur:
            planes = scipy.ndimage.gaussian_filter(planes, blur, axes=(1, 2))
        relative_noise = np.ones(len(planes))
        gains: Floats = np.ones((len(planes), 1), np.float32)
        if (energies := frames.energies(index)) is not None:
            if frames.image.shots.normalised:  # which raised the noise of the weaker pulses
                relative_noise = energies.mean() / energies
            else:
                gains /= energies[:, None]
        light = None
        if self._light:
            lit = zip(frames.wavelengths.tolist(), planes, strict=True)
            light = np.array([self._light.at(frames.plane_index(index), *one).ravel() for one in lit])
            gains = gains / light
        values = planes.reshape(len(planes), -1)
        if (gains != 1).any():
            values = values * gains
        count = len(self.fit.inverse)
        fit = self.fit.non_negative if self._options.non_negative else self.fit.linear
        with np.errstate(all="ignore"):  # a pixel that is empty or not finite has no sO2
            fit(values, maps[:count])
            if len(maps) == count:
                return
            noise = self._options.noise
            if noise is None:
                noise = noise_level(planes, relative_noise, count, _NOISE_LAG + round(_SMOOTHED_LAG * blur))
            outside = ~self._body.mask(frames.plane_index(index)).ravel()
            self._oxygenation(maps, noise * relative_noise[:, None] * gains, light, outside)

    def _oxygenation(self, maps: Floats, deviations: Floats, light: Floats | None, outside: Floats) -> None:
        """Fill the last three `maps`, given the standard deviation of each value that was fitted."""
        deoxy, oxy = self._haemoglobin
        total, so2, uncertainty = maps[-len(_OXYGENATION) :]
        np.add(maps[deoxy], maps[oxy], out=total)
        np.divide(maps[oxy], total, out=so2)
        so2.clip(0, 1, out=so2)

        # To first order, sO2 errs by (δHbO2 − sO2 δtotal) / total: the part of δHbO2 that goes with δtotal,
        # and a part that is independent of it. Squares stay in double precision, as an image has any scale.
        to_oxy = self.fit.inverse[oxy]
        to_total = self.fit.inverse[deoxy] + to_oxy
        weights = np.array([to_oxy**2, to_oxy * to_total, to_total**2])
        oxy_variance, covariance, total_variance = weights @ deviations**2
        divisor = np.where(total_variance > 0, total_variance, 1)
        slope = covariance / divisor
        independent = np.maximum(oxy_variance / divisor - slope**2, 0)
        total_noise = np.sqrt(total_variance).astype(np.float32)
        np.subtract(so2, slope.astype(np.float32), out=uncertainty)
        uncertainty *= uncertainty
        uncertainty += independent.astype(np.float32)
        np.sqrt(uncertainty, out=uncertainty)
        uncertainty *= total_noise
        uncertainty /= np.maximum(total, 0)
        np.fmin(uncertainty, 1, out=uncertainty)

        # Artefacts go with the strength of the signal as it was recorded, and so does the floor.
        brightness = np.ones(1, np.float32) if light is None else light.mean(axis=0)
        signal = total if light is None else total * brightness
        peak = signal.max()
        if not np.isfinite(peak):
            peak = signal.max(where=np.isfinite(signal), initial=0)
        least = np.maximum(self._options.min_snr * total_noise, self._options.floor * peak / brightness)
        hidden = total <= least
        if self._options.in_body:
            hidden |= outside
        elif self._options.floor:
            hidden |= outside & (signal <= _haze_level(signal, outside, peak))
        np.putmask(so2, hidden, np.nan)


def _haze_level(signal: Floats, outside: Floats, peak: float) -> float:
    """Return how high the haze `outside` the body reaches. Unlike a background, it also falls to zero."""
    some = signal[::_HAZE_STRIDE][outside[::_HAZE_STRIDE]]
    if not len(some):
        return 0.0
    low, high = np.percentile(some, _HAZE_PERCENTILES)
    return float(min(_HAZE_MARGIN * high, _BRIGHTEST_HAZE * peak)) if low < _HAZE_TROUGH * high else 0.0


def _require_distinct(names: Sequence[str]) -> None:
    """Refuse names that would be one map, or one file where case does not count."""
    taken = {name.lower() for name in _OXYGENATION}
    for name in names:
        if name.lower() in taken:
            raise PatsrError(f"Two maps would be named {name!r}. Give each absorber a name of its own.")
        taken.add(name.lower())
