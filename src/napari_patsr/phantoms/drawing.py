"""Ellipses and boxes, painted onto a grid."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.grid import Grid
from ..kernels.threads import compiled


def draw(shapes: Floats, grid: Grid, fine: int) -> Floats:
    """Paint `shapes` in turn, and return each pixel's mean over `fine` × `fine` points.

    A shape is a row: x and y from the grid's centre and two half-axes, all in millimetres; its rotation in
    radians; its brightness; and 1 for a box or 0 for an ellipse.
    """
    image = np.empty(grid.shape, np.float32)
    _paint(np.ascontiguousarray(shapes, float), grid.pixel_size * 1e3 / fine, fine, image)
    return image


@compiled
def _paint(shapes: Floats, step: float, fine: int, image: Floats) -> None:
    rows = image.shape[0] * fine
    columns = image.shape[1] * fine
    canvas = np.zeros((rows, columns), np.float32)
    for shape in shapes:
        x = shape[0] / step + (columns - 1) / 2
        y = shape[1] / step + (rows - 1) / 2
        long = shape[2] / step
        short = shape[3] / step
        cos = math.cos(shape[4])
        sin = math.sin(shape[4])
        wide = abs(long * cos) + abs(short * sin)
        tall = abs(long * sin) + abs(short * cos)
        for row in range(max(int(y - tall), 0), min(int(y + tall) + 1, rows)):
            for column in range(max(int(x - wide), 0), min(int(x + wide) + 1, columns)):
                along = ((column - x) * cos + (row - y) * sin) / long
                across = ((row - y) * cos - (column - x) * sin) / short
                if (max(abs(along), abs(across)) if shape[6] else along**2 + across**2) <= 1:
                    canvas[row, column] = shape[5]
    for row in range(image.shape[0]):
        sums = canvas[row * fine].copy()
        for i in range(1, fine):
            sums += canvas[row * fine + i]
        for column in range(image.shape[1]):
            total = 0.0
            for i in range(fine):
                total += sums[column * fine + i]
            image[row, column] = total / fine**2
