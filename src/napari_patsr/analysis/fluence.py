"""The light that reaches each pixel, and images corrected for it."""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, is_lazy, to_numpy
from ..core.errors import PatsrError, check_type
from ..core.image import Image
from ..core.optics import OPTICAL_WAVELENGTH, PER_CM, FluenceModel
from ..core.planes import Index, plane_reader
from ..core.provenance import derived
from ..core.stacks import lazy_stack
from .absorbers import spectrum
from .body import Body
from .diffusion import DiffusingBody

_BLOOD = 150 / 64_500  # M of haemoglobin: 150 g/l, at Prahl's molar mass
_REFERENCE = 500e-9  # m: the wavelength at which scattering is stated

# Judgements.
_SHADING_STEPS = 4  # of the fixed-point iteration
_VESSEL_CONTRAST = 3.0  # over the tissue; less may be an error of the model's, which would feed on itself
_MOST_CONTRAST = 200.0  # whole blood over a tissue with half a percent of it
_DARKEST_TISSUE = 10  # the percentile in the body that must still be positive


def correct_fluence(image: Image, model: FluenceModel | None = None) -> Image:
    """Divide an image by the light that reached each pixel, so that it follows the absorption alone.

    To unmix, give the model to `unmix` instead, which then knows that deep pixels are noisier.

    Parameters
    ----------
    image
        Whose shots state their wavelengths. Leading axes are kept, and a lazy stack stays lazy.
    model
        The tissue and the illumination. By default, soft tissue that is lit all round.

    Returns
    -------
    Image
        In arbitrary units, with the model in its record.

    References
    ----------
    Jacques, Phys. Med. Biol. 58, R37 (2013), for the optical properties of a generic tissue.

    Examples
    --------
    >>> shots = pat.Shots(wavelengths=800e-9)
    >>> image = pat.Image(np.ones((60, 60)), pat.Grid((60, 60), 0.2e-3), shots=shots)
    >>> corrected = pat.correct_fluence(image, pat.FluenceModel(lit_from="top"))
    >>> round(float(corrected.data[50, 30] / corrected.data[0, 30]))  # 10 mm deep
    6
    """
    check_type("image", image, Image)
    model = FluenceModel() if model is None else model
    check_type("model", model, FluenceModel)
    image = image.linear()
    if (wavelengths := image.shots.wavelengths) is None:
        raise PatsrError("The image does not say at which wavelength it was taken. Give it in its shots.")
    light = Light(model, image, np.unique(wavelengths))
    read = plane_reader(image.data)
    leading = image.data.shape[:-2]

    def corrected(index: Index) -> Floats:
        plane = to_numpy(read(index))
        return np.asarray(plane / light.at(index, float(wavelengths[index]), plane))

    if is_lazy(image.data):
        data = lazy_stack(leading, image.grid.shape, corrected)
    else:
        data = np.reshape([corrected(index) for index in np.ndindex(leading)], image.data.shape)
    return derived(image, "correct_fluence", {"model": model}, data=data, unit="arbitrary")


class _Slice(NamedTuple):
    """The body in one slice, and its uniform tissue's fluence at each wavelength."""

    mask: Floats
    body: DiffusingBody
    fluences: dict[float, Floats]


class Light:
    """A model's fluence in an image at some wavelengths. Each slice's is solved for when first needed."""

    def __init__(self, model: FluenceModel, image: Image, wavelengths: Floats) -> None:
        self._model = model
        self._image = image
        self.body = Body(image, model)
        self._last: dict[Index, _Slice] = {}
        keys = [OPTICAL_WAVELENGTH.check("wavelength", wavelength) for wavelength in wavelengths]
        water = spectrum("water").at(wavelengths) if model.water_path else np.zeros(len(keys))
        transmission = np.exp(-PER_CM * water * model.water_path)
        self._through_water = dict(zip(keys, transmission.tolist(), strict=True))
        self._tissue = {}
        if model.tissue != "none":
            coefficients = np.transpose(optical_coefficients(model, wavelengths))
            self._tissue = dict(zip(keys, coefficients, strict=True))
            self._slice((0,) * len(image.axes))  # so that a lazy result is refused now

    def at(self, index: Index, wavelength: float, plane: Floats) -> Floats:
        """Return the fluence over the laser's irradiance in a `plane` of the slice at the image's `index`."""
        fluence = np.ones(plane.shape, np.float32)
        if self._tissue:
            mask, body, uniform = self._slice(index)
            fluence = uniform[wavelength]
            absorption, scattering = self._tissue[wavelength]
            for _ in range(_SHADING_STEPS if self._model.shading else 0):
                fluence = body.fluence(_with_vessels(absorption, plane / fluence, mask), scattering)
        return np.asarray(fluence * self._through_water[wavelength])

    def _slice(self, index: Index) -> _Slice:
        first = self.body.slice_of(index)
        last = self._last  # read once, as another thread may replace it
        if first not in last:
            mask = self.body.mask(first)
            body = DiffusingBody(mask, self._image.grid.pixel_size, self._model.lit_from)
            fluences = {wavelength: body.fluence(*pair) for wavelength, pair in self._tissue.items()}
            last = {first: _Slice(mask, body, fluences)}
            self._last = last
        return last[first]


def _with_vessels(absorption: float, corrected: Floats, body: Floats) -> Floats:
    """Return each pixel's absorption, given the tissue's and an image that is proportional to it.

    The image has no absolute scale, so its median in the body is taken for the tissue.
    """
    darkest, tissue = np.nanpercentile(corrected[body], (_DARKEST_TISSUE, 50))
    if not darkest > 0:
        raise PatsrError(
            "Shading needs an image in which plain tissue has its true brightness, and much of this one's is "
            "zero or negative. Turn shading off."
        )
    ratios = corrected / tissue
    return np.where(ratios > _VESSEL_CONTRAST, absorption * np.minimum(ratios, _MOST_CONTRAST), absorption)


def optical_coefficients(model: FluenceModel, wavelengths: Floats) -> tuple[Floats, Floats]:
    """Return the tissue's absorption and its reduced scattering at each wavelength, in 1/m."""
    optics = model.optics
    if model.absorption:
        absorption = model.absorption.at(wavelengths)
    else:
        absorption = blood_absorption(optics.so2, wavelengths) * optics.blood
        for name, fraction in (("water", optics.water), ("lipid", optics.lipid)):
            if fraction:
                absorption += PER_CM * fraction * spectrum(name).at(wavelengths)
    if model.reduced_scattering:
        return absorption, model.reduced_scattering.at(wavelengths)
    ratios = wavelengths / _REFERENCE
    shape = optics.rayleigh * ratios**-4 + (1 - optics.rayleigh) * ratios**-optics.scattering_power
    return absorption, optics.scattering * shape


def blood_absorption(so2: float | Floats, wavelengths: Floats) -> Floats:
    """Return the absorption of whole blood in 1/m, with the wavelengths along a last axis."""
    deoxy = spectrum("Hb").at(wavelengths)
    oxy = spectrum("HbO2").at(wavelengths)
    return np.asarray(math.log(10) * PER_CM * _BLOOD * (deoxy + np.multiply.outer(so2, oxy - deoxy)))
