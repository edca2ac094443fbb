"""The diffusion approximation to light in a body that is taken to be the same in every slice.

Inside, −D ∇²φ + μa φ = 0, with D = 1 / 3(μa + μs′). At the skin, φ + 2D ∂φ/∂n = 4E for an irradiance E: the
partial-current condition, with no reflection, as water and tissue have nearly one refractive index.
"""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.optics import Side

# Judgements.
_CELL = 0.25e-3  # m: a quarter of the length over which light decays in the darkest preset
_FEWEST_CELLS = 48  # along the image's longer side, however small that is
_MOST_CELLS = 256
_CONTINUED = 8e-3  # m of a body that runs off the image are solved for too
_NORMAL_SMOOTHING = 2.0  # cells

# The array axis that each side closes, and the step that leads out through it.
_FACES: dict[Side, tuple[int, int]] = {"top": (0, -1), "bottom": (0, 1), "left": (1, -1), "right": (1, 1)}


class DiffusingBody:
    """A mask of a body, as finite volumes on a coarser grid."""

    def __init__(self, mask: Floats, pixel_size: float, lit_from: Side) -> None:
        longest = max(mask.shape)
        factor = max(min(int(_CELL / pixel_size), longest // _FEWEST_CELLS), math.ceil(longest / _MOST_CELLS))
        self._cell = factor * pixel_size
        margin = min(math.ceil(_CONTINUED / self._cell), _MOST_CELLS // 4)
        self._factor = factor
        self._margin = margin
        body = _continued(_coarsened(mask, factor) >= 0.5, margin, lit_from)
        self._body = body
        if not body.any():
            raise PatsrError("The body's outline covers none of the image.")
        self._skin, self._lit = _surface(body, lit_from)
        if not self._lit.any():
            raise PatsrError(
                "The body fills the whole image, so it has no skin for the light to enter by. Say which side "
                "it is lit from, or draw its outline."
            )
        self._laplacian = _laplacian(body)
        self._nearest = tuple(scipy.ndimage.distance_transform_edt(~body, return_indices=True)[1])
        self._places = (np.indices(mask.shape) + 0.5) / factor - 0.5 + margin

    def fluence(self, absorption: float | Floats, reduced_scattering: float) -> Floats:
        """Return each pixel's fluence over the irradiance. Outside the body, that of the nearest skin.

        The `absorption` is a number, or has the mask's shape.
        """
        cell = self._cell
        diffusion = 1 / (3 * (np.min(absorption) + reduced_scattering))
        if isinstance(absorption, np.ndarray):
            cells = _coarsened(absorption, self._factor)
            absorption = np.pad(cells, self._margin, constant_values=absorption.min())[self._body]
        # The skin is half a cell from the cell's centre, which adds a resistance in series.
        conductance = 1 / (2 + cell / (2 * diffusion))
        losses = absorption * cell + conductance * self._skin
        system = diffusion / cell * self._laplacian + scipy.sparse.diags_array(losses)
        solution = scipy.sparse.linalg.spsolve(system.tocsc(), 4 * conductance * self._lit)
        logarithm = np.zeros(self._body.shape)
        logarithm[self._body] = np.log(np.maximum(solution, np.finfo(np.float32).eps))
        fine = scipy.ndimage.map_coordinates(logarithm[self._nearest], self._places, order=1, mode="nearest")
        return np.asarray(np.exp(fine), np.float32)


def from_light(plane: Floats, side: Side) -> Floats:
    """Return a view of a plane whose first axis runs away from one `side`."""
    axis, step = _FACES[side]
    return np.moveaxis(plane, axis, 0)[::-step]


def _coarsened(plane: Floats, factor: int) -> Floats:
    whole = np.pad(plane, [(0, -length % factor) for length in plane.shape], "edge")
    return np.asarray(whole.reshape(len(whole) // factor, factor, -1, factor).mean(axis=(1, 3)))


def _continued(body: Floats, margin: int, lit_from: Side) -> Floats:
    """Extend a body past the edges that it touches, but for the lit one, which is then its skin."""
    body = np.pad(body, margin, "edge")
    if lit_from in _FACES:
        from_light(body, lit_from)[:margin] = False
    return body


def _surface(body: Floats, lit_from: Side) -> tuple[Floats, Floats]:
    """Return each of the body's cells' length of skin, and the width of beam that it catches, in cells."""
    faces = sum(
        body & ~scipy.ndimage.shift(body, -step * np.eye(2)[axis], order=0, mode="nearest")
        for axis, step in _FACES.values()
    )
    # A staircase is longer than the slope that it stands for, by |nx| + |ny|.
    down, across = np.gradient(scipy.ndimage.gaussian_filter(body.astype(float), _NORMAL_SMOOTHING))
    angle = np.arctan2(down, across)
    skin = faces / (abs(np.cos(angle)) + abs(np.sin(angle)))
    if lit_from not in _FACES:
        return skin[body], skin[body]
    first_hit = np.zeros(body.shape)
    from_light(first_hit, lit_from)[:] = from_light(body, lit_from).cumsum(axis=0) == 1
    return skin[body], first_hit[body]


def _laplacian(body: Floats) -> "scipy.sparse.csr_array":
    """Return minus the five-point Laplacian of the body's cells, with no flow through its surface."""
    numbers = body.cumsum().reshape(body.shape) - 1
    down = body[:-1] & body[1:]
    across = body[:, :-1] & body[:, 1:]
    first = np.concatenate([numbers[:-1][down], numbers[:, :-1][across]])
    second = np.concatenate([numbers[1:][down], numbers[:, 1:][across]])
    links = scipy.sparse.csr_array((np.ones(len(first)), (first, second)), (body.sum(),) * 2)
    return scipy.sparse.csgraph.laplacian(links + links.T)
