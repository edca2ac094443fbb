"""Every feature, in the table's order."""

from . import analysis, calibration, files, imaging, learning, simulation
from .feature import Feature

FEATURES = {
    name.lower(): kind()
    for module in (files, simulation, calibration, imaging, learning, analysis)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and issubclass(kind, Feature) and kind.__module__ == module.__name__
}
