"""Maps of what the sound travels through."""

import base64
import hashlib
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .arrays import Array, Floats, as_planes, require_finite, require_memory, to_numpy
from .errors import PatsrError, check_choice, check_type
from .grid import Grid
from .serialisation import storable
from .units import SOUND_SPEED, WATER, Range

if TYPE_CHECKING:
    from .image import Image

DENSITY = Range(0.05, 25e3, "kg/m³")
ABSORPTION = Range(0.0, 200.0, "dB/(MHz^y cm)")
POWER = Range(0.1, 2.5)
MEGAHERTZ = math.tau * 1e6  # in radians a second
NEPERS_A_METRE = 100 / (20 / math.log(10))  # in one dB a centimetre
_MAPS = {"sound_speed": SOUND_SPEED, "density": DENSITY, "absorption": ABSORPTION}


class Tissue(NamedTuple):
    """The acoustic properties of one tissue, for `Medium.from_labels`. `TISSUES` holds common ones.

    Parameters
    ----------
    sound_speed
        In m/s.
    density
        In kg/m³.
    absorption
        In dB/cm at 1 MHz.

    Examples
    --------
    >>> pat.TISSUES["fat"]
    Tissue(sound_speed=1440, density=911, absorption=0.38)
    """

    sound_speed: float
    density: float
    absorption: float


# Means of the IT'IS database (Hasgall et al., doi:10.13099/VIP21000-04-1). Water is this package's default.
TISSUES = {
    "water": Tissue(WATER, 1000, 0),
    "fat": Tissue(1440, 911, 0.38),
    "muscle": Tissue(1588, 1090, 0.62),
    "skin": Tissue(1624, 1109, 1.84),
    "brain": Tissue(1546, 1046, 0.59),
    "liver": Tissue(1586, 1079, 0.60),
    "blood": Tissue(1578, 1050, 0.21),
    "bone": Tissue(2814, 1908, 4.74),
}


@storable
@dataclass(frozen=True, eq=False)
class Medium:
    """A fluid medium. Each property is a number, or a map of the grid's shape.

    Parameters
    ----------
    grid
        Where the maps lie. For a simulation, it must hold the source and the detectors. A scan's medium
        need not: outside it, sound has the scan's own speed.
    sound_speed, density
        In m/s and kg/m³. Settings and scripts hold a map as packed text, which is accepted too.
    absorption, absorption_power
        At f MHz, sound loses ``absorption * f ** absorption_power`` dB a centimetre, and is dispersed to
        match. `sound_speed` is the speed at 1 MHz, whatever the power. k-Wave's is not: see `from_k_wave`.

    References
    ----------
    Treeby and Cox, J. Acoust. Soc. Am. 127, 2741 (2010), for the power law.

    Examples
    --------
    >>> grid = pat.Grid((64, 64), 0.2e-3)
    >>> body = np.hypot(grid.x, grid.y[:, None]) < 4e-3
    >>> medium = pat.Medium(grid, sound_speed=np.where(body, 1560, 1500))
    >>> medium.speed_at(np.array([[0, 0], [6e-3, 0]])).tolist()
    [1560.0, 1500.0]
    """

    grid: Grid
    sound_speed: Array = field(default=WATER, repr=False)
    density: Array = field(default=1000.0, repr=False)
    absorption: Array = field(default=0.0, repr=False)
    absorption_power: float = 1.5

    def __post_init__(self) -> None:
        check_type("medium's grid", self.grid, Grid)
        self.grid.require_fit()
        for name, kind in _MAPS.items():
            object.__setattr__(self, name, _map(name.replace("_", " "), getattr(self, name), kind, self.grid))
        object.__setattr__(self, "absorption_power", POWER.check("absorption's power", self.absorption_power))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Medium) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        low = self.sound_speed.min()
        high = self.sound_speed.max()
        return f"a medium of {low:.0f} m/s" if high - low < 1 else f"a medium of {low:.0f} to {high:.0f} m/s"

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        digests = (hashlib.sha256(one.tobytes()).digest() if np.ptp(one) else one[0, 0] for one in self.maps)
        return self.grid, self.absorption_power, *digests

    def stored_fields(self) -> dict[str, Any]:
        """Return the arguments that make it again, exactly, in JSON's own types."""
        maps = {name: _packed(values) for name, values in zip(_MAPS, self.maps, strict=True)}
        return {"grid": self.grid, **maps, "absorption_power": self.absorption_power}

    @classmethod
    def from_k_wave(
        cls, grid: Grid, sound_speed: Array, density: Array, alpha_coeff: Array, alpha_power: float
    ) -> "Medium":
        """Take a medium as k-Wave states it, where the sound speed is the one without dispersion.

        The speed at 1 MHz is then given by ``1 / c = 1 / c₀ + α tan(πy / 2) / ω``, with the absorption α in
        nepers a metre and the angular frequency ω both at 1 MHz.

        Parameters
        ----------
        grid, sound_speed, density
            As in `Medium`, but for the meaning of the speed.
        alpha_coeff, alpha_power
            The absorption and its power. At a power of 1, where k-Wave has no dispersion, the speed is kept.

        Returns
        -------
        Medium
            One in which sound travels as it does in k-Wave.

        Examples
        --------
        >>> medium = pat.Medium.from_k_wave(pat.Grid((8, 8), 1e-3), 1500, 1000, 0.75, 1.5)
        >>> round(float(medium.sound_speed[0, 0]), 1)
        1503.1
        """
        stated = cls(grid, sound_speed, density, alpha_coeff, alpha_power)
        if stated.absorption_power == 1 or not stated.absorption.any():
            return stated
        tangent = math.tan(math.pi * stated.absorption_power / 2)
        slowness = 1 / stated.sound_speed + stated.absorption * (NEPERS_A_METRE * tangent / MEGAHERTZ)
        return replace(stated, sound_speed=1 / slowness)

    @classmethod
    def of_body(cls, grid: Grid, inside: Floats, sound_speed: Array, water: float = WATER) -> "Medium":
        """Put a body in water.

        Parameters
        ----------
        grid
            Where the maps lie. It need hold only the body.
        inside
            A mask of the body, or its share of each pixel.
        sound_speed
            In the body: a number or a map.
        water
            The speed round it, which is to be the scan's own.

        Returns
        -------
        Medium
            For `calibrate`.

        Examples
        --------
        >>> pat.Medium.of_body(pat.Grid((1, 3), 1e-3), [[0, 0.5, 1]], 1560).sound_speed.round().tolist()
        [[1500.0, 1529.0, 1560.0]]
        """
        water = SOUND_SPEED.check("water's sound speed", water)
        shares = _map("the body's share", inside, Range(0.0, 1.0), grid)
        slowness = shares / cls(grid, sound_speed).sound_speed + (1 - shares) / water
        return cls(grid, np.where(shares > 0, 1 / slowness, water))

    @classmethod
    def from_maps(
        cls,
        sound_speed: "Image | None" = None,
        density: "Image | None" = None,
        absorption: "Image | None" = None,
        absorption_power: float = 1.5,
    ) -> "Medium":
        """Take the maps from images on one grid.

        Parameters
        ----------
        sound_speed, density, absorption
            In the units of `Medium`. Where there is no image, the value is water's.
        absorption_power
            As in `Medium`.

        Returns
        -------
        Medium
            On the images' grid.
        """
        given = dict(zip(_MAPS, (sound_speed, density, absorption), strict=True))
        images = {name: image for name, image in given.items() if image is not None}
        for image in images.values():
            _check_image("map", image)
        if len(grids := {image.grid for image in images.values()}) != 1:
            listed = "; ".join(map(str, grids)) or "none was given"
            raise PatsrError(f"The maps need one shape, pixel size and position: {listed}.")
        maps = {name: image.data for name, image in images.items()}
        return cls(grids.pop(), **maps, absorption_power=absorption_power)

    @classmethod
    def from_labels(
        cls, labels: "Image", tissues: Mapping[int, str | Tissue], absorption_power: float = 1.0
    ) -> "Medium":
        """Give each label of a segmentation a tissue.

        Parameters
        ----------
        labels
            One plane of whole numbers.
        tissues
            For each label, a name from `TISSUES` or a `Tissue`. Label 0 defaults to water.
        absorption_power
            As in `Medium`.

        Returns
        -------
        Medium
            On the labels' grid.

        Examples
        --------
        >>> labels = pat.Image([[0, 1, 2]], pat.Grid((1, 3), 1e-3))
        >>> pat.Medium.from_labels(labels, {1: "fat", 2: pat.Tissue(1600, 1100, 1)}).sound_speed.tolist()
        [[1500.0, 1440.0, 1600.0]]
        """
        _check_image("labels", labels)
        if len(labels.data.shape) > 2:
            raise PatsrError(f"The labels must be one plane, not a stack of shape {labels.data.shape}.")
        found, places = np.unique(to_numpy(labels.data), return_inverse=True)
        rows = []
        for label in found.tolist():
            if (tissue := tissues.get(label, "water" if label == 0 else None)) is None:
                raise PatsrError(f"The label {label:g} has no tissue. Choose from {', '.join(TISSUES)}.")
            if isinstance(tissue, str):
                check_choice("tissue", tissue, TISSUES)
            rows.append(TISSUES[tissue] if isinstance(tissue, str) else Tissue(*tissue))
        speed, density, absorption = np.array(rows, np.float32).T[:, places.reshape(labels.grid.shape)]
        return cls(labels.grid, speed, density, absorption, absorption_power)

    @property
    def maps(self) -> tuple[Floats, Floats, Floats]:
        """The sound speed, the density and the absorption."""
        return self.sound_speed, self.density, self.absorption

    @property
    def plain(self) -> bool:
        """Whether it is uniform and lossless."""
        return not (np.ptp(self.sound_speed) or np.ptp(self.density) or self.absorption.any())

    def require_inside(self, what: str, points: Floats) -> None:
        """Refuse `points`, given as (x, y), that lie outside the maps."""
        grid = self.grid
        half = np.multiply(grid.shape[::-1], grid.pixel_size / 2)
        if (outside := (np.abs(points - grid.center) > half * (1 + 1e-9)).any(axis=1)).any():
            x, y = 1e3 * points[outside][0].astype(float)
            left, top = 1e3 * (grid.center - half)
            right, bottom = 1e3 * (grid.center + half)
            raise PatsrError(
                f"{what} at ({x:.4g}, {y:.4g}) mm lies outside the medium, which covers x from {left:.4g} to "
                f"{right:.4g} mm and y from {top:.4g} to {bottom:.4g} mm. Use larger maps."
            )

    def speed_at(self, points: Floats) -> Floats:
        """Return the sound speed of the pixels nearest to `points`."""
        index = np.rint(self.grid.index(points)).astype(int).clip(0, np.subtract(self.grid.shape, 1))
        return np.asarray(self.sound_speed[index[..., 0], index[..., 1]], float)

    def is_body(self, points: Floats, water: float) -> Floats:
        """Tell which `points` lie on the maps, where the speed is not the `water`'s."""
        places = self.grid.index(points) + 0.5
        on_maps = ((places >= 0) & (places < self.grid.shape)).all(axis=-1)
        return np.asarray(on_maps & (self.speed_at(points) != np.float32(water)))

    def moved(self, scale: float, shift: tuple[float, float]) -> "Medium":
        """Return the medium with each place x at ``scale * x + shift``, and its speeds as they are."""
        x, y = np.multiply(self.grid.center, scale) + shift
        return replace(self, grid=Grid(self.grid.shape, self.grid.pixel_size * scale, (x, y)))

    def in_water(self, old: float, new: float) -> "Medium":
        """Return the same body, with the pixels at the water's `old` speed at its `new` one."""
        is_water = self.sound_speed == np.float32(old)
        return replace(self, sound_speed=np.where(is_water, np.float32(new), self.sound_speed))

    def extended(self, points: Floats, sound_speed: float) -> "Medium":
        """Return the maps with enough water of this `sound_speed` round them to hold `points`."""
        larger, padding = self.grid.extended(points)
        if not padding.any():
            return self
        water = TISSUES["water"]._replace(sound_speed=sound_speed)
        speed, density, absorption = (
            np.pad(values, padding, constant_values=outside)
            for values, outside in zip(self.maps, water, strict=True)
        )
        return Medium(larger, speed, density, absorption, self.absorption_power)


def _check_image(name: str, value: object) -> None:
    from .image import Image  # which can hold a medium

    check_type(name, value, Image)


def _packed(values: Floats) -> float | str:
    """Return a uniform map's value, or else its little-endian floats, compressed, in Base64."""
    if not np.ptp(values):
        return float(values[0, 0])
    return base64.b64encode(zlib.compress(values.astype("<f4").tobytes())).decode()


def _unpacked(name: str, text: str, grid: Grid) -> Floats:
    require_memory(8 * grid.size, f"The map of {name}", "Use a coarser medium.")
    try:
        raw = zlib.decompressobj().decompress(base64.b64decode(text, validate=True), 4 * grid.size + 4)
        return np.frombuffer(raw, "<f4").reshape(grid.shape)
    except (ValueError, zlib.error) as error:
        raise PatsrError(
            f"The map of {name} is text, but no packed map of the shape {grid.shape}."
        ) from error


def _map(name: str, value: Array, kind: Range, grid: Grid) -> Floats:
    if isinstance(value, str):
        value = _unpacked(name, value, grid)
    if np.ndim(value) == 0:
        return np.broadcast_to(np.float32(kind.check(name, value)), grid.shape)
    array = np.array(to_numpy(as_planes(f"map of {name}", value, "(rows, columns)")), np.float32)
    if array.shape != grid.shape:
        raise PatsrError(
            f"The map of {name} has the shape {array.shape}, but the medium's grid has {grid.shape}. "
            "All the maps need that shape."
        )
    require_finite(f"map of {name}", array)
    kind.check(f"lowest {name}", array.min())
    kind.check(f"highest {name}", array.max())
    array.flags.writeable = False
    return array
